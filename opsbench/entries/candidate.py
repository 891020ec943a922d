"""A policy on one problem, in a form that can travel to a worker and be kept with its result."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opsbench.core.files import read_limited, shipped, write_all
from opsbench.core.policy import MAX_POLICY_BYTES, Policy
from opsbench.core.problem import Problem
from opsbench.entries.formats import Origin, Result, sha256
from opsbench.scoring.baselines import (
    NAMED,
    find_baseline,
    name_and_settings,
    named_baseline,
    stored_baseline,
)
from opsbench.scoring.evaluation import evaluate
from opsbench.scoring.policies import resolve
from opsbench.scoring.shipped import shipped_policy
from opsbench.scoring.tuning import read_settings, settings_path


@dataclass(frozen=True)
class Candidate:
    problem: Problem
    origin: Origin
    # The policy's file, if it has one.
    content: bytes = b""
    # A policy that is the user's own code, or the text that says where to import it from.
    code: Any = None

    @classmethod
    def of(cls, problem: Problem, policy: Any) -> Self:
        """From anything that `evaluate` takes. `{problem}` in a path stands for its name."""
        if not isinstance(policy, str | os.PathLike):
            name = getattr(policy, "name", getattr(policy, "__name__", type(policy).__name__))
            return cls(problem, Origin(kind="code", name=str(name)), code=policy)
        text = os.fspath(policy)
        if trained := shipped_policy(problem, text.strip()):
            # The agent's own name is that of its row over all training seeds.
            text = f"{text.strip()}, median seed"
        elif named := NAMED.fullmatch(text):
            return cls(problem, baseline_origin(problem, " ".join(filter(None, named.groups()))))
        path = trained or Path(text.replace("{problem}", problem.name))
        if (suffix := path.suffix.lower()) not in (".onnx", ".json"):
            code = text.replace("{problem}", problem.name)
            return cls(problem, Origin(kind="code", name=text), code=code)
        content = read_limited(path, MAX_POLICY_BYTES)
        origin = Origin(
            kind="onnx" if suffix == ".onnx" else "tuned", name=text, digest=sha256(content)
        )
        return cls(problem, origin, content)

    @classmethod
    def of_onnx(cls, problem: Problem, name: str, content: bytes) -> Self:
        return cls(problem, Origin(kind="onnx", name=name, digest=sha256(content)), content)

    @property
    def label(self) -> str:
        name = self.problem.name
        return f"{name}, {self.origin.name.replace('{problem}', name)}"

    def files(self, folder: Path) -> dict[Path, bytes]:
        """What must lie beside its result, for that to be simulated again."""
        return {folder / self.origin.file: self.content} if self.origin.file else {}

    def score(self, threads: int, seed: int | None = None) -> Result:
        """Under the problem's protocol: on the official streams, or on those of `seed`."""
        origin = self.origin
        if origin.kind == "baseline":
            # A worker on another machine reads its own installation's settings.
            origin = baseline_origin(self.problem, origin.name)
        score = evaluate(self.problem, self._policy(threads), seed=seed, jobs=threads)
        return Result.from_score(self.problem, origin, score)

    def _policy(self, threads: int) -> Policy:
        if self.origin.kind == "baseline":
            return named_baseline(self.problem, self.origin.name, threads)
        if self.origin.file is None:
            return resolve(self.problem, self.code, threads)
        if self.origin.kind == "onnx":
            from opsbench.scoring.onnx_policy import parse_onnx

            return parse_onnx(self.content, self.origin.name)
        with tempfile.TemporaryDirectory() as folder:
            write_all(self.files(Path(folder)))
            return stored_baseline(self.problem, folder / self.origin.file)


def baseline_origin(problem: Problem, text: str) -> Origin:
    """A baseline as it is now. The digest covers the shipped settings that it would run with."""
    name = name_and_settings(text)[0]
    find_baseline(problem, name)
    path, digest = settings_path(shipped("baselines"), problem, name), ""
    if "{" not in text and path.is_file():
        stored = read_settings(path)
        if stored.model_digest == problem.model_digest:
            digest = sha256(json.dumps(stored.settings, sort_keys=True).encode())
    return Origin(kind="baseline", name=text, digest=digest)
