"""The transition rates of a Markov network, for methods that use the model."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from opsbench.core.arrays import Bools, Floats, Ints
from opsbench.core.errors import OpsbenchError
from opsbench.core.jit import routine
from opsbench.families.queueing import servers as rule
from opsbench.families.queueing.dynamics import destination
from opsbench.families.queueing.events import OUTSIDE, events_of, why_not_markov
from opsbench.families.queueing.model import QueueingModel
from opsbench.families.queueing.network import Network
from opsbench.families.queueing.spec import QueueingProblem

MAX_LISTED_ACTIONS = 100_000


class Transitions(NamedTuple):
    # [state, event, class]. The same under every action.
    next_jobs: Ints
    # [state, action, event]. Zero for an event that cannot happen.
    rates: Floats
    # [state, action]. Holding, abandonment and loss cost per unit time.
    cost_rates: Floats
    # [state, action, activity]. The servers at work until the next event.
    servers: Ints


class Chain:
    """A network's rates, for actions in the form that the env options give them."""

    def __init__(self, problem: QueueingProblem, **options: Any) -> None:
        if reason := why_not_markov(problem):
            raise OpsbenchError(f"{problem.id} has no transition rates: {reason}")
        self._model = model = QueueingModel(problem, options)
        self.structure = structure = model.structure
        self.parameters = model.parameters
        self.events = events = events_of(structure)
        self.preemptive = model.parameters.preemptive
        self._serves = np.eye(len(structure.class_names))[structure.activity_class]
        # [event, activity]. The server that an event sets free.
        self.freed = 1 * (events.driver[:, None] == 1 + np.arange(len(self._serves)))
        self._abandons = (events.leaves != OUTSIDE) & ~self.freed.any(axis=1)
        costs = [(part.abandonment_cost, part.loss_cost) for part in problem.classes.values()]
        self.abandonment_costs, self.loss_costs = np.array(costs, float).T

    @property
    def actions(self) -> Ints:
        """Every action of the index form, a row each, with the last entry changing fastest."""
        choices = self._model.choices.tolist()
        if not choices or math.prod(choices) > MAX_LISTED_ACTIONS:
            raise OpsbenchError(
                f"{self._model.problem.id} has over {MAX_LISTED_ACTIONS:,} actions in this form. "
                "Pass those that you need."
            )
        return np.indices(choices).reshape(len(choices), -1).T

    def transitions(
        self, jobs: ArrayLike, actions: ArrayLike | None = None, in_service: ArrayLike | None = None
    ) -> Transitions:
        """From each row of `jobs`, under each action.

        actions: [action, entry] for all the states, or [state, action, entry]. By default all.
        in_service: [state, activity], the services under way. Only without preemption.
        """
        counts = _counts("jobs", jobs, len(self.structure.class_names))
        if (counts > self.structure.capacities).any():
            raise OpsbenchError("jobs must not exceed their class's capacity")
        chosen = self._checked_actions(self.actions if actions is None else actions, len(counts))
        under_way = self._checked_services(in_service, counts)
        servers = servers_at_work(self.parameters, counts, chosen, under_way)
        rates = self.event_rates(counts[:, None], servers, self.arcs_used(chosen))
        next_jobs, charges = self.outcomes(counts)
        holding = counts @ self.structure.holding_costs
        cost_rates = holding[:, None] + np.einsum("sae,se->sa", rates, charges)
        return Transitions(next_jobs, rates, cost_rates, servers)

    def arcs_used(self, actions: Floats) -> Bools:
        """Marks the arc that each dispatcher would send its next arrival along."""
        network, rows = self.structure, actions.reshape(-1, actions.shape[-1])
        # The dispatchers that have arrivals are the last sources.
        sending = np.flatnonzero(network.dispatch_rates)
        sent = np.empty((len(rows), len(sending)), np.int64)
        _dispatch(self.parameters._replace(general=()), np.ascontiguousarray(rows), sent)
        chosen = np.full((len(rows), len(network.dispatch_rates)), OUTSIDE)
        chosen[:, sending] = sent
        used: Bools = chosen[:, network.arc_dispatcher] == network.arc_class
        return used.reshape(*actions.shape[:-1], len(network.arc_class))

    def event_rates(self, jobs: Ints, servers: Ints, arcs: Bools) -> Floats:
        shape = servers.shape[:-1]
        waiting = jobs - servers @ self._serves if self._abandons.any() else np.zeros((*shape, 0))
        arcs = np.broadcast_to(arcs, (*shape, arcs.shape[-1]))
        levels: Floats = np.concatenate([np.ones((*shape, 1)), servers, arcs, waiting], axis=-1)
        rates: Floats = levels[..., self.events.driver] * self.events.rate
        return rates

    def outcomes(self, jobs: Ints) -> tuple[Ints, Floats]:
        """The job counts after each event, and the cost of any job that it loses."""
        after = np.repeat(jobs[:, None], len(self.events.rate), axis=1)
        charges = np.zeros(after.shape[:2])
        for event, (leaves, enters) in enumerate(zip(*self.events[:2], strict=True)):
            counts, possible = after[:, event], np.ones(len(jobs), np.bool_)
            if leaves != OUTSIDE:
                possible = counts[:, leaves] > 0
                counts[:, leaves] -= possible
            if enters != OUTSIDE:
                full = counts[:, enters] >= self.structure.capacities[enters]
                counts[:, enters] += possible & ~full
                charges[:, event] = full * self.loss_costs[enters]
            elif self._abandons[event]:
                charges[:, event] = self.abandonment_costs[leaves]
        return after, charges

    def _checked_actions(self, actions: ArrayLike, states: int) -> Floats:
        given, choices = _numbers("actions", actions), self._model.choices
        width = math.prod(self._model.action_space.shape or ())
        if given.ndim < 2 or given.shape[-1] != width or given.shape[:-2] not in ((), (states,)):
            raise OpsbenchError(
                f"actions have shape {given.shape}, not (m, {width}) or ({states}, m, {width})"
            )
        if len(choices) and not ((given >= 0) & (given < choices) & (given % 1 == 0)).all():
            raise OpsbenchError(f"an action's entries must be whole numbers below {choices}")
        return given if given.ndim == 3 else given[None]

    def _checked_services(self, in_service: ArrayLike | None, jobs: Ints) -> Ints:
        network, activities = self.structure, len(self._serves)
        if self.preemptive != (in_service is None):
            raise OpsbenchError("in_service is needed exactly when service is not preemptive")
        if in_service is None:
            return np.zeros((len(jobs), activities), np.int64)
        busy = _counts("in_service", in_service, activities)
        if len(busy) != len(jobs):
            raise OpsbenchError(f"in_service has {len(busy)} rows for {len(jobs)} rows of jobs")
        by_station = busy @ np.eye(len(network.servers))[network.activity_station]
        if (busy @ self._serves > jobs).any() or (by_station > network.servers).any():
            raise OpsbenchError("in_service takes more jobs or servers than there are")
        return busy


def servers_at_work(network: Network, jobs: Ints, actions: Floats, in_service: Ints) -> Ints:
    """The env's own sharing out of servers: [state, action, activity]."""
    servers = np.repeat(in_service[:, None], actions.shape[1], axis=1)
    plain = network._replace(general=())
    _allocate(plain, jobs.astype(float, order="C"), np.ascontiguousarray(actions), servers)
    return servers


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        raise OpsbenchError(f"{name} must be a rectangular array of numbers") from None
    if not np.isfinite(numbers).all():
        raise OpsbenchError(f"{name} must be finite")
    return numbers


def _counts(name: str, values: ArrayLike, width: int) -> Ints:
    given = _numbers(name, values)
    if given.ndim != 2 or given.shape[1] != width:
        raise OpsbenchError(f"{name} has shape {given.shape}, not (n, {width})")
    if not ((given >= 0) & (given <= 2**53) & (given % 1 == 0)).all():
        raise OpsbenchError(f"{name} must be whole numbers from 0 to 2^53")
    return given.astype(np.int64)


@routine
def _allocate(network: Network, jobs: Floats, actions: Floats, servers: Ints) -> None:
    """`actions` has a row for each state, or one row for them all."""
    count = len(network.activities)
    ranks, order = np.zeros(count), np.arange(count).astype(np.uint32)
    spare = np.zeros(jobs.shape[1] + len(network.stations), np.int64)
    for action in range(actions.shape[1]):
        for state in range(len(jobs)):
            scores = actions[min(state, len(actions) - 1), action]
            if not network.by_scores:
                rule.scores_from_choices(network, scores, ranks)
                scores = ranks
            rule.allocate(network, jobs[state], scores, servers[state, action], order, spare)


@routine
def _dispatch(network: Network, actions: Floats, sent: Ints) -> None:
    first = len(network.sources) - sent.shape[1]
    for action in range(len(sent)):
        for place in range(sent.shape[1]):
            sent[action, place] = destination(network, first + place, actions[action])
