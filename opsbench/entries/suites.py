"""Choosing problems by id, file or suite, and keeping a copy of those that are not built in."""

import json
from collections.abc import Iterable
from pathlib import Path

from opsbench import catalog
from opsbench.catalog import ProblemLike, built_in_ids
from opsbench.core.errors import ProblemError, no_such
from opsbench.core.files import write_atomically
from opsbench.core.problem import Problem
from opsbench.entries.formats import copy_path
from opsbench.families import FAMILIES


def suites_of(problem: Problem) -> list[str]:
    return ["all", problem.family, *problem.suites]


def select(names: Iterable[ProblemLike]) -> list[Problem]:
    """The problems with these ids, in these files, or in these suites. Each comes once."""
    chosen: dict[str, Problem] = {}
    for problem in (problem for name in names for problem in _named(name)):
        if chosen.setdefault(problem.id, problem).digest != problem.digest:
            raise ProblemError(f"two different problems have the id {problem.id}")
    return list(chosen.values())


def _named(name: ProblemLike) -> list[Problem]:
    if not isinstance(name, str):
        return [catalog.load(name)]
    ids = built_in_ids()
    if name in FAMILIES:
        return [catalog.load(item) for item in ids if catalog.locate(item).parent.name == name]
    try:
        path = catalog.locate(name)
    except ProblemError:
        problems = list(map(catalog.load, ids))
        if members := [problem for problem in problems if name in suites_of(problem)]:
            return members
        known = {word for problem in problems for word in (problem.name, *suites_of(problem))}
        raise ProblemError(no_such("problem or suite", name, sorted(known))) from None
    return [catalog.load(path)]


def differs_from_copy(folder: Path, problem: Problem) -> bool:
    path = copy_path(folder, problem.id)
    return path.exists() and catalog.load(path).digest != problem.digest


def keep_copy(folder: Path, problem: Problem) -> None:
    """Save a user's problem in one file, with what it extends and its data files worked in."""
    if problem.id in built_in_ids():
        return
    path = copy_path(folder, problem.id)
    data = problem.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    write_atomically(path, json.dumps(data, ensure_ascii=False).encode() + b"\n")
    if catalog.load(path).digest != problem.digest:
        raise ProblemError(f"{path}: this copy of {problem.id} does not load as the same problem")
