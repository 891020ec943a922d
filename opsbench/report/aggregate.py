"""One figure for each entry on each suite.

On a problem an entry earns 1 / (1 + gap), where the gap is its shortfall from the best verified
score as a share of that score's size. For a cost this is best / cost. Any verified score earns
more than 0, and anything else earns 0, so skipping a problem or failing on it never helps.
The aggregate is the mean over all of the suite's problems.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from opsbench import catalog
from opsbench.core.arrays import Floats
from opsbench.entries.suites import suites_of
from opsbench.report.standings import Row, Standing

RESAMPLES = 1000


@dataclass(frozen=True)
class Aggregate:
    name: str
    value: float
    low: float
    high: float
    # The number of the suite's problems on which it has a verified score.
    scored: int


@dataclass(frozen=True)
class Suite:
    name: str
    size: int
    standings: Sequence[Standing]
    aggregates: Sequence[Aggregate]


def suites_from(standings: Sequence[Standing]) -> list[Suite]:
    """Every suite with a result. A user's problem cannot join a suite of built-in ones."""
    sizes: Counter[str] = Counter()
    for problem_id in catalog.built_in_ids():
        sizes.update(dict.fromkeys(suites_of(catalog.load(problem_id)), 1))
    closed = set(sizes)
    members: dict[str, list[Standing]] = defaultdict(list)
    for standing in standings:
        problem = standing.problem
        for name in dict.fromkeys(suites_of(problem) if standing.built_in else problem.suites):
            if standing.built_in or name not in closed:
                members[name].append(standing)
    earned = {standing.problem.id: _earnings(standing) for standing in standings}
    suites = []
    for name, within in members.items():
        size = sizes[name] or len(within)
        parts = [earned[standing.problem.id] for standing in within]
        suites.append(Suite(name, size, within, _aggregates(parts, size)))
    return sorted(suites, key=lambda suite: suite.name == "all")


def _aggregates(parts: Sequence[dict[str, Floats]], size: int) -> list[Aggregate]:
    by_name = defaultdict(list)
    for part in parts:
        for name, earnings in part.items():
            by_name[name].append(earnings)
    aggregates = []
    for name, rows in by_name.items():
        total = np.sum(rows, axis=0) / size
        low, high = np.quantile(total[1:], [0.025, 0.975]).tolist()
        value, scored = float(total[0]), sum(bool(earnings[0]) for earnings in rows)
        # Among near-ties a resample's best is flattered, which pulls the whole interval down.
        aggregates.append(Aggregate(name, value, min(low, value), max(high, value), scored))
    return sorted(aggregates, key=lambda aggregate: (-round(aggregate.value, 9), aggregate.name))


def _earnings(standing: Standing) -> dict[str, Floats]:
    """What each verified row earns: first as it stands, and then in every resample."""
    earnings = {row.name: np.zeros(1 + RESAMPLES) for row in standing.verified}
    if not (ranked := [row for row in standing.verified if row.rank]):
        return earnings
    problem = standing.problem
    weights: dict[int, Floats] = {}
    losses = problem.sign * np.array([_resampled(row, problem.id, weights) for row in ranked])
    # Each resample has its own best, or the row that happened to win would seem certain to.
    best, worst = losses.min(axis=0), losses.max(axis=0)
    scale = np.abs(np.select([best != 0, worst != 0], [best, worst], 1.0))
    shares = 1 / (1 + (losses - best) / scale)
    return earnings | {row.name: share for row, share in zip(ranked, shares, strict=True)}


def _resampled(row: Row, problem_id: str, shared: dict[int, Floats]) -> Floats:
    """A problem's rows share their resamples of the replications, as they share the streams."""
    seeds: list[Floats] = []
    for result in (record.result for record in row.records):
        if (count := len(result.values)) not in shared:
            shared[count] = _weights(count, problem_id)
        seeds.append(shared[count] @ np.array(result.values))
    if len(seeds) == 1:
        return seeds[0]
    mixed: Floats = (_weights(len(seeds), problem_id + row.name) * np.transpose(seeds)).sum(axis=1)
    return mixed


def _weights(count: int, label: str) -> Floats:
    # NumPy promises the same stream in every release only for RandomState.
    generator = np.random.RandomState(zlib.crc32(label.encode()))
    picks = generator.randint(count, size=(RESAMPLES, count), dtype=np.int64)
    cells = (picks + count * np.arange(RESAMPLES)[:, None]).ravel()
    counts = np.bincount(cells, minlength=RESAMPLES * count).reshape(RESAMPLES, count)
    return np.vstack([np.ones(count), counts]).astype(np.float64) / count
