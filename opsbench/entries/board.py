"""Reading a board, with every check that needs no simulation. Nothing in it is imported or run."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from opsbench import catalog
from opsbench.agents import AGENTS
from opsbench.core.errors import OpsbenchError
from opsbench.core.files import read_limited, shipped
from opsbench.core.model import Bound
from opsbench.core.policy import MAX_POLICY_BYTES
from opsbench.core.problem import Problem
from opsbench.entries import formats
from opsbench.entries.candidate import Candidate, baseline_origin
from opsbench.entries.formats import ENTRY_FILE, Entry, Result, StoredBound
from opsbench.families import FAMILIES
from opsbench.scoring.score import contradicts


@dataclass(frozen=True)
class Record:
    """A result, and where it was found."""

    result: Result
    problem: Problem
    file: Path
    entry: Entry | None = None

    @property
    def name(self) -> str:
        return self.entry.name if self.entry else self.result.policy.name

    @property
    def place(self) -> str:
        if self.entry is None:
            return str(self.file)
        return f"{self.file}: {self.problem.name}, training seed {self.result.training.seed}"

    def candidate(self) -> Candidate:
        """The policy that was scored. It is an error if that has changed since."""
        origin = self.result.policy
        if origin.kind == "baseline" and origin != baseline_origin(self.problem, origin.name):
            raise OpsbenchError(f"stale: {origin.name} has been tuned again since. Score it again.")
        if origin.file is None:
            return Candidate(self.problem, origin)
        path = self.file.parent / origin.file
        if not path.resolve().is_relative_to(self.file.parent.resolve()):
            raise OpsbenchError(f"{path} is a link to a file outside the entry")
        content = read_limited(path, MAX_POLICY_BYTES)
        if formats.sha256(content) != origin.digest:
            raise OpsbenchError(f"{path} is not the file that was scored: its SHA-256 differs")
        return Candidate(self.problem, origin.model_copy(update={"name": str(path)}), content)


@dataclass
class Board:
    """Sound results, and a line for each file or result that is not."""

    records: list[Record] = field(default_factory=list)
    bounds: dict[str, Bound] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def read_board(paths: Sequence[Path], with_shipped: bool = False) -> Board:
    """Each path is a board's folder, an entry's folder or a result file.

    A result or an entry stands in for a shipped one of the same file name, with all its seeds.
    """
    files = {file: None for path in paths for file in _files(path)}
    if with_shipped and (folder := shipped("leaderboard")).is_dir():
        taken = set(map(_row_of, files))
        files |= {file: None for file in _listed(folder) if _row_of(file) not in taken}
    reader = _Reader()
    for file in files:
        with reader.noting():
            reader.add(file)
    # One seed's damage takes the whole row, so that it cannot raise a mean.
    board = reader.board
    read = {record.file for record in board.records}
    lost = {(file.parent, _row_of(file)) for file in files.keys() - read}
    board.records = [
        each for each in board.records if (each.file.parent, _row_of(each.file)) not in lost
    ]
    return board


def with_all_seeds(files: Sequence[Path]) -> list[Path]:
    """These result files, and those of their rows' other training seeds."""
    rows, folders = set(map(_row_of, files)), {file.parent for file in files}
    return sorted(file for each in folders for file in each.glob("*.json") if _row_of(file) in rows)


def stored_bound(board: Path, problem: Problem) -> Bound | None:
    """The shipped bound comes first, so that a board cannot loosen it."""
    paths = (formats.bound_path(folder, problem) for folder in (shipped("leaderboard"), board))
    stored = {path: formats.read(path, StoredBound) for path in paths if path.exists()}
    current = [each.bound for each in stored.values() if each.model_digest == problem.model_digest]
    if stored and not current:
        raise OpsbenchError(f"{list(stored)[-1]}: stale: the model has changed. Run it again.")
    return current[0] if current else None


def contradiction(result: Result, problem: Problem, bound: Bound | None) -> str | None:
    if result.mean is None or bound is None:
        return None
    if not contradicts(result.mean, result.half_width or 0, bound, problem.sense):
        return None
    return f"the score {result.mean:.6g} contradicts the proven bound, {bound.value:.6g}"


def check_entry_name(name: str) -> None:
    """Aggregates go by name, so an entry would be credited with a namesake's scores."""
    name = " ".join(name.split())
    if any(name in family.baselines for family in FAMILIES.values()):
        raise OpsbenchError(f'"{name}" is the name of a baseline. Give the entry another.')
    if name in AGENTS:
        raise OpsbenchError(f'"{name}" is the name of a reference agent. Give the entry another.')


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if (path / ENTRY_FILE).exists():
        return [path / ENTRY_FILE]
    if not path.is_dir():
        raise OpsbenchError(f"there is no folder {path}")
    parts = ("results", "entries", "results.csv")
    if any(path.iterdir()) and not any((path / part).exists() for part in parts):
        raise OpsbenchError(f"{path} holds no {ENTRY_FILE}, and no folder results or entries")
    return _listed(path)


def _listed(board: Path) -> list[Path]:
    """Names that begin with a dot are writes under way."""
    entries = [path / ENTRY_FILE for path in board.glob("entries/[!.]*") if path.is_dir()]
    return sorted(board.glob("results/[!.]*/[!.]*.json")) + sorted(entries)


def _are_seeds_of_one_agent(a: Record, b: Record) -> bool:
    first, second = a.result.training, b.result.training
    same_settings = bool(first.recipe) and first.recipe == second.recipe
    return same_settings and first.seed != second.seed and a.file.parent == b.file.parent


def _row_of(file: Path) -> tuple[str, ...]:
    """The last three parts of a result's path, without any training seed."""
    *folders, name = file.absolute().parts[-3:]
    return *folders, re.sub(r"\.seed-\d+(?=\.json$)", "", name)


class _Reader:
    def __init__(self) -> None:
        self.board, self.built_in = Board(), set(catalog.built_in_ids())
        self.problems: dict[str, Problem] = {}
        # A digest takes a pass over the whole model, so each is kept.
        self.digests: dict[str, str] = {}
        self.rows: dict[tuple[str, str], list[Record]] = {}

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except OpsbenchError as error:
            self.board.faults.append(str(error))

    def add(self, file: Path) -> None:
        """All of an entry or none of it, so that damage to a poor seed cannot raise a mean."""
        entry = formats.read(file, Entry) if file.name == ENTRY_FILE else None
        if entry and not entry.results:
            raise OpsbenchError(f"{file}: results: there are none")
        records = []
        for result in entry.results if entry else [formats.read(file, Result)]:
            record = Record(result, self.problem(result.problem, file), file, entry)
            try:
                self.check(record)
            except OpsbenchError as error:
                raise OpsbenchError(f"{record.place}: {error}") from None
            records.append(record)
        for record in records:
            self.rows.setdefault((record.problem.id, record.name), []).append(record)
        self.board.records += records

    def problem(self, problem_id: str, file: Path) -> Problem:
        """The built-in problem, or else the board's copy, or else the entry's."""
        if problem_id in self.problems:
            return self.problems[problem_id]
        board = file.absolute().parent.parent.parent
        copies = (formats.copy_path(folder, problem_id) for folder in (board, file.parent))
        source = (
            problem_id if problem_id in self.built_in else next(filter(Path.is_file, copies), "")
        )
        if not source or (problem := catalog.load(source)).id != problem_id:
            raise OpsbenchError(f"{file}: {problem_id} is not built in, and has no copy here")
        self.problems[problem_id], self.digests[problem_id] = problem, problem.digest
        with self.noting():
            if bound := stored_bound(board, problem):
                self.board.bounds[problem_id] = bound
        return problem

    def check(self, record: Record) -> None:
        result, problem = record.result, record.problem
        if result.digest != (digest := self.digests[problem.id]):
            raise OpsbenchError(
                f"stale: scored on a version of {problem.name} with digest {result.digest}, "
                f"which is now {digest}. Score it again."
            )
        protocol = problem.protocol
        sampled = result.values and not result.deterministic
        if result.protocol != protocol or (
            protocol and sampled and len(result.values) != protocol.replications
        ):
            raise OpsbenchError(f"not scored under the protocol of {problem.name}")
        for other in self.rows.get((problem.id, record.name), ()):
            if not _are_seeds_of_one_agent(record, other):
                raise OpsbenchError(f'"{record.name}" already has a row from {other.file}')
        if record.entry:
            check_entry_name(record.name)
        record.candidate()
        if message := contradiction(result, problem, self.board.bounds.get(problem.id)):
            raise OpsbenchError(message)
