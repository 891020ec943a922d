import subprocess
import sys

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO
from scipy import stats
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import opsbench
from opsbench.core.errors import PolicyError
from opsbench.envs.sb3 import SB3VecEnv
from tests.board.boards import SHOP, cli


def small():
    """Made anew each time, since SAC writes into the `policy_kwargs` that it is given."""
    return {"seed": 0, "device": "cpu", "policy_kwargs": {"net_arch": [16]}}


RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def actions(path, observation, **more):
    session = onnxruntime.InferenceSession(path)
    feed = {"observation": observation.astype(np.float32), **more}
    if session.get_inputs()[-1].name == "noise":
        feed["noise"] = RNG.random((len(observation), session.get_inputs()[-1].shape[1]), "f4")
    return session.run(None, feed)[0]


def test_the_whole_road(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = VecNormalize(SB3VecEnv(SHOP, 8), clip_obs=3)
    agent = PPO("MlpPolicy", env, n_steps=64, learning_rate=0.01, **small()).learn(2048)
    opsbench.export_onnx(agent, SHOP, "ppo.onnx")
    seen = RNG.integers(0, 4, (200, 2)).astype(np.float32)
    expected = agent.predict(env.normalize_obs(seen), deterministic=True)[0]
    assert np.array_equal(actions("ppo.onnx", seen), expected)
    assert not np.array_equal(agent.predict(seen, deterministic=True)[0], expected)
    assert b"export.py" not in (tmp_path / "ppo.onnx").read_bytes()

    assert (
        cli("submit", SHOP, "--policy=ppo.onnx", "--name=My PPO", "--training-steps=2048").code == 0
    )
    opsbench.submit(SHOP, opsbench.Trained(agent, steps=2048), name="Exported for me")
    without_torch = "import sys; sys.modules['torch'] = None; from opsbench.cli import main; main()"
    command = [sys.executable, "-c", without_torch, "verify", "--seed=1", "--time-limit=0"]
    subprocess.run([*command, "--jobs=1"], check=True)
    assert cli("leaderboard", "--no-shipped").code == 0

    page, score = (tmp_path / "leaderboard/queueing.md").read_text(), opsbench.evaluate(SHOP, agent)
    for name in ("My PPO", "Exported for me"):
        assert f"| 1= | {name} | **{score}** | 0.00% | verified | 2,048 steps, model-free |" in page


def test_sampled_and_masked_choices_follow_the_softmax(tmp_path):
    agent = MaskablePPO("MlpPolicy", SB3VecEnv("Reentrant-6-v0"), **small())
    agent.policy.action_net.bias.data = torch.tensor([0, 1, 2, 1, 0, -1.0])
    file = opsbench.export_onnx(agent, "Reentrant-6-v0", tmp_path / "a.onnx", sampled=True)
    seen, mask = np.ones((20_000, 6), np.float32), np.tile(np.arange(6) != 2, (20_000, 1))
    drawn = actions(file, seen, mask=mask)
    laws = agent.policy.get_distribution(torch.tensor(seen[:1]), mask[:1]).distributions
    for station, law in enumerate(laws):
        shares = np.bincount(drawn[:, station], minlength=3) / len(drawn)
        assert shares == pytest.approx(law.probs[0].detach().numpy(), abs=0.012)
    assert 2 not in drawn[:, 0]


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_sampled_box_actions_follow_the_model(tmp_path, algorithm):
    env = gym.make("opsbench/CrissCross-IL-v0", action="scores")
    agent = algorithm(
        "MlpPolicy", env, **small(), **({"buffer_size": 1} if algorithm is SAC else {})
    )
    path = tmp_path / "a.onnx"
    with pytest.raises(PolicyError, match="Pass the env options"):
        opsbench.export_onnx(agent, "CrissCross-IL-v0", path, action="index")
    opsbench.export_onnx(agent, "CrissCross-IL-v0", path, sampled=True)
    seen = np.full((4000, 3), 2, np.float32)
    tests = stats.ks_2samp(actions(path, seen).round(5), agent.predict(seen)[0].round(5))
    assert tests.pvalue.min() > 1e-3
    assert b'{"action": "scores"}' in path.read_bytes()


@pytest.mark.parametrize(
    ("algorithm", "problem"), [(DQN, "EVCharging-v0"), (TD3, "RecoveringBandit-10-v0")]
)
def test_off_policy_models_act_as_they_predict(tmp_path, algorithm, problem):
    env = gym.make(f"opsbench/{problem}")
    agent = algorithm("MlpPolicy", env, buffer_size=1, **small())
    seen = RNG.normal(0, 5, (100, *env.observation_space.shape)).astype(np.float32)
    expected = agent.predict(seen, deterministic=True)[0]
    found = actions(opsbench.export_onnx(agent, problem, tmp_path / "a.onnx"), seen)
    assert found.reshape(expected.shape) == pytest.approx(expected, abs=1e-5)
    assert expected.std() > 0


def test_submit_exports_a_module_that_it_is_pointed_to(tmp_path):
    (tmp_path / "agent.py").write_text("import torch\nnetwork = torch.nn.Linear(2, 2)")
    policy = f"--policy={tmp_path / 'agent.py'}:network"
    ran = cli("submit", SHOP, policy, "--name=linear", "--out", tmp_path / "board", "--json")
    assert ran.data["rows"][0]["status"] == "verified"


def test_a_torch_module_behind_gymnasiums_normalisation(tmp_path):
    env = gym.wrappers.NormalizeObservation(gym.make("opsbench/CrissCross-BH-v0"))
    env.reset(seed=0)
    for _ in range(200):
        env.step(np.zeros(2, int))
    env.update_running_mean = False
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Dropout())
    file = opsbench.export_onnx(network, "CrissCross-BH-v0", tmp_path / "a.onnx", normalize=env)
    assert network.training
    seen = RNG.integers(0, 20, (200, 3))
    logits = network.eval()(torch.tensor(env.observation(seen))).detach().numpy()
    expected = np.c_[logits[:, :2].argmax(axis=1), np.zeros(200)]
    assert np.array_equal(actions(file, seen), expected)
    assert 0 < expected[:, 0].mean() < 1


def test_an_sb3_model_keeps_gymnasiums_normalisation(tmp_path):
    env = gym.wrappers.NormalizeObservation(gym.make("opsbench/EVCharging-v0"))
    agent = PPO("MlpPolicy", env, n_steps=128, n_epochs=1, **small()).learn(128)
    env.update_running_mean = False

    def as_trained(seen):
        return agent.predict(env.observation(seen), deterministic=True)[0]

    seen = env.obs_rms.mean + RNG.normal(size=(200, *env.observation_space.shape))
    file = opsbench.export_onnx(agent, "EVCharging-v0", tmp_path / "a.onnx")
    assert np.array_equal(actions(file, seen).ravel(), as_trained(seen))
    assert not np.array_equal(agent.predict(seen, deterministic=True)[0], as_trained(seen))
    ours, expected = (
        opsbench.evaluate("EVCharging-v0", policy, precision=0.2, seed=1, jobs=1)
        for policy in (agent, as_trained)
    )
    assert ours.values == expected.values != ()


STOCK = "opsbench/MakeToStock-v0"
WRAPPED = {
    "VecNormalize": lambda: VecNormalize(SB3VecEnv(STOCK, 1)),
    "NormalizeObservation": lambda: gym.wrappers.NormalizeObservation(gym.make(STOCK)),
    "rewards only": lambda: VecNormalize(SB3VecEnv(STOCK, 1), norm_obs=False),
    "plain": lambda: SB3VecEnv(STOCK, 1),
}


@pytest.mark.parametrize("wrapper", WRAPPED)
@pytest.mark.parametrize(
    ("algorithm", "settings"), [(PPO, {"n_steps": 64, "n_epochs": 1}), (DQN, {"buffer_size": 64})]
)
def test_a_saved_model_that_lost_its_normaliser_is_refused(tmp_path, algorithm, settings, wrapper):
    algorithm("MlpPolicy", WRAPPED[wrapper](), **settings, **small()).learn(64).save(tmp_path / "a")
    agent = algorithm.load(tmp_path / "a", device="cpu")
    if (algorithm, wrapper) == (DQN, "VecNormalize"):
        with pytest.raises(PolicyError, match="no longer shows whether"):
            opsbench.evaluate(STOCK, DQN.load(tmp_path / "a", gym.make(STOCK), "cpu"))
    if wrapper in ("plain", "rewards only"):
        assert opsbench.evaluate(STOCK, agent, precision=0.2, seed=1, jobs=1).steps > 0
        return
    with pytest.raises(PolicyError, match="lost its normaliser"):
        opsbench.evaluate(STOCK, agent)
    with pytest.raises(PolicyError, match="lost its normaliser"):
        opsbench.submit(STOCK, agent, name="loaded", out=tmp_path)
    if (algorithm, wrapper) == (PPO, "VecNormalize"):
        assert opsbench.export_onnx(agent, STOCK, tmp_path / "a.onnx", normalize=False).exists()


def test_a_model_is_scored_with_the_options_of_its_env():
    agent = PPO("MlpPolicy", SB3VecEnv(SHOP, idling=True, action="scores"), **small())
    assert opsbench.batched(agent).options == {"idling": True, "action": "scores"}
    assert not opsbench.batched(agent, idling=False).options["idling"]


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: gym.wrappers.TransformObservation(env, np.sqrt, None), "behind a wrapper"),
        (lambda env: gym.wrappers.TransformAction(env, lambda a: 1 - a, None), "behind a wrapper"),
        (lambda env: VecNormalize(DummyVecEnv([lambda: env])), "has seen nothing"),
    ],
)
def test_a_model_behind_what_cannot_be_followed_is_refused(tmp_path, wrap, message):
    agent = PPO("MlpPolicy", wrap(gym.make(STOCK)), **small())
    agent.num_timesteps = 1
    with pytest.raises(PolicyError, match=message):
        opsbench.evaluate(STOCK, agent)
    with pytest.raises(PolicyError, match=message):
        opsbench.export_onnx(agent, STOCK, tmp_path / "a.onnx")


def test_the_cause_of_a_failed_export_is_named(tmp_path):
    class Branching(torch.nn.Module):
        def forward(self, seen):
            return seen if seen.sum() > 0 else -seen

    with pytest.raises(PolicyError, match=r"cannot export the Branching .*data-dependent"):
        opsbench.export_onnx(Branching(), SHOP, tmp_path / "a.onnx")


def test_a_module_of_the_wrong_shape_is_refused(tmp_path):
    with pytest.raises(PolicyError, match=r"puts out 5 .* Expected 2 logits"):
        opsbench.export_onnx(torch.nn.Linear(2, 5), SHOP, tmp_path / "a.onnx")
