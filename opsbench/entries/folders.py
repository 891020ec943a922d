"""Giving an entry its folder on a board, with nothing replaced unasked or left half done."""

import errno
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from opsbench.core.errors import OpsbenchError
from opsbench.core.files import write_all, write_atomically
from opsbench.core.problem import Problem
from opsbench.entries import formats
from opsbench.entries.candidate import Candidate
from opsbench.entries.cells import BoundCell
from opsbench.entries.formats import ENTRY_FILE, Entry
from opsbench.entries.suites import differs_from_copy, keep_copy


def folder_for(board: Path, name: str, overwrite: bool) -> Path:
    folder = board / "entries" / formats.slug(name)
    for other in board.glob("entries/*"):
        if other.name != folder.name and other.name.lower() == folder.name.lower():
            raise OpsbenchError(f'"{name}" and {other} would be one folder on macOS and Windows')
    if folder.exists() and not overwrite:
        raise _taken(folder)
    return folder


def make_way(board: Path, problem: Problem, overwrite: bool) -> None:
    """For a problem that has been edited since the board took its copy."""
    if not differs_from_copy(board, problem):
        return
    if not overwrite:
        raise OpsbenchError(
            f"{problem.id} differs from the version on this board. Give it a new id, or "
            "replace that with --overwrite, which makes the results on it stale."
        )
    if not (bound := BoundCell(problem, board)).is_current():
        bound.path.unlink(missing_ok=True)


def _taken(folder: Path) -> OpsbenchError:
    return OpsbenchError(
        f"{folder} exists. Choose another name, or replace it with --overwrite, "
        "which keeps none of its results on any problem."
    )


def publish(
    folder: Path,
    entry: Entry,
    candidates: Iterable[Candidate],
    problems: Iterable[Problem],
    overwrite: bool,
) -> None:
    """The entry appears by one rename. An old one stays on the board until the new one is there."""
    mark, content = uuid.uuid4().hex[:12], formats.encode(entry)
    if len(content) > formats.MAX_BYTES:
        raise OpsbenchError(f"the entry is larger than the limit of {formats.MAX_BYTES:,} bytes")
    draft, old = folder.with_name(f".{mark}"), folder.with_name(f"{folder.name}.replaced-{mark}")
    # Another writer may have the folder aside just now, so its presence cannot be asked later.
    superseded = False
    try:
        for candidate in candidates:
            write_all(candidate.files(draft))
        for problem in problems:
            keep_copy(draft, problem)
        write_atomically(draft / ENTRY_FILE, content)
        if overwrite:
            with suppress(FileNotFoundError):
                folder.rename(old)
        try:
            draft.rename(folder)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            superseded = True
            raise _taken(folder) from None
        superseded = True
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if superseded and old.exists():
            shutil.rmtree(old.rename(draft))
