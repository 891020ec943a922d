"""Stepping lanes with a caller's actions: what the single, vector and SB3 envs share."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from opsbench.catalog import ProblemLike, load
from opsbench.core.arrays import Bools, Floats, Ints, Observations
from opsbench.core.errors import OpsbenchError, PolicyError, no_such
from opsbench.core.jit import kernel, lane_of
from opsbench.core.lanes import Lanes, Ports, episode_kernels, in_space
from opsbench.core.model import CROWDED, ENDED, Kernels
from opsbench.core.seeds import Purpose, lane_keys, seed_sequence
from opsbench.families import FAMILIES

# What a lane does when its episode is over.
WAIT, RESTART_NEXT_STEP, RESTART_SAME_STEP = range(3)
_INVALID, _OVER = 4, 8


class Results(NamedTuple):
    """The last step of each lane."""

    reward: Floats
    dt: Floats
    weight: Floats
    terminated: Bools
    truncated: Bools
    episode_steps: Ints
    final_observation: Observations


@functools.cache
def _stepper(kernels: Kernels, masked: bool) -> Callable[..., int]:
    restart, show = episode_kernels(kernels, masked)
    step, observe = kernels.step, kernels.observe

    @kernel
    def step_lanes(
        parameters: Any,
        states: Any,
        ports: Ports,
        last: Results,
        choices: Ints,
        limit: int,
        mode: int,
    ) -> int:
        for lane in range(len(last.reward)):
            if not in_space(ports.action[lane], choices):
                return _INVALID
            if mode == WAIT and last.terminated[lane]:
                return _OVER
        raised = 0
        for lane in range(len(last.reward)):
            state, port = lane_of(states, lane), lane_of(ports, lane)
            reward, dt, weight, flags = 0.0, 0.0, 0.0, 0
            restarting = mode == RESTART_NEXT_STEP and (
                last.terminated[lane] or last.truncated[lane]
            )
            if not restarting:
                reward, dt, weight, flags = step(parameters, state, port.action)
            last.episode_steps[lane] += 1
            last.reward[lane], last.dt[lane], last.weight[lane] = reward, dt, weight
            last.terminated[lane] = flags & ENDED
            last.truncated[lane] = not restarting and last.episode_steps[lane] == limit
            raised |= flags
            if mode == RESTART_SAME_STEP and (last.terminated[lane] or last.truncated[lane]):
                observe(parameters, state, last.final_observation[lane])
                restarting = True
            if restarting:
                restart(parameters, state, port)
                last.episode_steps[lane] = 0
            show(parameters, state, port)
        return raised

    return step_lanes


class Engine:
    def __init__(
        self,
        problem: ProblemLike,
        options: Mapping[str, Any],
        count: int,
        mode: int,
        limit: int | None = None,
    ) -> None:
        if count < 1:
            raise OpsbenchError(f"num_envs must be 1 or more, not {count}")
        loaded = load(problem)
        self.model = FAMILIES[loaded.family].model(loaded, options)
        self.lanes = Lanes(self.model, count)
        self.mode, self.limit, self.started = mode, limit or -1, False
        self._own_start = False
        # An atomic action is of little use without its mask, so each step computes it.
        self.masked = self.model.action_space.shape == ()
        self.last = Results(
            np.zeros(count),
            np.zeros(count),
            np.zeros(count),
            np.zeros(count, np.bool_),
            np.zeros(count, np.bool_),
            np.zeros(count, np.int64),
            np.zeros_like(self.lanes.ports.observation),
        )
        self._step: Callable[[int], int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step": None}

    def reset(self, seed: Any, options: Mapping[str, Any] | None = None) -> None:
        """`seed` is None, one number for all lanes, or a list with one for each."""
        lanes, options = self.lanes, dict(options or {})
        which = np.array(options.pop("reset_mask", np.ones(lanes.count)), np.bool_)
        start = options.pop("start", None)
        if options:
            raise OpsbenchError(no_such("reset option", next(iter(options)), ["start"]))
        if not which.all():
            self._require_reset()
        seeds = list(seed) if isinstance(seed, list | tuple) else None
        if seeds is not None and len(seeds) != lanes.count:
            raise OpsbenchError(f"expected {lanes.count} seeds, but got {len(seeds)}")
        if seeds is not None:
            for lane in np.flatnonzero(which):
                if seeds[lane] is not None or not self.started:
                    lanes.ports.key[lane] = lane_keys(seed_sequence(Purpose.ENV, seeds[lane]), 1)
        elif seed is not None or not self.started:
            keys = lane_keys(seed_sequence(Purpose.ENV, seed), lanes.count)
            lanes.ports.key[which, 0] = keys[which]
        if start is not None or self._own_start:
            self._set_start(which, start)
        lanes.refresh(which)
        for array in (self.last.terminated, self.last.truncated, self.last.episode_steps):
            array[which] = 0
        self.started = True

    def _set_start(self, which: Bools, start: Any) -> None:
        """Give these lanes a start, or else the file's. It holds until their next `reset`."""
        fresh = Lanes(self.model, self.lanes.count).states
        if start is not None:
            fresh = self.model.with_starts(fresh, np.asarray(start))
        for name, rows in fresh._asdict().items():
            while getattr(self.lanes.states, name).size < rows.size:
                self.lanes.enlarge()
            getattr(self.lanes.states, name)[which, *map(slice, rows.shape[1:])] = rows[which]
        self._step, self._own_start = None, True

    def step(self, actions: ArrayLike, shape: tuple[int, ...]) -> None:
        """`shape` is the shape in which the caller must give the actions."""
        self.lanes.put_actions(actions, shape)
        flags = (self._step or self._bind())(self.mode)
        if flags & CROWDED:
            self.lanes.enlarge()
            self._step = None
        elif flags == _INVALID:
            raise PolicyError(f"the env was given {self.lanes.action_fault()}")
        elif flags == _OVER:
            raise ResetNeeded("The episode has ended. Call reset() before step().")

    def _bind(self) -> Callable[[int], int]:
        self._require_reset()
        driver = _stepper(self.model.kernels, self.masked)
        self._step = self.lanes.bind(driver, self.last, self.lanes.choices, self.limit)
        return self._step

    def _require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("Call reset() first.")

    def masks(self) -> Bools:
        if not len(self.lanes.choices):
            raise OpsbenchError("a continuous action has no mask")
        if not self.masked:
            self._require_reset()
            self.lanes.refresh()
        return self.lanes.ports.mask.copy()

    def get_state(self) -> dict[str, Any]:
        self._require_reset()
        saved = {"states": self.lanes.states, "key": self.lanes.ports.key, "last": self.last}
        return copy.deepcopy(saved) | {"of": self._identity()}

    def set_state(self, saved: Mapping[str, Any]) -> None:
        if saved["of"] != self._identity():
            raise OpsbenchError("this state is of another problem, options or number of envs")
        self.lanes.set_states(copy.deepcopy(saved["states"]))
        self.lanes.ports.key[:] = saved["key"]
        self.last, self._step, self.started = copy.deepcopy(saved["last"]), None, True
        self._own_start = True
        self.lanes.refresh()

    def _identity(self) -> tuple[Any, ...]:
        return self.model.problem.model_digest, dict(self.model.options), self.lanes.count

    def render(self, lane: int, mode: str) -> Any:
        from opsbench.envs import render

        self._require_reset()
        snapshot = self.model.snapshot(lane_of(self.lanes.states, lane))
        return render.as_text(snapshot) if mode == "ansi" else render.as_pixels(snapshot)


class OnEngine:
    """What every env offers beyond its library's interface."""

    engine: Engine

    @property
    def problem(self) -> Any:
        """The validated problem file, with every parameter of the model."""
        return self.engine.model.problem

    @property
    def chosen_options(self) -> dict[str, Any]:
        return self.engine.model.chosen_options

    def get_state(self) -> dict[str, Any]:
        """A copy of the whole state, random streams included."""
        return self.engine.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.engine.set_state(state)


RENDER_MODES = ["ansi", "rgb_array"]


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise OpsbenchError(no_such("render mode", mode, RENDER_MODES))
    return mode
