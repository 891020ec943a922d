import numpy as np
import pytest

from opsbench import OpsbenchError, queueing
from opsbench.envs.single import ProblemEnv
from opsbench.queueing import transition_rates
from tests.queueing_theory.networks import network, single


def moves(found, state=0, action=0):
    """The total rate to each of the next states."""
    totals = {}
    for jobs, rate in zip(found.next_jobs[state], found.rates[state, action], strict=True):
        if rate:
            totals[*jobs.tolist()] = totals.get(tuple(jobs), 0) + rate
    return pytest.approx(totals)


def test_every_action_of_the_criss_cross():
    chain = queueing.chain("CrissCross-BH-v0")
    found = chain.transitions([[2, 1, 1], [0, 0, 3]])
    assert chain.actions.tolist() == [[0, 0], [1, 0]]
    either_way = {(3, 1, 1): 0.9, (2, 1, 2): 0.9, (2, 0, 1): 1}
    assert moves(found, 0, 0) == either_way | {(1, 2, 1): 2}
    assert moves(found, 0, 1) == either_way | {(2, 1, 0): 2}
    # A station whose preferred class is empty serves its next.
    assert moves(found, 1, 0) == {(1, 0, 3): 0.9, (0, 0, 4): 0.9, (0, 0, 2): 2}
    assert found.cost_rates.tolist() == [[4, 4], [3, 3]]
    assert found.next_jobs.min() == 0


def test_scores_for_each_state_and_idling():
    actions = [[[2, 3, 1]], [[2, 3, 1]], [[-1, 0, 1]]]
    jobs = [[1, 1], [2, 1], [2, 1]]
    found = transition_rates("NModel-v0", jobs, actions, action="scores", idling=True)
    assert found.servers[:, 0].tolist() == [[0, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert moves(found, 1) == {(3, 1): 1.235, (2, 2): 0.38, (1, 1): 1.5}


def test_losses_abandonment_and_feedback():
    keys = {"capacity": 5, "loss_cost": 10, "abandonment_rate": 0.5, "abandonment_cost": 4}
    found = transition_rates(single(2, arrival_rate=3, next={"a": 0.25}, **keys), [[5]])
    assert moves(found) == {(5,): 3 + 2 * 0.25, (4,): 2 * 0.75 + 3 * 0.5}
    assert found.cost_rates.item() == pytest.approx(5 + 3 * 10 + 3 * 0.5 * 4)


def test_a_service_under_way_goes_on():
    problem = network({"a": {"arrival_rate": 0.1}, "b": {}}, [{"a": 1, "b": 2}], preemptive=False)
    found = transition_rates(problem, [[1, 1], [1, 1]], [[0]], in_service=[[0, 1], [0, 0]])
    assert found.servers[:, 0].tolist() == [[0, 1], [1, 0]]
    with pytest.raises(OpsbenchError, match="in_service is needed"):
        transition_rates(problem, [[1, 1]])
    with pytest.raises(OpsbenchError, match="more jobs or servers"):
        transition_rates(problem, [[1, 1]], in_service=[[1, 1]])


def test_dispatching_in_both_forms():
    dispatchers = {
        "shut": {"arrival_rate": 0, "to": ["b"]},
        "d": {"arrival_rate": 0.5, "to": ["c", "a", "c"]},
    }
    problem = network(dict.fromkeys("abc"), [dict.fromkeys("abc", 1)], dispatchers=dispatchers)
    by_index = transition_rates(problem, [[0, 0, 0]], [[0, 0], [0, 1]])
    by_scores = transition_rates(
        problem, [[0, 0, 0]], [[0, 0, 0, 1, 5, 1], [0, 0, 0, 1, 5, 2]], action="scores"
    )
    for found in (by_index, by_scores):
        assert moves(found, 0, 0) == {(1, 0, 0): 0.5}
        assert moves(found, 0, 1) == {(0, 0, 1): 0.5}


@pytest.mark.parametrize("form", ["index", "scores"])
def test_the_rates_dispatch_as_the_env_does(form):
    dispatchers = {"d": {"arrival_rate": 0.5, "to": ["d", "a", "c"]}}
    problem = network(dict.fromkeys("abcd"), [dict.fromkeys("abcd", 1)], dispatchers=dispatchers)
    options, rng = {"action": form, "idling": True}, np.random.default_rng(0)
    env, chain = ProblemEnv(problem, **options), queueing.chain(problem, **options)
    for _ in range(30):
        # The server idles, so the jobs show where the first arrival went. Scores often tie.
        choice = [4, rng.integers(4)] if form == "index" else [0] * 4 + [*rng.integers(-1, 2, 4)]
        env.reset(seed=0), env.step(choice)
        jobs = tuple(env.step(choice)[0][:4].astype(int).tolist())
        assert moves(chain.transitions([[0] * 4], [choice])) == {jobs: 0.5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3],), r"jobs has shape \(3,\), not \(n, 3\)"),
        (([[1, -2, 3]],), "whole numbers"),
        (([[1, np.nan, 3]],), "finite"),
        (([[1, 2], [1, 2, 3]],), "rectangular"),
        (([[1, 2, 3]], [[2, 0]]), "whole numbers below"),
        (([[1, 2, 3]], [0, 0]), "actions have shape"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(OpsbenchError, match=message):
        transition_rates("CrissCross-BH-v0", *arguments)


def test_a_network_that_is_not_markov_is_refused():
    with pytest.raises(OpsbenchError, match='the service of "a" is not exponential'):
        queueing.chain(single(arrival_rate=0.5, service_law="deterministic"))
