"""A Stable-Baselines3 model as a policy, behind the normalisation that it was trained with."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from opsbench.core.arrays import Bools, Floats, Observations
from opsbench.core.errors import PolicyError
from opsbench.core.model import Model
from opsbench.core.policy import Act, Batched, Policy


class _Statistics(NamedTuple):
    """Those of a `NormalizeObservation` wrapper, under the names that `VecNormalize` uses."""

    obs_rms: Any
    epsilon: float

    def normalize_obs(self, seen: Observations) -> Any:
        return np.float32((seen - self.obs_rms.mean) / np.sqrt(self.obs_rms.var + self.epsilon))


def check_spaces(agent: Any, model: Model[Any, Any], advice: str) -> None:
    trained = agent.observation_space.shape, agent.action_space
    if trained != (needed := (model.observation_space.shape, model.action_space)):
        raise PolicyError(
            f"the {type(agent).__name__} has observation shape and actions {trained}, but "
            f"{model.problem.name} has {needed}. {advice}"
        )


def normaliser_of(agent: Any) -> Any:
    """An SB3 model's `VecNormalize`, or the `NormalizeObservation` of its first env, or None."""
    from gymnasium.wrappers import NormalizeObservation
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    outer, envs = agent.get_vec_normalize_env(), getattr(agent.get_env(), "unwrapped", None)
    reachable = isinstance(envs, DummyVecEnv) or (
        isinstance(envs, SubprocVecEnv) and not envs.closed
    )
    if not (envs and reachable and envs.env_is_wrapped(NormalizeObservation, 0)[0]):
        return outer
    if outer and outer.norm_obs:
        raise PolicyError(
            f"the {type(agent).__name__} is behind both VecNormalize and NormalizeObservation"
        )
    return _Statistics(*(envs.get_attr(name, 0)[0] for name in _Statistics._fields))


def check_raw_observations(agent: Any, model: Model[Any, Any]) -> None:
    """A saved model loses its wrappers, but keeps its space and the observations it last saw."""

    def fractional(seen: Any) -> bool:
        return seen is None or bool((seen % 1).any())

    last, raw = (getattr(agent, name, None) for name in ("_last_obs", "_last_original_obs"))
    floor = model.observation_space.low
    unbounded = np.isinf(getattr(agent.observation_space, "low", floor)) & np.isfinite(floor)
    # An on-policy model keeps a raw observation only behind VecNormalize, and the others always.
    on_policy = hasattr(agent, "rollout_buffer")
    rescaled = raw is not None and fractional(last) and (on_policy or not fractional(raw))
    if rescaled or unbounded.any() or (last is not None and (last < floor).any()):
        raise PolicyError(
            f"the {type(agent).__name__} seems to have been trained on normalised observations, "
            "but has lost its normaliser. Load it with env=VecNormalize.load(...), or score the "
            "file from opsbench.export_onnx(..., normalize=wrapper). If it needs none, pass "
            "normalize=False there."
        )


def from_sb3(agent: Any, options: dict[str, Any]) -> Policy:
    """The model's most likely action."""
    name = type(agent).__name__
    masked = "action_masks" in inspect.signature(agent.predict).parameters
    normaliser = normaliser_of(agent) if hasattr(agent, "get_vec_normalize_env") else None

    def start(model: Model[Any, Any], rng: np.random.Generator) -> Act:
        check_spaces(agent, model, "Pass any env options: opsbench.batched(model, **options).")
        if normaliser is None:
            check_raw_observations(agent, model)
        hidden = None

        def act(seen: Observations, mask: Bools, kept: Floats) -> Any:
            nonlocal hidden
            actions, hidden = agent.predict(
                normaliser.normalize_obs(seen) if normaliser else seen,
                state=hidden,
                episode_start=kept[:, 0] == 0,
                deterministic=True,
                **({"action_masks": mask} if masked else {}),
            )
            kept[:] = 1
            return actions

        return act

    # Only Stable-Baselines3's own models without an LSTM are known to keep nothing between calls.
    pure = type(agent).__module__.startswith(("stable_baselines3.", "sb3_contrib."))
    pure = pure and not hasattr(agent.policy, "lstm_actor")
    return Batched(name=name, options=options, masked=masked, memory=1, start=start, pure=pure)
