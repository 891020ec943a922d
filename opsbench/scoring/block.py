"""Some lanes under one policy, which one thread runs."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from opsbench.core.arrays import Bools, Floats, Ints, Observations, Streams
from opsbench.core.errors import OpsbenchError, PolicyError
from opsbench.core.lanes import Lanes
from opsbench.core.model import Model
from opsbench.core.policy import Batched, Compiled, Policy
from opsbench.scoring.driver import CONTROLS, FINISHED, INVALID, NEEDS_ROOM, Ledger, driver
from opsbench.scoring.recall import blank_table, remember

# The longest that a compiled call should run, so that Ctrl-C is prompt.
_SLICE_SECONDS = 0.05
# Fixed, so that what a policy in Python is asked does not depend on the machine's speed.
_MOST_RECALLED = 1024
# A table of actions is dropped if it gives a lane fewer steps than this for each question.
_LEAST_WORTH = 1.25


class Block:
    def __init__(
        self,
        model: Model[Any, Any],
        policy: Policy,
        keys: Streams,
        starts: Ints | None = None,
        *,
        controls: bool = False,
        tallies: bool = False,
    ) -> None:
        lanes = Lanes(model, len(keys), memory=policy.memory, controls=controls, tallies=tallies)
        lanes.ports.key[:, 0] = keys
        if starts is not None:
            lanes.set_states(model.with_starts(lanes.states, starts))
        self.lanes, self.policy = lanes, policy
        self.clock, self.steps = np.zeros(lanes.count), np.zeros(lanes.count, np.int64)
        self._shape = (lanes.count, *(model.action_space.shape or ()))
        if isinstance(policy, Compiled):
            self._driver = driver(
                model.kernels, policy.decide, policy.masked, policy.checked, policy.constant
            )
            self._settings, self._most_steps = policy.parameters, 1
        elif isinstance(policy, Batched):
            self._driver = driver(model.kernels, remember, policy.masked, True)
            self._settings = blank_table(lanes.ports, policy.pure and not policy.masked)
            self._most_steps = _MOST_RECALLED
            self._act = policy.start(model, np.random.default_rng(keys))
        lanes.refresh(restart=True)

    def ask(self, stepping: Callable[[], Any] = lambda: True) -> None:
        """Take every lane's action from a policy in Python. `stepping` marks lanes that use it."""
        ports = self.lanes.ports
        # The policy gets copies, which it may keep or change.
        mask, memory = ports.mask.copy() if self.policy.masked else ports.mask, ports.memory.copy()
        self.lanes.put_actions(self._act(ports.observation.copy(), mask, memory), self._shape)
        if memory.size:
            # A lane that waits for the others takes no step, so it remembers none.
            np.copyto(ports.memory, memory, where=stepping())

    def fault(self) -> PolicyError:
        return PolicyError(f"the policy {self.policy.name} returned {self.lanes.action_fault()}")

    def run(
        self,
        ends: Floats,
        totals: Floats,
        ending: Observations,
        active: Bools,
        stop: threading.Event,
        report: Callable[[], None],
    ) -> None:
        lanes, policy = self.lanes, self.policy
        batch, running = np.where(active, 0, len(ends)), np.zeros((lanes.count, CONTROLS))
        ledger = Ledger(self.clock, self.steps, batch, running, totals, ending)
        in_python = isinstance(policy, Batched)
        arguments = ledger, ends, lanes.choices, lanes.model.problem.episodic
        advance, status = lanes.bind(self._driver, self._settings, *arguments), None
        calls, steps, reported = 0, self.steps.sum(), time.monotonic()

        def stepping() -> Any:
            return (batch < len(ends))[:, None]

        while status != FINISHED and not stop.is_set():
            began, calls = time.monotonic(), calls + 1
            try:
                if in_python:
                    self.ask(stepping)
                status = advance(self._most_steps)
            except OpsbenchError:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise PolicyError(f"the policy {policy.name} raised {cause}") from error
            if status == INVALID:
                raise self.fault()
            if status == NEEDS_ROOM:
                lanes.enlarge()
                advance = lanes.bind(self._driver, self._settings, *arguments)
            if not in_python:
                quick, most = time.monotonic() - began < _SLICE_SECONDS, self._most_steps
                self._most_steps = min(4 * most, 2**20) if quick else most // 2 + 1
            if began - reported > 4 * _SLICE_SECONDS:
                reported = began
                report()
        questions = calls * active.sum()
        if in_python and questions > max(
            len(self._settings), (self.steps.sum() - steps) / _LEAST_WORTH
        ):
            self._settings = blank_table(lanes.ports, False)
        report()
