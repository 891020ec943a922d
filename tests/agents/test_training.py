"""What every agent shares: budgets, checkpoints, the command, and rows on a board."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from numba.core.compiler_lock import global_compiler_lock
from torch import nn

import opsbench
from opsbench import agents
from opsbench.agents import checkpoints, hardware, learner, recipes, training
from opsbench.agents.learner import Learner
from opsbench.core.errors import DivergedError, OpsbenchError, PolicyError
from opsbench.entries.board import read_board
from opsbench.families import FAMILIES
from tests.agents.tiny import TINY
from tests.board.boards import SHOP, cli, edit, weighted


def test_every_agent_of_its_own_kind_has_a_tiny_case():
    tried = {agents.learner_of(opsbench.load(problem), name) for name, problem, _ in TINY.values()}
    modules = {module for table in agents.AGENTS.values() for module in table.values()}
    assert {each.__module__ for each in tried} == {f"opsbench.agents.{name}" for name in modules}


class Stop(Exception):
    pass


def rounds(case, folder, first, last, monkeypatch):
    """Train through `train` itself, and stop it as Ctrl-C would."""
    agent, problem, settings = case
    counted = iter(range(first, last + 1))

    def progress(label, share):
        if next(counted) == last:
            raise Stop

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(Stop):
        settings = {key: value for key, value in settings.items() if key != "steps"}
        opsbench.train(problem, agent, folder, seed=3, settings=settings, progress=progress)
    saved = checkpoints.read(folder / "checkpoint.pt")
    return saved["parts"], saved["log"]["curve"]


def same(a, b):
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return torch.equal(a, b) if torch.is_tensor(a) else a == b


@pytest.mark.parametrize("label", TINY)
def test_a_resumed_run_equals_an_unbroken_one(label, tmp_path, monkeypatch):
    unbroken = rounds(TINY[label], tmp_path / "whole", 1, 4, monkeypatch)
    halfway = rounds(TINY[label], tmp_path / "broken", 1, 2, monkeypatch)
    resumed = rounds(TINY[label], tmp_path / "broken", 3, 4, monkeypatch)
    assert not same(halfway, unbroken)
    assert [name for name in unbroken[0] if not same(unbroken[0][name], resumed[0][name])] == []
    assert resumed[1] == unbroken[1]


class Drifter(Learner):
    """Wanders among the shop's rules, so that the loop can be tested in no time."""

    class Settings(learner.Settings):
        steps: learner.Size = 50
        stride: learner.Rate = 0.5

    kept = ("weight",)
    uses_model = True
    folder = None

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.weight = nn.Parameter(torch.zeros(()))

    def improve(self, done):
        self.weight.data += self.settings.stride * (torch.randn(()) + self.rng.normal())
        self.steps += 10
        return done

    def export(self):
        return weighted(self.folder / "made.onnx", (self.weight.exp().item(), 1)).read_bytes()


@pytest.fixture
def drifter(monkeypatch, tmp_path):
    monkeypatch.setattr(Drifter, "folder", tmp_path)
    for module in (training, recipes):
        monkeypatch.setattr(module, "learner_of", lambda problem, agent: Drifter)


def test_the_command_writes_a_policy_a_curve_and_its_cost(drifter, tmp_path):
    out, before = tmp_path / "my run", torch.get_rng_state()
    arguments = "train", SHOP, "--agent", "ppo", "--out", out, "--settings", "{stride: 1e-1}"
    first = cli(*arguments, "--steps", "3e1", "--json").data
    assert (first["steps"], first["settings"]["stride"], first["uses_model"]) == (30, 0.1, True)
    assert torch.equal(torch.get_rng_state(), before)
    score = opsbench.evaluate(SHOP, first["policy"])
    assert first["validation"] == pytest.approx(score.mean, rel=0.2)
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")

    assert "50 steps" in cli(*arguments).out
    steps, spent = np.loadtxt(out / "curve.csv", delimiter=",", skiprows=1).T
    assert steps.tolist() == [10, 20, 30, 40, 50]
    assert spent == pytest.approx([0, 1 / 3, 2 / 3, 0.6, 0.8])


def test_compiling_is_not_counted_as_training(drifter, tmp_path, monkeypatch):
    now, improve = [0.0], Drifter.improve

    def slowly(learner, done):
        now[0] += 1
        with global_compiler_lock, global_compiler_lock:
            now[0] += 100
        return improve(learner, done)

    monkeypatch.setattr(Drifter, "improve", slowly)
    for module in (training, hardware):
        monkeypatch.setattr(module, "process_time", lambda: now[0])
    assert opsbench.train(SHOP, "ppo", tmp_path / "a").seconds == 5


def test_a_finished_run_keeps_the_hardware_that_trained_it(drifter, tmp_path):
    first = opsbench.train(SHOP, "ppo", tmp_path / "a").hardware
    assert opsbench.train(SHOP, "ppo", tmp_path / "a", jobs=2).hardware == first
    both = opsbench.train(SHOP, "ppo", tmp_path / "a", jobs=2, steps=60).hardware
    assert both == f"{first}; {first.replace('1 core', '2 cores')}"


def test_minutes_alone_lift_the_budget_of_steps(drifter, tmp_path, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(training, "monotonic", lambda: next(ticks))
    assert opsbench.train(SHOP, "ppo", tmp_path / "a", minutes=0.2).steps == 120
    assert opsbench.train(SHOP, "ppo", tmp_path / "b", minutes=0.2, steps=20).steps == 20


def test_no_other_run_or_file_is_overwritten(drifter, tmp_path):
    out = tmp_path / "run"
    policy = opsbench.train(SHOP, "ppo", out).policy
    before = policy.read_bytes()
    for changes, cause in (({"seed": 1}, "seed"), ({"settings": {"stride": 1}}, "setting stride")):
        with pytest.raises(OpsbenchError, match=f"a run with another {cause}"):
            opsbench.train(SHOP, "ppo", out, **changes)
    torch.save({"format": 1, "parts": Stop()}, out / "checkpoint.pt")
    with pytest.raises(OpsbenchError, match="damaged, or not a checkpoint"):
        opsbench.train(SHOP, "ppo", out)
    (out / "checkpoint.pt").unlink()
    with pytest.raises(OpsbenchError, match=r"already has a policy\.onnx"):
        opsbench.train(SHOP, "ppo", out)
    assert policy.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agent", "sb3ppo"], 'Did you mean "sb3-ppo"'),
        (["--agent", "deeptop"], "deeptop does not take queueing problems. Use ppo or sb3-ppo."),
        (["--agent", "sb3-ppo", "--settings", "{gama: 1}"], 'Did you mean "gamma"'),
        (["--agent", "sb3-ppo", "--steps", "0"], "sb3-ppo: steps:"),
        (["--agent", "sb3-ppo", "--minutes", "-1"], "minutes must be"),
        (["--agent", "sb3-ppo", "--device", "gpu"], 'cannot train on the device "gpu"'),
    ],
)
def test_a_bad_request_is_named_and_leaves_no_folder(arguments, message, tmp_path):
    assert message in cli("train", SHOP, "--out", tmp_path / "run", *arguments).err
    assert not (tmp_path / "run").exists()


def test_each_seed_is_a_cell_and_the_median_on_the_tuning_streams_ships(drifter, tmp_path):
    board, shipped = tmp_path / "board", tmp_path / "shipped"
    arguments = "run", SHOP, "--agent=ppo", "--no-bounds", "--jobs=1", "--out", board, "--json"
    assert len(cli(*arguments, "--seeds=2").data["written"]) == 2
    ran = cli(*arguments, "--seeds=3", "--ship", shipped).data
    assert (len(ran["written"]), len(ran["current"])) == (1, 2)

    paths = sorted(board.glob("results/ppo/*.json"))
    results = [json.loads(path.read_text()) for path in paths]
    [row] = [row for row in ran["rows"] if row["entry"] == "ppo"]
    means = [result["mean"] for result in results]
    assert (row["status"], row["training_seeds"], row["uses_model"]) == ("verified", 3, True)
    assert row["mean"] == pytest.approx(np.mean(means))
    assert row["seed_deviation"] == pytest.approx(np.std(means, ddof=1))
    assert row in cli(*arguments, "--seeds=1").data["rows"]
    assert row["simulation_half_width"] < row["half_width"]
    median = sorted(results, key=lambda result: result["training"]["validation"])[1]
    kept = board / "results/ppo/policies" / f"{median['policy']['digest'][:16]}.onnx"
    assert [path.read_bytes() for path in shipped.rglob("*.onnx")] == [kept.read_bytes()]

    edit(paths[1], lambda result: result["training"].update(recipe="abc"))
    mixed = read_board([board])
    assert (mixed.records, len(mixed.faults)) == ([], 1)
    assert cli(*arguments, "--seeds=3").data["written"] == [str(paths[1])]


def test_a_seed_that_diverges_leaves_its_row_without_a_score(drifter, tmp_path, monkeypatch):
    arguments = "run", SHOP, "--agent=ppo", "--no-bounds", "--jobs=1", "--out", tmp_path / "board"
    assert cli(*arguments).code == 0

    def diverge(self, done):
        raise DivergedError("diverged")

    monkeypatch.setattr(Drifter, "improve", diverge)
    assert "nothing is shipped" in cli(*arguments, "--seeds=2", "--ship", tmp_path / "ship").err
    row = opsbench.results(tmp_path / "board", shipped=False).set_index("entry").loc["ppo"]
    assert (row.verdict, row.training_seeds) == ("not converged", 2)


def test_a_budget_that_ends_before_the_first_update_exports_nothing(tmp_path):
    with pytest.raises(OpsbenchError, match="made no update in 256 steps"):
        opsbench.train("NModel-v0", "ppo", tmp_path, steps=1, settings={"lanes": 16, "length": 16})
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.pt"]


def test_an_entry_cannot_take_an_agents_name(tmp_path):
    with pytest.raises(OpsbenchError, match="name of a reference agent"):
        opsbench.submit(SHOP, "lbfs", name="ppo", out=tmp_path)


def test_a_shipped_policy_is_refused_for_another_model(write):
    variant = write("extends: CrissCross-BM-v0\nid: lab/CrissCross-BM-v0\n")
    with pytest.raises(PolicyError, match="no trained sb3-ppo ships for"):
        opsbench.evaluate(variant, "sb3-ppo")


def test_stock_sb3_ships_for_every_family():
    rows = opsbench.results().query("entry == 'sb3-ppo'")
    assert set(rows.family) == set(FAMILIES)


def test_without_torch_a_shipped_agent_acts_and_training_names_the_extra():
    script = """
import sys
sys.modules["torch"] = None
import opsbench, opsbench.cli
print(opsbench.evaluate("CrissCross-IL-v0", "ppo", precision=0.05).mean)
sys.argv[1:] = ["train", "CrissCross-IL-v0", "--agent", "ppo", "--out", "unused"]
opsbench.cli.main()
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert float(ran.stdout) == pytest.approx(0.6707, rel=0.1)
    assert ran.stderr.endswith('the extra `agents`: pip install ".[agents]"\n')
