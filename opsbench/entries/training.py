"""The cells of a run that train an agent and then score it, and the choice of a seed to ship."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from opsbench.agents import families_of
from opsbench.agents.recipes import settings_of
from opsbench.core.errors import DivergedError, OpsbenchError
from opsbench.core.files import write_atomically
from opsbench.core.problem import Problem
from opsbench.entries import formats
from opsbench.entries.candidate import Candidate
from opsbench.entries.cells import Files, result_files, sound_result
from opsbench.entries.formats import Origin, Result, Training
from opsbench.scoring.baselines import name_and_settings
from opsbench.scoring.shipped import policy_path

_CURVE_POINTS = 40


@dataclass(frozen=True)
class TrainingCell:
    problem: Problem
    # The agent's name, perhaps with settings: `ppo {steps: 1e6}`.
    name: str
    seed: int
    board: Path
    afresh: bool = False
    # A worker may have another working directory.
    home: Path = field(default_factory=Path.cwd)

    @property
    def agent(self) -> str:
        return name_and_settings(self.name)[0]

    @property
    def changes(self) -> dict[str, Any]:
        return name_and_settings(self.name)[1]

    @property
    def label(self) -> str:
        return f"{self.problem.name}, {self.name}, seed {self.seed}"

    @property
    def path(self) -> Path:
        path = formats.result_path(self.board, self.name, self.problem)
        return path.with_suffix(f".seed-{self.seed}.json")

    @cached_property
    def recipe(self) -> str:
        settings = settings_of(self.problem, self.agent, self.changes).model_dump(mode="json")
        text = json.dumps([self.problem.model_digest, settings], sort_keys=True)
        return formats.sha256(text.encode())[:16]

    def is_current(self) -> bool:
        stored = sound_result(self.path, self.problem)
        return stored is not None and stored.training.recipe == self.recipe

    def work(self, threads: int) -> Files:
        """Training takes one thread, so that its outcome does not depend on the workers."""
        from opsbench.agents.curves import smoothed
        from opsbench.agents.training import FILES, train

        runs = self.home / self.board / "training" / formats.slug(self.name)
        folder = runs / f"{self.path.stem}.{self.recipe}"
        for name in FILES if self.afresh else ():
            (folder / name).unlink(missing_ok=True)
        try:
            run = train(self.problem, self.agent, folder, seed=self.seed, settings=self.changes)
        except DivergedError:
            # Left out, it would let the other seeds flatter the agent.
            about = formats.provenance(self.problem, Origin(kind="code", name=self.name))
            lost = Training(seed=self.seed, recipe=self.recipe)
            result = Result(**about, training=lost, verdict="not converged")
            return {self.path: formats.encode(result)}
        candidate = Candidate.of_onnx(self.problem, self.name, run.policy.read_bytes())
        curve = [
            (steps, float(f"{y:.5g}")) for steps, y in smoothed(list(run.curve), _CURVE_POINTS)
        ]
        training = formats.training_of(run, self.seed, self.label)
        training = training.model_copy(update={"recipe": self.recipe, "curve": curve})
        result = candidate.score(threads).model_copy(update={"training": training})
        return result_files(self.path, candidate, result)


def training_cells(
    problems: Sequence[Problem],
    agents: Sequence[str],
    seeds: int,
    board: Path,
    afresh: bool = False,
) -> list[TrainingCell]:
    """An agent trains on the problems of the families that it takes."""
    if not 1 <= seeds <= formats.MAX_RUNS:
        raise OpsbenchError(f"seeds must be from 1 to {formats.MAX_RUNS}, not {seeds}")
    cells = []
    for name in dict.fromkeys(map(str.strip, agents)):
        agent = name_and_settings(name)[0]
        suited = [problem for problem in problems if problem.family in families_of(agent)]
        if not suited:
            raise OpsbenchError(
                f"{agent} takes only these families: {', '.join(families_of(agent))}"
            )
        cells += [
            TrainingCell(problem, name, seed, board, afresh)
            for problem in suited
            for seed in range(seeds)
        ]
    return cells


def ship(cells: Iterable[TrainingCell], folder: Path) -> list[Path]:
    """Copy each problem's median seed, by its score on the tuning streams."""
    groups: dict[Path, list[tuple[float, Path]]] = {}
    for cell in cells:
        result = formats.read(cell.path, Result)
        if result.policy.file is None or result.training.validation is None:
            raise OpsbenchError(f"{cell.label}: training diverged, so nothing is shipped")
        loss = cell.problem.sign * result.training.validation
        group = groups.setdefault(policy_path(folder, cell.problem, formats.slug(cell.name)), [])
        group.append((loss, cell.path.parent / result.policy.file))
    for path, group in groups.items():
        write_atomically(path, sorted(group)[len(group) // 2][1].read_bytes())
    return list(groups)
