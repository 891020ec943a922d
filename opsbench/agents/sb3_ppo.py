"""Stock PPO of Stable-Baselines3, as a newcomer would run it. Atomic actions get MaskablePPO."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

from opsbench.agents import learner
from opsbench.agents.export import onnx_bytes
from opsbench.agents.learner import Learner, Rate, Share, Width
from opsbench.core.problem import Problem
from opsbench.envs.sb3 import SB3VecEnv


class StockSettings(learner.Settings):
    """From `n_steps` on they are SB3's own, and only the first two differ from its defaults."""

    steps: learner.Size = 2**17
    # The env options to train with.
    options: dict[str, Any] = Field({})
    # Whether the exported policy draws its action, or takes the most likely.
    sampled: bool = False
    envs: Width = 16
    n_steps: Annotated[Width, Field(ge=2)] = 256
    batch_size: Annotated[Width, Field(ge=2)] = 512
    n_epochs: Width = 10
    learning_rate: Rate = 3e-4
    gamma: Share = 0.99
    gae_lambda: Share = 0.95
    clip_range: Rate = 0.2
    ent_coef: Share = 0.0


class StockPpo(Learner[Problem, StockSettings]):
    Settings = StockSettings
    uses_model = False
    kept = (
        *("agent.policy", "agent.policy.optimizer", "agent._last_obs"),
        *("agent._last_episode_starts", "engine.lanes", "engine.last", "env.returns"),
        *(f"env.{of}_rms.{part}" for of in ("obs", "ret") for part in ("mean", "var", "count")),
    )

    def __init__(
        self,
        problem: Problem,
        settings: StockSettings,
        root: np.random.SeedSequence,
        device: torch.device,
    ) -> None:
        super().__init__(problem, settings, root, device)
        lanes = SB3VecEnv(problem, settings.envs, **settings.options)
        self.engine, self.env = lanes.engine, VecNormalize(lanes, gamma=settings.gamma)
        self.env.seed(int(self.rng.integers(2**31)))
        algorithm = MaskablePPO if isinstance(lanes.action_space, spaces.Discrete) else PPO
        theirs = settings.model_dump(exclude={"steps", "options", "sampled", "envs"})
        self.agent = algorithm("MlpPolicy", self.env, device=device, **theirs)
        self.agent.set_logger(Logger(None, []))
        # A budget of no steps only resets the envs.
        self.agent.learn(0)

    def improve(self, done: float) -> float:
        totals, steps = np.zeros(2), self.settings.envs * self.settings.n_steps

        def count(*_: Any) -> bool:
            totals[:] += self.engine.last.reward.sum(), self.engine.last.weight.sum()
            return True

        with _global_seed(int(self.rng.integers(2**31))):
            self.agent.learn(steps, count, reset_num_timesteps=False)
        self.steps += steps
        score = totals[0] / totals[1] if totals[1] else np.nan
        return float(-self.problem.sign * score)

    def export(self) -> bytes:
        settings = self.settings
        return onnx_bytes(self.agent, self.problem, settings.sampled, options=settings.options)


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """SB3 shuffles its batches with NumPy's global generator."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


LEARNER = StockPpo
