"""The loop that every agent trains in: rounds until the budget is spent, with checkpoints."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import monotonic, process_time
from typing import Any

import torch

from opsbench import __version__
from opsbench.agents import checkpoints, curves, hardware, learner_of
from opsbench.agents.learner import Learner
from opsbench.agents.recipes import settings_of
from opsbench.agents.trained import Trained
from opsbench.catalog import ProblemLike, load
from opsbench.core.errors import OpsbenchError
from opsbench.core.files import write_atomically
from opsbench.core.seeds import Purpose, seed_sequence
from opsbench.scoring.jobs import Progress, core_count
from opsbench.scoring.onnx_policy import load_onnx
from opsbench.scoring.tuning import trial_on

CHECKPOINT_SECONDS = 5.0
FILES = ("policy.onnx", "curve.csv", "curve.png", "run.json", "checkpoint.pt")


@dataclass
class _Log:
    """What a run has done, over all its sittings."""

    rounds: int = 0
    processor_seconds: float = 0.0
    clock_seconds: float = 0.0
    curve: list[tuple[float, float]] = field(default_factory=list)
    hardware: list[str] = field(default_factory=list)


def train(
    problem: ProblemLike,
    agent: str,
    out: str | os.PathLike[str],
    *,
    seed: int = 0,
    steps: int | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    jobs: int = 1,
    progress: Progress = lambda label, share: None,
) -> Trained:
    """Train an agent in the folder `out`, or go on from the checkpoint that is there.

    steps, minutes: the budget. With both, training ends with the first to run out. With neither,
        the agent's settings give the steps.
    settings: changes to the agent's settings for this problem.
    jobs: the number of threads. Another number rounds differently, and so gives another run.
    progress: called after each round, with a label and the share of the budget that is spent.
    """
    if minutes is not None and not 0 < minutes < math.inf:
        raise OpsbenchError(f"minutes must be a number above 0, not {minutes}")
    jobs = core_count(jobs)
    given = dict(settings or {}) | ({} if steps is None else {"steps": steps})
    folder = Path(out)
    with hardware.own_torch(jobs):
        learner = start(problem, agent, seed=seed, settings=given, device=device)
        run = _Run(learner, agent, seed, folder)
        most_steps = learner.settings.steps if minutes is None or "steps" in given else math.inf
        machine = hardware.described(learner.device, jobs)
        run.spend(most_steps, 60 * (minutes or math.inf), machine, progress)
        if not learner.has_updated:
            raise OpsbenchError(
                f"{agent} made no update in {learner.steps:,} steps, for it first only gathers "
                "samples. Give a larger budget, and the run goes on."
            )
        progress("exporting", 1.0)
        write_atomically(folder / "policy.onnx", learner.export())
    loaded, log = learner.problem, run.log
    write_atomically(folder / "curve.csv", curves.as_csv(log.curve))
    write_atomically(folder / "curve.png", curves.as_png(loaded, log.curve))
    progress("validating", 1.0)
    loss = trial_on(loaded, jobs)(load_onnx(folder / "policy.onnx"))
    facts: dict[str, Any] = {
        "seed": seed,
        "steps": int(learner.steps),
        "seconds": round(log.processor_seconds, 1),
        "hardware": "; ".join(log.hardware or [machine]),
        "uses_model": learner.uses_model,
        "validation": loaded.sign * loss,
    }
    about = {"format": 1, "opsbench": __version__, "problem": loaded.id, "agent": agent, **facts}
    about["minutes"] = minutes
    unused = {"steps"} if most_steps == math.inf else None
    about["settings"] = learner.settings.model_dump(mode="json", exclude=unused)
    write_atomically(folder / "run.json", f"{json.dumps(about, indent=2)}\n".encode())
    return Trained(folder / "policy.onnx", curve=log.curve, **facts)


def start(
    problem: ProblemLike,
    agent: str,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> Learner[Any, Any]:
    """An agent before its first round. This seeds torch's generator."""
    loaded, root = load(problem), seed_sequence(Purpose.TRAINING, seed)
    chosen = settings_of(loaded, agent, settings)
    _seed_torch(seed, 0)
    return learner_of(loaded, agent)(loaded, chosen, root, hardware.working_device(device))


def _seed_torch(seed: int, rounds: int) -> None:
    """Each round is seeded afresh, so a checkpoint needs no device's random state."""
    stream = seed_sequence(Purpose.TRAINING, seed).spawn(1)[0]
    torch.manual_seed(int(stream.generate_state(1)[0]) + rounds)


class _Run:
    def __init__(self, learner: Learner[Any, Any], agent: str, seed: int, folder: Path) -> None:
        self.learner, self.seed, self.path = learner, seed, folder / "checkpoint.pt"
        # A run may be given more steps, but nothing else about it may change.
        settings = learner.settings.model_dump(mode="json", exclude={"steps"})
        self.identity = {"problem": learner.problem.model_digest, "agent": agent, "seed": seed}
        self.identity |= {f"setting {key}": value for key, value in settings.items()}
        self.log = _Log()
        if self.path.exists():
            self._resume(checkpoints.read(self.path))
        elif taken := [name for name in FILES if (folder / name).exists()]:
            raise OpsbenchError(f"{folder} already has a {taken[0]}. Name another folder.")
        folder.mkdir(parents=True, exist_ok=True)

    def _resume(self, saved: dict[str, Any]) -> None:
        for key, value in self.identity.items():
            if saved["identity"].get(key) != value:
                raise OpsbenchError(
                    f"{self.path} is of a run with another {key}. Name another folder."
                )
        checkpoints.restore(self.learner, saved)
        self.log = _Log(**saved["log"])

    def spend(self, steps: float, seconds: float, machine: str, progress: Progress) -> None:
        learner, log, saved_at = self.learner, self.log, monotonic()

        def spent() -> float:
            return max(learner.steps / steps, log.clock_seconds / seconds)

        while spent() < 1:
            log.rounds += 1
            _seed_torch(self.seed, log.rounds)
            clock, processor = monotonic(), process_time()
            with hardware.compiling() as compiler:
                score = float(learner.improve(spent()))
            log.clock_seconds += monotonic() - clock
            log.processor_seconds += process_time() - processor - compiler.seconds
            log.hardware = list(dict.fromkeys([*log.hardware, machine]))
            if math.isfinite(score):
                log.curve.append((int(learner.steps), score))
            if spent() >= 1 or monotonic() - saved_at >= CHECKPOINT_SECONDS:
                checkpoints.save(
                    self.path, learner, {"identity": self.identity, "log": asdict(log)}
                )
                saved_at = monotonic()
            progress(f"{learner.steps:,} steps, score {score:.5g}", min(spent(), 1))
