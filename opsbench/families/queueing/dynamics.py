"""A queueing network, one event a step: an arrival, a completion or an abandonment.

The reward is minus the holding cost accrued since the last event, less the cost of any job lost.
"""

import numpy as np

from opsbench.core.arrays import Bools, Floats, Observations
from opsbench.core.jit import kernel
from opsbench.core.machine import choose, copy_into
from opsbench.core.model import CROWDED, ENDED, Kernels, Outcome
from opsbench.families.queueing import draws, lines, servers
from opsbench.families.queueing.network import LEAVES, Network, State, is_general, layout

# The tallies of each class. Each activity's busy time comes after all of them.
JOB_TIME, ENTERED, LOST, ABANDONED, CLASS_TALLIES = range(5)
NOBODY = LEAVES


@kernel
def reset(network: Network, state: State) -> None:
    totals = state.totals
    totals["now"] = totals["cost_rate"] = totals["jobs"] = 0.0
    totals["free_node"] = totals["nodes"] = 0
    totals["pending"] = NOBODY
    servers.reset(network, state)
    for index in range(len(state.weights)):
        state.weights[index] = index == 0
    for job_class in range(len(state.jobs)):
        state.jobs[job_class] = state.line_head[job_class] = 0
        for _ in range(int(state.start[job_class])):
            _admit(network, state, job_class)
    for job_class in network.abandoning:
        state.patience[job_class] = draws.patience(network, state, job_class)
    for clock in range(len(state.clocks)):
        state.clocks[clock] = np.inf
    for source in range(len(network.sources)):
        state.drawn[source] = 0
        state.clocks[source] = draws.next_arrival(network, state, np.uint32(source))


@kernel
def step(network: Network, state: State, action: Floats) -> Outcome:
    totals, cost, flags, quitting = state.totals, 0.0, 0, NOBODY
    if is_general(network) and totals["pending"] != NOBODY:
        cost += _admit(network, state, destination(network, totals["pending"], action))
        totals["pending"] = NOBODY
    scores = action
    if not network.by_scores:
        scores = state.scores
        servers.scores_from_choices(network, action, scores)
    servers.assign(network, state, scores)

    clock, time = _soonest(state.clocks)
    servers.note_starts(network, state)
    if is_general(network):
        quitting, time = _first_to_quit(network, state, time)
        if time >= network.horizon:
            time, flags = network.horizon, ENDED
    dt = time - totals["now"]
    cost += dt * totals["cost_rate"]
    _pass_time(network, state, dt)
    totals["now"] = time
    if flags:
        return -cost, dt, dt, flags

    if quitting != NOBODY:
        cost += _abandon(network, state, quitting)
    elif clock >= len(network.sources):
        activity = servers.complete(network, state, np.uint32(clock - len(network.sources)))
        _remove(network, state, network.activities[activity]["job_class"])
        cost += _admit(network, state, draws.successor(network, state, activity))
        servers.draw_ahead(network, state, activity)
    else:
        if is_general(network) and network.sources[clock]["destinations_end"]:
            totals["pending"] = clock
        else:
            cost += _admit(network, state, int(network.sources[clock]["job_class"]))
        state.clocks[clock] = draws.next_arrival(network, state, clock)
    if is_general(network) and totals["nodes"] + lines.SPARE_NODES > len(state.node_time):
        flags = CROWDED
    return -cost, dt, dt, flags


@kernel
def _soonest(clocks: Floats) -> tuple[np.uint32, float]:
    # Times are not negative, so their bits are in the same order, and are compared sooner.
    first, least = np.uint32(0), np.float64(clocks[0]).view(np.int64)
    other = np.uint64(1)
    while other < np.uint64(len(clocks)):
        bits = np.float64(clocks[other]).view(np.int64)
        first, least = choose(bits < least, np.uint32(other), first), min(least, bits)
        other += np.uint64(1)
    return first, np.int64(least).view(np.float64)


@kernel
def _count(network: Network, state: State, job_class: int, change: float) -> None:
    part, totals = network.classes[job_class], state.totals
    activity, group = part["activity"], part["weight"]
    jobs, weight = state.jobs[job_class], state.weights[group]
    state.ceilings[activity] = (jobs + (change - 0.5)) * np.inf
    state.jobs[job_class], state.weights[group] = jobs + change, weight + change
    totals["jobs"] += change
    totals["cost_rate"] += change * part["holding_cost"]


@kernel
def _remove(network: Network, state: State, job_class: int) -> None:
    _count(network, state, job_class, -1.0)
    # An empty network sheds the rounding errors of the running sum.
    state.totals["cost_rate"] *= min(state.totals["jobs"], 1.0)


@kernel
def _tally(state: State, job_class: int, kind: int, count: float) -> None:
    if len(state.tallies):
        state.tallies[CLASS_TALLIES * job_class + kind] += count


@kernel
def _admit(network: Network, state: State, entering: int) -> float:
    """Returns the cost of the job if it finds its class full."""
    # Admitting nobody is admitting no jobs to class 0, which spares a branch that chance decides.
    job_class, count = max(entering, 0), float(min(entering - NOBODY, 1))
    part = network.classes[job_class]
    if is_general(network):
        if state.jobs[job_class] + count > part["capacity"]:
            _tally(state, job_class, LOST, 1.0)
            return float(part["loss_cost"])
        if network.waiting_times and count:
            lines.join(state, job_class)
    _count(network, state, job_class, count)
    _tally(state, job_class, ENTERED, count)
    state.totals["joined"] = part["station"]
    return 0.0


@kernel
def destination(network: Network, number: int, action: Floats) -> int:
    """Of a source's classes, that of highest score, or the first at or after the chosen one."""
    source, classes = network.sources[number], len(network.classes)
    best, top = 0, -np.inf
    for offered in network.destinations[source["destinations"] : source["destinations_end"]]:
        if network.by_scores:
            score = action[len(network.activities) + offered]
        else:
            score = -((offered - action[len(network.stations)]) % classes)
        if score > top:
            best, top = int(offered), score
    return best


@kernel
def _quitting_rate(network: Network, state: State, job_class: int) -> float:
    waiting = state.jobs[job_class] - state.in_service[job_class]
    return float(waiting * network.classes[job_class]["abandonment_rate"])


@kernel
def _first_to_quit(network: Network, state: State, time: float) -> tuple[int, float]:
    first = NOBODY
    for job_class in network.abandoning:
        rate = _quitting_rate(network, state, job_class)
        due = state.totals["now"] + state.patience[job_class] / rate
        if rate > 0 and due < time:
            first, time = int(job_class), due
    return first, time


@kernel
def _pass_time(network: Network, state: State, dt: float) -> None:
    if is_general(network):
        for job_class in network.abandoning:
            left = state.patience[job_class] - dt * _quitting_rate(network, state, job_class)
            state.patience[job_class] = max(left, 0.0)
    if len(state.tallies):
        for number in range(len(state.jobs)):
            state.tallies[CLASS_TALLIES * number + JOB_TIME] += dt * state.jobs[number]
        for number in range(len(network.activities)):
            state.tallies[CLASS_TALLIES * len(state.jobs) + number] += dt * state.assigned[number]


@kernel
def _abandon(network: Network, state: State, job_class: int) -> float:
    """A job that is not in service leaves. Each is as likely as any other."""
    waiting = int(state.jobs[job_class]) - state.in_service[job_class]
    position, interrupted = draws.quitter(state, job_class, waiting), state.interrupted_count
    if position < interrupted[job_class]:
        interrupted[job_class] -= 1
        stack = state.interrupted[network.classes[job_class]["interrupted"] :]
        for place in range(position, interrupted[job_class]):
            stack[place] = stack[place + 1]
    elif network.waiting_times:
        lines.leave(state, job_class, position - interrupted[job_class])
    _remove(network, state, job_class)
    _tally(state, job_class, ABANDONED, 1.0)
    state.patience[job_class] = draws.patience(network, state, job_class)
    return float(network.classes[job_class]["abandonment_cost"])


@kernel
def _mark_offered(network: Network, state: State, offered: Observations | Bools) -> None:
    for job_class in range(len(offered)):
        offered[job_class] = 0
    if state.totals["pending"] != NOBODY:
        source = network.sources[state.totals["pending"]]
        for place in range(source["destinations"], source["destinations_end"]):
            offered[network.destinations[place]] = 1


@kernel
def observe(network: Network, state: State, out: Observations) -> None:
    copy_into(out, state.jobs)
    parts = layout(network)
    if not network.preemptive:
        assigned = out[parts.assigned : parts.waits]
        for activity in range(len(assigned)):
            assigned[activity] = np.int32(state.assigned[activity])
    if not is_general(network):
        return
    waits = out[parts.waits : parts.offered]
    for job_class in range(len(waits)):
        waits[job_class] = lines.longest_wait(state, job_class)
    _mark_offered(network, state, out[parts.offered : parts.clocks])
    for index, period in enumerate(network.periods):
        now = state.totals["now"]
        out[parts.clocks + index] = (
            now % period if period < np.inf else min(now, network.last_change)
        )


@kernel
def mask(network: Network, state: State, out: Bools) -> None:
    """A station may choose a class that has a job or is offered one, and may always idle."""
    if network.by_scores:
        return
    dispatching = len(network.destinations) > 0
    offered = out[len(out) - dispatching * len(network.classes) :]
    _mark_offered(network, state, offered)
    entry = 0
    for station in network.stations:
        first, any_valid = entry, network.idling
        for activity in range(station["activities"], station["activities_end"]):
            job_class = network.activities[activity]["job_class"]
            out[entry] = state.jobs[job_class] > 0 or (dispatching and offered[job_class])
            any_valid |= out[entry]
            entry += 1
        out[first] |= not any_valid
        if network.idling:
            out[entry] = True
            entry += 1
    if dispatching and state.totals["pending"] == NOBODY:
        offered[0] = True


KERNELS = Kernels(reset, step, observe, mask)
