"""`evaluate` and `compare`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opsbench.catalog import ProblemLike, load
from opsbench.core.errors import OpsbenchError, PolicyError
from opsbench.core.problem import Problem
from opsbench.core.seeds import Purpose, seed_sequence
from opsbench.families import FAMILIES
from opsbench.scoring import measurement
from opsbench.scoring.estimate import half_width
from opsbench.scoring.jobs import Progress, core_count
from opsbench.scoring.measurement import Stretch
from opsbench.scoring.policies import resolve
from opsbench.scoring.score import Comparison, Score, paired
from opsbench.scoring.simulation import Simulation
from opsbench.scoring.stability import drain, keeps_growing

DEFAULT_PRECISION = 0.01
# The default cap on steps is this, over ten plus the length of an observation.
_MOST_WORK = 3e10


def evaluate(
    problem: ProblemLike,
    policy: Any,
    *,
    precision: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    max_steps: int | None = None,
    diagnostics: bool = False,
    progress: Progress | None = None,
) -> Score:
    """Score a policy.

    precision: run until the half-width is within this share of the mean, or `max_steps` are spent.
        Without it the problem's protocol applies, or 0.01 if it has none.
    seed: picks streams apart from the official ones, which a protocol with no seed uses.
    jobs: the number of threads, by default one a core. The score does not depend on it.
    diagnostics: also fill `score.diagnostics` with the family's tables.
    progress: called with the name of a phase and the share of it that is done.
    """
    request = _Request(load(problem), precision, seed, jobs, max_steps, diagnostics, progress)
    return request.score([policy])[0]


def compare(
    problem: ProblemLike,
    a: Any,
    b: Any,
    *,
    precision: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    max_steps: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Policy a's score minus policy b's, on the same streams.

    `precision` is a share of the larger score. The other keywords are those of `evaluate`.
    """
    request = _Request(load(problem), precision, seed, jobs, max_steps, False, progress)
    return paired(*request.score([a, b]))


@dataclass
class _Request:
    problem: Problem
    precision: float | None
    seed: int | None
    jobs: int | None
    max_steps: int | None
    diagnostics: bool
    progress: Progress | None

    def __post_init__(self) -> None:
        if self.precision is not None and not 0 < self.precision < 1:
            raise OpsbenchError(f"precision is a share between 0 and 1, not {self.precision}")
        if self.max_steps is not None and not self.max_steps >= 1:
            raise OpsbenchError(f"max_steps must be 1 or more, not {self.max_steps}")
        self.threads = core_count(self.jobs)
        self.protocol = self.problem.protocol if self.precision is None else None
        self.official = self.protocol is not None and self.seed is None
        purpose = Purpose.OFFICIAL if self.official else Purpose.EVALUATION
        self.root = seed_sequence(purpose, self.seed or 0)
        self.backlog_root = self.root.spawn(1)[0]

    def score(self, policies: Sequence[Any]) -> list[Score]:
        entrants = [_Entrant(self, policy) for policy in policies]
        waiting = [entrant for entrant in entrants if entrant.needs_sampling]
        runs = [entrant.sample() for entrant in waiting]
        stretches = []
        if self.protocol:
            stretches = [measurement.by_protocol(run, self.protocol, self.progress) for run in runs]
        elif runs:
            size = runs[0].model.observation_space.shape[0]
            most_steps = self.max_steps or _MOST_WORK / (10 + size)
            precision = self.precision or DEFAULT_PRECISION
            stretches = measurement.to_precision(runs, precision, most_steps, self.progress)
        for entrant, stretch in zip(waiting, stretches, strict=True):
            entrant.stretch = stretch
        return [entrant.score() for entrant in entrants]


class _Entrant:
    """One policy on its way to a score."""

    def __init__(self, request: _Request, policy: Any) -> None:
        problem = request.problem
        self.request, self.policy = request, resolve(problem, policy, request.threads)
        try:
            self.model = FAMILIES[problem.family].model(problem, self.policy.options)
        except OpsbenchError as error:
            raise PolicyError(f"the policy {self.policy.name} does not suit {error}") from None
        self.runs: list[Simulation] = []
        self.stretch: Stretch | None = None
        self.drainage = drain(
            self.model,
            self.policy,
            request.backlog_root,
            request.threads,
            request.max_steps or math.inf,
            request.progress,
        )
        self.finding = self.drainage.finding if self.drainage else "drained"
        if self.model.deterministic and not problem.episodic:
            self.stretch = measurement.over_cycles(self._start(2), request.protocol)
        self.needs_sampling = self.stretch is None and self.finding == "drained"

    def _start(self, replications: int) -> Simulation:
        request = self.request
        run = Simulation(
            self.model,
            self.policy,
            request.root,
            replications,
            jobs=request.threads,
            controls=True,
            tallies=request.diagnostics,
        )
        self.runs.append(run)
        return run

    def sample(self) -> Simulation:
        protocol = self.request.protocol
        return self._start(protocol.replications if protocol else self.model.replications)

    def score(self) -> Score:
        request, model, stretch, drainage = self.request, self.model, self.stretch, self.drainage
        if stretch and drainage and not stretch.settled and keeps_growing(self.runs[-1], drainage):
            self.finding = "unstable"
        unstable = Score(
            problem=request.problem.id,
            policy=self.policy.name,
            verdict="unstable",
            mean=math.nan,
            half_width=math.nan,
            stable=False,
            steps=sum(run.steps for run in self.runs) + (drainage.steps if drainage else 0),
            official=request.official,
            seed=request.seed,
            options=model.chosen_options,
        )
        if self.finding == "unstable":
            return unstable
        measured = replace(unstable, verdict="not converged", stable=self.finding == "drained")
        if stretch is None:
            return measured
        measured = replace(measured, warmup=stretch.warmup, length=stretch.length)
        if not stretch.settled or np.isnan(stretch.values).any():
            return measured
        values = -request.problem.sign * stretch.values + 0.0
        elapsed = stretch.length * self.runs[-1].replications
        return replace(
            measured,
            verdict="ok",
            mean=float(values.mean()),
            half_width=half_width(values),
            deterministic=stretch.cycle is not None,
            variance_reduction=float(stretch.plain_values.var() / values.var())
            if half_width(values)
            else 1.0,
            values=tuple(values.tolist()),
            diagnostics=model.diagnose(stretch.tallies, elapsed) if request.diagnostics else {},
        )
