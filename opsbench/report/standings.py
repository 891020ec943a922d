"""The rows of each problem's table: scores over training seeds, ranks, ties and gaps."""

import math
import shlex
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from opsbench.catalog import built_in_ids
from opsbench.core.arrays import Bools
from opsbench.core.model import Bound
from opsbench.core.problem import Problem, Published
from opsbench.entries.board import Board, Record
from opsbench.entries.formats import Entry, rounded
from opsbench.scoring.estimate import half_width, half_widths
from opsbench.scoring.score import Verdict

Status = Literal["verified", "self-reported", "published"]

COLUMNS = (
    *("problem", "entry", "mean", "half_width", "status", "verdict", "rank", "tied"),
    *("gap_to_best", "gap_to_bound", "bound", "bound_is_exact", "family", "metric", "sense"),
    *("training_seeds", "training_steps", "training_seconds", "uses_model", "options", "source"),
    *("simulation_half_width", "seed_deviation", "hardware"),
)


class Pooled(NamedTuple):
    mean: float
    # Of the simulation alone.
    half_width: float
    # Empty if they cannot be paired with another row's.
    values: Sequence[float]


@dataclass
class Row:
    name: str
    status: Status
    verdict: Verdict = "ok"
    mean: float | None = None
    half_width: float | None = None
    # One for each training seed.
    records: Sequence[Record] = ()
    published: Published | None = None
    rank: int | None = None
    tied: bool = False
    # Ranked below the best only because a more precise row lies between them.
    near_best: bool = False
    # Shares of the reference's size, positive for a score that is worse than it.
    gap_to_best: float | None = None
    gap_to_bound: float | None = None

    @property
    def entry(self) -> Entry | None:
        return self.records[0].entry if self.records else None

    @property
    def options(self) -> str:
        chosen = (item for record in self.records for item in record.result.options.items())
        return ", ".join(sorted({f"{key}={value}" for key, value in chosen}))

    @property
    def trained(self) -> bool:
        return bool(self.records and (self.entry or self.records[0].result.training.recipe))

    @property
    def uses_model(self) -> bool:
        stated = (record.result.training.uses_model for record in self.records)
        return any(stated) or bool(self.entry and self.entry.uses_model)

    @property
    def hardware(self) -> str:
        return "; ".join(sorted({each.result.training.hardware for each in self.records} - {""}))

    @property
    def seed_deviation(self) -> float | None:
        """The standard deviation of the training seeds' scores."""
        means = [record.result.mean or 0.0 for record in self.records]
        return (
            rounded(statistics.stdev(means)) if len(means) > 1 and self.mean is not None else None
        )

    def training(self, key: Literal["steps", "seconds"]) -> float | None:
        """The mean over the training seeds, if each gives it."""
        costs = [getattr(record.result.training, key) for record in self.records]
        return _mean(costs) if costs and None not in costs else None

    @cached_property
    def seed_width(self) -> float:
        """The part of the interval that comes from the luck of training."""
        means = [record.result.mean or 0.0 for record in self.records]
        return half_width(means) if len(means) > 1 else 0.0

    @cached_property
    def score(self) -> Pooled:
        """The mean over training seeds, replication by replication, as they share the streams."""
        results = [record.result for record in self.records]
        values: Sequence[float] = results[0].values
        width = _mean([result.half_width or 0.0 for result in results])
        pairable = all(
            len(each.values) == len(values) and not each.deterministic for each in results
        )
        if pairable and values and len(results) > 1:
            values = np.mean([result.values for result in results], axis=0).tolist()
            width = half_width(values)
        mean = _mean([result.mean or 0.0 for result in results])
        return Pooled(mean, width, values if pairable else ())


@dataclass
class Standing:
    """One problem's table. Only `verified` rows set the ranks and the best known value."""

    problem: Problem
    built_in: bool
    bound: Bound | None
    verified: list[Row] = field(default_factory=list)
    apart: list[Row] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return self.verified + self.apart

    @cached_property
    def entries(self) -> dict[str, Row]:
        """The rows that were submitted, by name."""
        return {row.name: row for row in self.rows if row.entry}

    @property
    def best(self) -> Row | None:
        return self.verified[0] if self.verified and self.verified[0].rank else None

    def gap(self, mean: float | None, reference: float | None) -> float | None:
        if mean is None or not reference:
            return None
        return self.problem.sign * (mean - reference) / abs(reference) + 0.0

    def source(self, row: Row) -> str:
        """Who a row is from."""
        if row.published is None:
            return ", ".join(row.entry.authors) if row.entry else ""
        citation = self.problem.citation
        if row.published.source or citation is None:
            return row.published.source
        return f"{', '.join(citation.authors)} ({citation.year})"

    def command(self, row: Row) -> str:
        """The line that reproduces a row, when it is run in the board's folder."""
        if row.status != "verified":
            return ""
        name, is_baseline = self.problem.name, row.records[0].result.policy.kind == "baseline"
        if self.built_in and is_baseline and row.entry is None:
            return shlex.join(["opsbench", "evaluate", name, "--policy", row.name])
        chosen = ["--entry", row.name, "--problem", name]
        return shlex.join(["opsbench", "verify", ".", "--shipped", *chosen])


def standings_of(board: Board) -> list[Standing]:
    """A table for each problem that has a result, in the order of `opsbench list`."""
    grouped: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    problems = {record.problem.id: record.problem for record in board.records}
    for record in board.records:
        grouped[record.problem.id][record.name].append(record)
    order = {problem_id: place for place, problem_id in enumerate(built_in_ids())}
    standings = []
    for problem_id in sorted(grouped, key=lambda name: (order.get(name, len(order)), name)):
        standing = Standing(problems[problem_id], problem_id in order, board.bounds.get(problem_id))
        _fill(standing, map(_row, grouped[problem_id].values()))
        standings.append(standing)
    return standings


def as_records(standings: Iterable[Standing]) -> list[dict[str, Any]]:
    """Every row as plain data, under COLUMNS."""
    return [_record(standing, row) for standing in standings for row in standing.rows]


def _record(standing: Standing, row: Row) -> dict[str, Any]:
    problem, bound = standing.problem, standing.bound
    cells = (
        *(problem.id, row.name, row.mean, row.half_width, row.status, row.verdict, row.rank),
        *(row.tied, row.gap_to_best, row.gap_to_bound),
        *((bound.value, bound.exact) if bound else (None, None)),
        *(problem.family, problem.metric, problem.sense, len(row.records) if row.trained else None),
        *(row.training("steps"), row.training("seconds")),
        *(row.uses_model if row.trained else None, row.options, standing.source(row)),
        rounded(row.score.half_width) if row.records and row.half_width is not None else None,
        *(row.seed_deviation, row.hardware),
    )
    return dict(zip(COLUMNS, cells, strict=True))


def _row(records: list[Record]) -> Row:
    results = [record.result for record in records]
    repeatable = all(result.policy.repeatable for result in results)
    row = Row(records[0].name, "verified" if repeatable else "self-reported", records=records)
    # One seed without a score leaves the row without one: the rest would flatter the method.
    if verdicts := {result.verdict for result in results} - {"ok"}:
        row.verdict = "unstable" if "unstable" in verdicts else "not converged"
        return row
    row.mean = rounded(row.score.mean)
    if len(results) > 1 or results[0].half_width is not None:
        row.half_width = rounded(math.hypot(row.score.half_width, row.seed_width))
    return row


def _fill(standing: Standing, rows: Iterable[Row]) -> None:
    def order(row: Row) -> tuple[bool, float, str]:
        return row.mean is None, standing.problem.sign * (row.mean or 0.0), row.name

    for row in sorted(rows, key=order):
        (standing.verified if row.status == "verified" else standing.apart).append(row)
    quoted = [
        Row(figure.name, "published", "ok", figure.value, figure.half_width, published=figure)
        for figure in standing.problem.published
    ]
    standing.apart += sorted(quoted, key=order)
    _rank([row for row in standing.verified if row.mean is not None])
    best, bound = standing.best, standing.bound
    for row in standing.rows:
        row.gap_to_best = standing.gap(row.mean, best.mean if best else None)
        row.gap_to_bound = standing.gap(row.mean, bound.value if bound else None)


def _rank(rows: Sequence[Row]) -> None:
    """From the best down, a row joins the rank above if it differs from none of its rows.

    Were it held only to the first, one noisy row could tie all those beneath it.
    """
    differ, first = _differing(rows), 0
    for place, row in enumerate(rows):
        if differ[place, first:place].any():
            first = place
        row.rank = first + 1
        row.near_best = first > 0 and not differ[place, 0]
        if place > first:
            rows[first].tied = row.tied = True


def _differing(rows: Sequence[Row]) -> Bools:
    """Whether a paired test at 5%, widened by the seeds' spread, tells a row from each above it."""
    means = np.array([row.score.mean for row in rows])
    own = np.array([row.score.half_width for row in rows])
    widths, seeds = np.hypot.outer(own, own), np.array([row.seed_width for row in rows])
    for count in {len(row.score.values) for row in rows} - {0}:
        places = [place for place, row in enumerate(rows) if len(row.score.values) == count]
        values = np.array([rows[place].score.values for place in places])
        for at, place in enumerate(places[1:], 1):
            widths[place, places[:at]] = half_widths((values[:at] - values[at]).T)
    widths = np.hypot(widths, np.hypot.outer(seeds, seeds))
    differ: Bools = np.abs(np.subtract.outer(means, means)) > widths + 1e-9 * np.abs(means)
    return differ


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)
