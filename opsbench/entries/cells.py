"""The cells of a run. Each is one file of a board, with the work that makes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from opsbench import catalog
from opsbench.core.errors import NoBoundError, OpsbenchError
from opsbench.core.problem import Problem
from opsbench.entries import formats
from opsbench.entries.candidate import Candidate
from opsbench.entries.formats import Result, StoredBound

# What a cell makes, in the order of writing. A worker may not share the board's disk.
Files = dict[Path, bytes]


class Cell(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def path(self) -> Path: ...

    def is_current(self) -> bool: ...

    def work(self, threads: int) -> Files: ...


@dataclass(frozen=True)
class ScoreCell:
    candidate: Candidate
    board: Path

    @property
    def label(self) -> str:
        return self.candidate.label

    @property
    def path(self) -> Path:
        return formats.result_path(self.board, self.candidate.origin.name, self.candidate.problem)

    def is_current(self) -> bool:
        """Python code never is, since it may read files that have changed."""
        origin, stored = self.candidate.origin, sound_result(self.path, self.candidate.problem)
        return origin.repeatable and stored is not None and stored.policy == origin

    def work(self, threads: int) -> Files:
        return result_files(self.path, self.candidate, self.candidate.score(threads))


@dataclass(frozen=True)
class BoundCell:
    problem: Problem
    board: Path

    @property
    def label(self) -> str:
        return f"{self.problem.name}, the bound"

    @property
    def path(self) -> Path:
        return formats.bound_path(self.board, self.problem)

    def is_current(self) -> bool:
        try:
            return formats.read(self.path, StoredBound).model_digest == self.problem.model_digest
        except OpsbenchError:
            return False

    def work(self, threads: int) -> Files:
        bound = computed_bound(self.problem, threads)
        return {self.path: formats.encode(bound)} if bound else {}


def computed_bound(problem: Problem, threads: int) -> StoredBound | None:
    """None where no bound is offered."""
    try:
        return StoredBound.of(problem, catalog.bound(problem))
    except NoBoundError:
        return None


def sound_result(path: Path, problem: Problem) -> Result | None:
    """None if it is missing, damaged or stale, or has lost its policy's file."""
    try:
        result = formats.read(path, Result)
    except OpsbenchError:
        return None
    has_file = result.policy.file is None or (path.parent / result.policy.file).is_file()
    return result if has_file and result.digest == problem.digest else None


def result_files(path: Path, candidate: Candidate, result: Result) -> Files:
    """The policy comes first, so that a kill leaves no result without it."""
    return candidate.files(path.parent) | {path: formats.encode(result)}
