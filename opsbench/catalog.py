"""Finding problems by id or path, and registering them with Gymnasium."""

import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from opsbench.core.document import Document, read_document
from opsbench.core.errors import ProblemError, no_such
from opsbench.core.files import shipped
from opsbench.core.model import Bound
from opsbench.core.problem import Problem
from opsbench.families import FAMILIES

ProblemLike = str | os.PathLike[str] | Problem

EPISODE_STEPS = 10_000
MAX_EXTENDS = 16
# Workers inherit the environment, and so learn of the files that their parent registered.
_REGISTERED = "OPSBENCH_PROBLEMS"
# These speak of one problem, and would be wrong for a variant of it.
_NOT_INHERITED = ("id", "description", "suites", "published", "protocol")

_BUILT_IN = {f"opsbench/{path.stem}": path for path in shipped("problems").glob("*/*.yaml")}


def list_problems() -> list[str]:
    """The ids of the built-in problems by family, then those of the registered ones."""
    return built_in_ids() + list(_registered())


def built_in_ids() -> list[str]:
    folders = list(FAMILIES)

    def position(problem_id: str) -> tuple[int, list[str]]:
        words = problem_id.split("-")[:-1]
        padded = [word.zfill(9) if word.isdigit() else word for word in words]
        return folders.index(_BUILT_IN[problem_id].parent.name), padded

    return sorted(_BUILT_IN, key=position)


def load(problem: ProblemLike) -> Problem:
    """The validated problem with this id, or in this YAML file."""
    if isinstance(problem, Problem):
        return problem
    path = locate(problem)
    return _load_built_in(path) if path in _BUILT_IN.values() else _load(path)


def is_built_in(problem: Problem) -> bool:
    """Whether it has the id and the model of a problem that ships with the package."""
    return problem.id in _BUILT_IN and load(problem.id).model_digest == problem.model_digest


def bound(problem: ProblemLike) -> Bound:
    """A score that no policy can beat. `.exact` says whether it is the optimum."""
    loaded = load(problem)
    return FAMILIES[loaded.family].bound(loaded)


def register(path: str | os.PathLike[str]) -> str:
    """Make a problem file known to `gym.make`, here and in workers started later."""
    file = Path(path).resolve()
    problem_id = _load(Path(path)).id
    # A fork server keeps the environment that it began with, and would go on using the old file.
    if _registered().get(problem_id, file) != file and "multiprocessing.forkserver" in sys.modules:
        raise ProblemError(
            f"{path}: id: workers already know {problem_id} as {_registered()[problem_id]}. "
            "Give this file an id of its own."
        )
    if problem_id in gym.registry and problem_id not in _BUILT_IN | _registered():
        raise ProblemError(f"{path}: id: Gymnasium already has an env named {problem_id}")
    if problem_id not in _BUILT_IN:
        os.environ[_REGISTERED] = json.dumps(_registered() | {problem_id: file}, default=str)
        _register(problem_id, str(file))
    return problem_id


def register_known() -> None:
    for problem_id in _BUILT_IN:
        _register(problem_id, problem_id)
    for problem_id, path in _registered().items():
        _register(problem_id, str(path))


def locate(problem: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """The file of the problem with this id, or this path taken from `folder`."""
    name, known = os.fspath(problem), _BUILT_IN | _registered()
    if path := known.get(name) or known.get(f"opsbench/{name}"):
        return path
    if name.lower().endswith((".yaml", ".yml")) or os.path.isfile(folder / name):  # noqa: PTH113
        return folder / name
    names = [problem_id.removeprefix("opsbench/") for problem_id in known]
    raise ProblemError(no_such("problem", name.removeprefix("opsbench/"), names))


def _registered() -> dict[str, Path]:
    return {key: Path(path) for key, path in json.loads(os.getenv(_REGISTERED, "{}")).items()}


def _load(path: Path) -> Problem:
    document = _read(path)
    family = document.data.get("family")
    if not isinstance(family, str):
        raise document.error((), f'the key "family" must be one of {", ".join(FAMILIES)}')
    if family not in FAMILIES:
        raise document.error(("family",), no_such("family", family, FAMILIES))
    problem = document.validate(FAMILIES[family].spec)
    if (
        problem.episodic
        and (protocol := problem.protocol)
        and (protocol.length % 1 or protocol.warmup)
    ):
        raise document.error(
            ("protocol",), "this problem ends, so length counts whole episodes, with no warmup"
        )
    original = _BUILT_IN.get(f"opsbench/{problem.name}")
    if original and path != original and problem.digest != _load_built_in(original).digest:
        raise document.error(
            ("id",), f"{problem.id} is built in, and this file differs. Give it an id of its own."
        )
    return problem


_load_built_in = functools.cache(_load)


def _read(path: Path, chain: tuple[Path, ...] = ()) -> Document:
    document = read_document(path)
    if not isinstance(document.data, dict):
        raise document.error((), "expected keys such as id and family")
    if (parent := document.data.pop("extends", None)) is None:
        return document
    chain = (*chain, path.resolve())
    try:
        parent_path = locate(str(parent).replace("\\", "/"), path.parent)
    except ProblemError as error:
        raise document.error(("extends",), str(error)) from None
    if not parent_path.is_file():
        raise document.error(("extends",), f"there is no file {parent_path}")
    if parent_path.resolve() in chain:
        raise document.error(("extends",), f"{parent} leads back to this file")
    if len(chain) >= MAX_EXTENDS:
        message = f"the chain is longer than the limit of {MAX_EXTENDS} files"
        raise document.error(("extends",), message)
    base = _read(parent_path, chain)
    for key in _NOT_INHERITED:
        base.data.pop(key, None)
    family = FAMILIES.get(str(base.data.get("family")))
    return document.over(base, family.spec.replaced_whole if family else ())


class _LazySpec(EnvSpec):
    """Only a continuing problem has a time limit, and its file is not read until that is asked."""

    @property
    def max_episode_steps(self) -> int | None:
        if "_limit" not in vars(self):
            self._limit = None if load(self.id).episodic else EPISODE_STEPS
        return self._limit

    @max_episode_steps.setter
    def max_episode_steps(self, steps: Any) -> None:
        self._limit = steps


def _register(problem_id: str, problem: str) -> None:
    spec = _LazySpec(
        problem_id,
        entry_point="opsbench.envs.single:ProblemEnv",
        vector_entry_point="opsbench.envs.vector:ProblemVectorEnv",
        kwargs={"problem": problem},
        order_enforce=False,
        disable_env_checker=True,
    )
    del spec._limit
    gym.registry[problem_id] = spec
