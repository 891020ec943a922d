"""Whatever a user passes as a policy, in the form that the evaluator takes."""

import functools
import os
import runpy
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from opsbench.core.errors import PolicyError
from opsbench.core.policy import Policy
from opsbench.core.problem import Problem
from opsbench.scoring.baselines import NAMED, named_baseline, stored_baseline
from opsbench.scoring.shipped import shipped_policy
from opsbench.scoring.user_policies import batched


def resolve(problem: Problem, policy: Any, jobs: int = 1) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        return batched(policy)
    text = os.fspath(policy)
    if trained := shipped_policy(problem, text.strip()):
        return replace(resolve(problem, trained), name=text.strip())
    if text.lower().endswith(".onnx"):
        from opsbench.scoring.onnx_policy import load_onnx

        return load_onnx(Path(text))
    if text.lower().endswith(".json"):
        return stored_baseline(problem, Path(text))
    if NAMED.fullmatch(text):
        return named_baseline(problem, text, jobs)
    return resolve(problem, imported(text), jobs)


class _Siblings:
    """The modules beside a policy's file. Another policy's folder may have the same names."""

    def __init__(self) -> None:
        self.folder = ""
        self.names: set[str] = set()

    def move_to(self, folder: Path) -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] in self.names]:
            del sys.modules[name]
        if self.folder in sys.path:
            sys.path.remove(self.folder)
        self.folder = str(folder)
        self.names = {each.name for each in iter_modules([self.folder])} - sys.modules.keys()
        sys.path.insert(0, self.folder)


_SIBLINGS = _Siblings()


def imported(text: str) -> Any:
    """The object that `module:object` or `file.py:object` names."""
    source, _, name = text.rpartition(":")
    if not source:
        raise PolicyError(
            f'"{text}" is not a policy. Give a baseline\'s name, with any settings as in '
            '"priority {order: [b, a]}", an .onnx file, module:object or file.py:object.'
        )
    is_file = source.endswith(".py")
    # The user's own modules are found as they would be by `python file.py` or `python -m`.
    if is_file:
        _SIBLINGS.move_to(Path(source).parent.resolve())
    elif str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        names = runpy.run_path(source) if is_file else vars(import_module(source))
        first, *attributes = name.split(".")
        if first not in names:
            raise AttributeError(f'{source} defines no "{first}"')
        return functools.reduce(getattr, attributes, names[first])
    except Exception as error:
        raise PolicyError(f"cannot load {text}: {type(error).__name__}: {error}") from error
