"""Simulating a board's results again: on the official streams, and on fresh ones."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from opsbench.entries.board import Board, Record, contradiction
from opsbench.entries.candidate import Candidate
from opsbench.entries.cells import computed_bound
from opsbench.entries.cluster import Task, Workers
from opsbench.entries.formats import Result
from opsbench.scoring.estimate import standard_error

# The chance that the fresh streams fail any result, when all of those checked are honest.
FALSE_ALARM_RATE = 0.001
# Of the largest value. Another machine's linear algebra moves the last digits.
ROUNDING = 1e-6
# Of the half-width. Another processor may round a network's near-tie the other way.
ONNX_DRIFT = 0.25
_DRIFT_HINT = "Another processor could cause that, and so could an edit. See --allow-drift."


@dataclass(frozen=True)
class Check:
    record: Record
    # On the official streams and on the fresh ones, where those were simulated.
    official: Result | None = None
    fresh: Result | None = None
    failure: str | None = None
    # It came close on the official streams but did not repeat, and that was allowed.
    drifted: bool = False

    @property
    def status(self) -> str:
        if self.failure:
            return "failed"
        if self.drifted:
            return "drifted"
        return "verified" if self.record.result.policy.repeatable else "self-reported"


def verify(
    records: Sequence[Record],
    workers: Workers,
    *,
    official: bool = True,
    seed: int | None = None,
    time_limit: float | None = None,
    allow_drift: bool = False,
    on_check: Callable[[Check], None] = lambda check: None,
) -> list[Check]:
    """Check each result on the official streams, and on those of `seed` if there is one."""
    checks = [Check(record) for record in records]
    places = [at for at, record in enumerate(records) if record.result.policy.repeatable]
    tasks = [
        Task(
            f"{record.problem.name}, {record.name}",
            partial(_simulate, record.candidate(), official, seed),
            time_limit if record.entry or record.result.policy.file else None,
        )
        for record in map(records.__getitem__, places)
    ]
    for position, results, failure in workers.execute(tasks):
        record = records[places[position]]
        again, fresh = results or (None, None)
        drifted = False
        if again and (failure := official_mismatch(record.result, again)):
            drifted = could_be_drift(record.result, again)
        if drifted:
            failure = None if allow_drift else f"{failure}. {_DRIFT_HINT}"
        if fresh and not failure:
            failure = fresh_mismatch(record.result, fresh, len(tasks))
        checks[places[position]] = Check(record, again, fresh, failure, drifted)
        on_check(checks[places[position]])
    return checks


def with_all_bounds(board: Board, workers: Workers, time_limit: float | None = None) -> Board:
    """Compute the bounds that are not stored, and hold the results to those too."""
    problems = {record.problem.id: record.problem for record in board.records}
    lacking = [problem for key, problem in problems.items() if key not in board.bounds]
    tasks = [
        Task(f"{each.name}, the bound", partial(computed_bound, each), time_limit)
        for each in lacking
    ]
    checked = Board([], dict(board.bounds), list(board.faults))
    for position, stored, failure in workers.execute(tasks):
        if failure:
            checked.faults.append(f"{tasks[position].label}: {failure}")
        elif stored:
            checked.bounds[stored.problem] = stored.bound
    for record in board.records:
        problem = record.problem
        if message := contradiction(record.result, problem, checked.bounds.get(problem.id)):
            checked.faults.append(f"{record.place}: {message}")
        else:
            checked.records.append(record)
    return checked


def reranked(board: Board, checks: Sequence[Check]) -> Board:
    """The board with each verified result as it came out on the fresh streams.

    A result that only differs from its official score keeps its row, at the fresh score. A row
    with a result that could not be simulated is left out, as are those that never can be.
    """
    lost = [check for check in checks if check.fresh is None]
    rows = {(check.record.problem.id, check.record.name) for check in lost}
    records = [
        replace(record, result=fresh.model_copy(update=_identity(record.result)))
        for record, fresh in ((check.record, check.fresh) for check in checks)
        if fresh and (record.problem.id, record.name) not in rows
    ]
    faults = [f"{check.record.place}: {check.failure}" for check in lost if check.failure]
    return Board(records, board.bounds, board.faults + faults)


def _identity(result: Result) -> dict[str, Any]:
    """A simulation names a policy by its file, which would part an agent's seeds into rows."""
    return {"policy": result.policy, "training": result.training}


def deviations(count: int, degrees: int = 10**6) -> float:
    """The standard errors allowed to each of `count` results, by Bonferroni's inequality."""
    return float(special.stdtrit(degrees, 1 - FALSE_ALARM_RATE / (2 * max(count, 1))))


def official_mismatch(stored: Result, again: Result) -> str | None:
    if message := _unlike(stored, again):
        return message
    largest = np.abs(np.subtract(stored.values, again.values)).max(initial=0)
    if largest <= ROUNDING * np.abs(again.values).max(initial=0):
        return None
    return f"{_moved(stored, again)} (values differ by up to {largest:.3g})"


def could_be_drift(stored: Result, again: Result) -> bool:
    """Flipped decisions move a network's values by a little, and in no one direction."""
    if stored.policy.kind != "onnx" or _unlike(stored, again):
        return False
    differences, width = np.subtract(stored.values, again.values), again.half_width or 0
    shift, widening = abs(differences.mean()), abs((stored.half_width or 0) - width)
    return max(shift, widening) <= ONNX_DRIFT * width and shift <= 4 * standard_error(differences)


def _moved(stored: Result, again: Result) -> str:
    return f"on the official streams the score is {again}, not the recorded {stored}"


def _unlike(stored: Result, again: Result) -> str | None:
    if stored.verdict != again.verdict:
        return _moved(stored, again)
    if (stored.options, stored.deterministic) != (again.options, again.deterministic):
        return "its options, or its claim to be deterministic, are not those that were recorded"
    if len(stored.values) != len(again.values):
        return f"it has {len(stored.values)} values, but the protocol gives {len(again.values)}"
    return None


def fresh_mismatch(stored: Result, fresh: Result, count: int) -> str | None:
    """A result with no score claims nothing that fresh streams could refute."""
    if stored.mean is None:
        return None
    message = f"on fresh streams the score is {fresh}, against the recorded {stored}"
    if fresh.mean is None:
        return message
    error = math.hypot(*(standard_error(np.array(each.values)) for each in (stored, fresh)))
    allowed = deviations(count, len(fresh.values) - 1) * error + ROUNDING * abs(fresh.mean)
    if abs(stored.mean - fresh.mean) <= allowed:
        return None
    return f"{message}, where chance explains a difference of {allowed:.3g} at most"


def _simulate(
    candidate: Candidate, official: bool, seed: int | None, threads: int
) -> tuple[Result | None, Result | None]:
    again = candidate.score(threads) if official else None
    return again, None if seed is None else candidate.score(threads, seed)
