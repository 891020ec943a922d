"""Every kind of policy, the verdicts, and the honesty of the intervals."""

import math

import gymnasium as gym
import numba
import numpy as np
import pytest
from stable_baselines3 import PPO
from torch import nn

import opsbench
from opsbench.core.errors import PolicyError
from opsbench.core.problem import Protocol
from opsbench.scoring import estimate
from tests.networks import REPAIR_SHOP, assert_agrees, network, single_queue

CROSS = opsbench.load("CrissCross-BM-v0").model_copy(
    update={"protocol": Protocol(warmup=100, length=1000, replications=32)}
)


def last_buffer(seen):
    return np.column_stack([np.ones(len(seen), int), np.zeros(len(seen), int)])


@numba.njit
def last_buffer_compiled(seen, action):
    action[0] = 1


def test_every_kind_of_policy_meets_the_same_luck(write):
    def by_mask(seen, mask):
        return np.column_stack([mask[:, 1], np.zeros(len(seen))])

    file = write("def act(seen):\n    return [[1, 0]] * len(seen)\n", "agent.py")
    policies = [
        last_buffer,
        by_mask,
        f"{file}:act",
        "tests.test_scoring:last_buffer",
        opsbench.per_observation(lambda seen: (1, 0)),
        opsbench.batched(lambda seen: np.tile([1, 5, 9], (len(seen), 1)), action="scores"),
        opsbench.compiled(last_buffer_compiled),
        opsbench.baseline("priority", order=["c3"]),
    ]
    expected = opsbench.evaluate(CROSS, "lbfs")
    for policy in policies:
        assert opsbench.evaluate(CROSS, policy).values == expected.values
    assert opsbench.evaluate(CROSS, "fbfs").values != expected.values


def test_a_policy_with_memory_sees_each_step_once():
    def alternate(seen, memory):
        memory[:] = 1 - memory
        return np.column_stack([memory[:, 0], np.zeros(len(seen))])

    def alternate_compiled(seen, action, mask, memory):
        memory[0] = action[0] = 1 - memory[0]

    batched = opsbench.evaluate(CROSS, opsbench.batched(alternate, memory=1))
    compiled = opsbench.evaluate(CROSS, opsbench.compiled(alternate_compiled, memory=1))
    assert batched.values == compiled.values != opsbench.evaluate(CROSS, "lbfs").values


def test_an_sb3_model_is_scored_by_its_likeliest_action():
    model = PPO("MlpPolicy", gym.make(CROSS.id), policy_kwargs={"net_arch": []}, device="cpu")
    model.policy.action_net.weight.data[:] = 0
    model.policy.action_net.bias.data[1] = 0.1
    assert opsbench.evaluate(CROSS, model).values == opsbench.evaluate(CROSS, "lbfs").values
    with pytest.raises(PolicyError, match="observation shape"):
        opsbench.evaluate("Reentrant-6-v0", model)


def test_two_policy_files_keep_their_own_neighbours(tmp_path):
    for choice in "01":
        (tmp_path / choice).mkdir()
        (tmp_path / choice / "weights.py").write_text(f"CHOICE = {choice}")
        text = "import weights\ndef act(seen): return [[weights.CHOICE, 0]] * len(seen)"
        (tmp_path / choice / "policy.py").write_text(text)
    found = opsbench.compare(CROSS, *(f"{tmp_path / choice / 'policy.py'}:act" for choice in "01"))
    assert found.mean == opsbench.compare(CROSS, "fbfs", "lbfs").mean != 0


def test_a_compiled_policy_starts_from_a_blank_action():
    def sometimes(seen, action):
        if seen[1] > 1:
            action[0] = 1

    expected = opsbench.evaluate(CROSS, lambda seen: np.c_[seen[:, 1] > 1, np.zeros(len(seen))])
    assert opsbench.evaluate(CROSS, opsbench.compiled(sometimes)).values == expected.values


@pytest.mark.parametrize("function", [lambda seen, action, memory: None, lambda seen, action: None])
def test_a_compiled_policy_cannot_take_the_mask_for_its_memory(function):
    with pytest.raises(PolicyError, match="mask, memory and stream in that order"):
        opsbench.compiled(function, memory=1)


def out_of_range(seen, action):
    action[0] = np.argmax(seen * 2) + 2


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda seen: np.zeros(len(seen)), r"policy's actions have shape \(5,\), not \(5, 2\)"),
        (lambda seen: np.zeros(2), r"policy's actions have shape \(2,\)"),
        (lambda seen: last_buffer(seen) * np.nan, "policy <lambda> returned .* entry 0 is NaN"),
        (lambda seen: last_buffer(seen) + 1, "entry 0 is 2, not a whole number from 0 to 1"),
        (lambda seen: 1 / 0, "policy <lambda> raised ZeroDivisionError"),
        (opsbench.compiled(out_of_range), "policy out_of_range returned .* entry 0 is [234]"),
        ("lbsf", 'Did you mean "lbfs"'),
        ("priority {order: [c9]}", 'no class named "c9"'),
        ("priority", 'the key "order" is missing'),
        ("lbfs {speed: 2}", 'no setting named "speed"'),
        ("missing.py:act", r"cannot load missing\.py:act"),
        (3, "is not a policy"),
        (nn.Linear(3, 3), "Linear is a torch module.*export_onnx"),
    ],
)
def test_a_faulty_policy_is_named_as_the_cause(policy, cause):
    with pytest.raises(PolicyError, match=cause):
        opsbench.evaluate(CROSS, policy)


def test_scores_depend_on_the_seed_and_not_on_the_threads():
    official = opsbench.evaluate(CROSS, "random", jobs=1)
    assert official == opsbench.evaluate(CROSS, "random", jobs=3)
    seeded = [opsbench.evaluate(CROSS, "random", seed=seed) for seed in (0, 1)]
    assert (official.official, seeded[0].official) == (True, False)
    assert len({*official.values, *seeded[0].values, *seeded[1].values}) == 3 * 32


@pytest.mark.parametrize("keyword", ["precision", "jobs", "max_steps"])
def test_a_keyword_out_of_range_is_named(keyword):
    with pytest.raises(opsbench.OpsbenchError, match=f"^{keyword} .* not 0"):
        opsbench.evaluate(CROSS, "lbfs", **{keyword: 0})


def test_pairing_narrows_a_difference():
    a, b = (f"threshold {{watch: c2, level: {level}, above: c3}}" for level in (1, 2))
    difference = opsbench.compare("CrissCross-BM-v0", a, b, precision=0.005)
    assert difference.mean == difference.a.mean - difference.b.mean
    assert difference.half_width < math.hypot(difference.a.half_width, difference.b.half_width) / 2
    same = opsbench.compare(CROSS, "lbfs", last_buffer)
    assert (same.mean, same.half_width) == (0, 0)


@pytest.mark.parametrize("case", ["load 0.9", "repair shop"])
def test_intervals_hold_the_truth_95_times_in_100(case, write):
    shop = opsbench.load(write(REPAIR_SHOP))
    problem, truth = (single_queue(0.9), 9) if case == "load 0.9" else (shop, 8 / 3)
    scores = [
        opsbench.evaluate(problem, "lbfs", precision=0.05, seed=s, jobs=1) for s in range(200)
    ]
    assert all(score.half_width <= 0.05 * score.mean for score in scores)
    assert 182 <= sum(abs(score.mean - truth) <= score.half_width for score in scores) <= 198


def test_a_slow_queue_gets_its_true_cost_or_no_score():
    assert_agrees(opsbench.evaluate(single_queue(0.99), "lbfs"), 99)
    hurried = single_queue(0.99, protocol={"warmup": 100, "length": 200})
    for score in (
        opsbench.evaluate(single_queue(0.99), "lbfs", max_steps=3_000_000),
        opsbench.evaluate(hurried, "lbfs"),
    ):
        assert (score.verdict, score.stable) == ("not converged", True)
        assert math.isnan(score.mean)


@pytest.mark.parametrize(
    ("problem", "unstable", "stable"),
    [
        ("LuKumar-v0", "priority {order: [c2, c4]}", "lbfs"),
        ("RybkoStolyar-v0", "priority {order: [c2, c4]}", "priority {order: [c1, c3]}"),
        ("Bramson-v0", "fcfs", "lbfs"),
        ("NModel-v0", "cmu", "threshold"),
    ],
)
def test_the_known_unstable_rules_get_the_verdict(problem, unstable, stable):
    score = opsbench.evaluate(problem, unstable)
    assert (score.verdict, score.stable, math.isnan(score.mean)) == ("unstable", False, True)
    assert opsbench.evaluate(problem, stable, precision=0.05).verdict == "ok"


def test_a_policy_that_fails_only_from_a_large_backlog_is_unstable():
    def switching(seen, action):
        action[0] = 1
        action[1] = seen[0] + seen[1] + seen[2] + seen[3] <= 80

    assert opsbench.evaluate("LuKumar-v0", opsbench.compiled(switching)).verdict == "unstable"


def test_a_backlog_that_swells_before_it_drains_is_stable():
    classes = {"short": {"arrival_rate": 1}, "long": {"arrival_rate": 0.005}}
    problem = network(classes, {"desk": {"service_rates": {"short": 4, "long": 0.02}}})
    assert opsbench.evaluate(problem, "lbfs", precision=0.05).verdict == "ok"


def test_a_compiled_policy_that_cannot_work_is_refused_in_one_line():
    with pytest.raises(PolicyError, match=r"^Numba cannot compile the policy <lambda>: .*stats.*$"):
        opsbench.compiled(lambda seen, action: np.stats(seen))
    with pytest.raises(PolicyError, match="must write into `action`"):
        opsbench.compiled(lambda seen, action: 1)


@pytest.mark.parametrize("background", [0, 1])
def test_a_cost_that_begins_late_is_not_missed(background):
    full = {"arrival_rate": 1.1, "capacity": 100, "holding_cost": 0, "loss_cost": 1}
    classes = {"a": full, "b": {"arrival_rate": 0.5, "holding_cost": background}}
    problem = network(classes, {name: {"service_rates": {name: 1}} for name in "ab"})
    assert_agrees(opsbench.evaluate(problem, "lbfs", precision=0.05), 0.1 + background)


@pytest.mark.parametrize(("rate", "stable"), [(0.39, True), (0.41, False)])
@pytest.mark.parametrize("seed", range(3))
def test_work_that_could_be_lost_still_counts_against_stability(rate, stable, seed):
    classes = {"b": {"arrival_rate": rate}, "a": {"arrival_rate": 0.6, "capacity": 50}}
    problem = network(classes, {"s": {"service_rates": {"a": 1, "b": 1}}})
    score = opsbench.evaluate(problem, "lbfs", seed=seed, max_steps=20_000_000)
    assert score.stable == stable
    assert (score.verdict == "unstable") != stable


def test_a_passing_surge_is_no_instability():
    problem = single_queue({"times": [0, 10_000], "rates": [4, 0.5]})
    assert_agrees(opsbench.evaluate(problem, "lbfs"), 1)


@pytest.mark.parametrize(("count", "noise"), [(1, 0), (1, 1e-3), (8, 1e-3)])
def test_the_interval_covers_when_the_controls_explain_nearly_everything(count, noise):
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        controls = rng.normal(size=(128, 8, count))
        rewards = controls.sum(axis=2) + noise * rng.normal(size=(128, 8))
        values = estimate.replication_values(np.dstack([rewards, np.ones((128, 8)), controls]))
        covered.append(abs(values.mean()) <= estimate.half_width(values))
    assert np.mean(covered) >= 0.89
