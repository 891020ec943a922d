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


def _envs_of(agent: Any) -> Any:
    """The innermost `VecEnv` of a model, if it has one that still answers."""
    envs = getattr(agent.get_env(), "unwrapped", None) if hasattr(agent, "get_env") else None
    return None if getattr(envs, "closed", False) else envs


def options_of(agent: Any) -> dict[str, Any]:
    """The env options that a model was trained with, as far as its env tells."""
    envs = _envs_of(agent)
    return envs.get_attr("chosen_options", 0)[0] if envs and envs.has_attr("chosen_options") else {}


def takes_masks(agent: Any) -> bool:
    return "action_masks" in inspect.signature(agent.predict).parameters


def normaliser_of(agent: Any) -> Any:
    """A model's `VecNormalize`, or the `NormalizeObservation` of its first env, or None."""
    from gymnasium import ActionWrapper, ObservationWrapper
    from gymnasium.wrappers import NormalizeObservation, TransformObservation

    name, outer, envs = type(agent).__name__, agent.get_vec_normalize_env(), _envs_of(agent)

    def behind(wrapper: type) -> bool:
        return bool(envs and envs.env_is_wrapped(wrapper, 0)[0])

    inner = behind(NormalizeObservation)
    if behind(ActionWrapper) or behind(TransformObservation if inner else ObservationWrapper):
        raise PolicyError(
            f"the {name} is behind a wrapper that changes observations or actions. Score a "
            "function, or export a torch module, that makes the same changes."
        )
    if not (outer and outer.norm_obs):
        statistics = (envs.get_attr(field, 0)[0] for field in _Statistics._fields)
        return _Statistics(*statistics) if inner else outer
    if inner:
        raise PolicyError(f"the {name} is behind both VecNormalize and NormalizeObservation")
    if agent.num_timesteps and outer.obs_rms.count < 1:
        raise PolicyError(
            f"the {name} is behind a VecNormalize that has seen nothing. "
            "Give it the one that it was trained with: VecNormalize.load(...)."
        )
    return outer


def check_raw_observations(agent: Any, model: Model[Any, Any]) -> None:
    """A saved model loses its wrappers, but keeps its space and the observations it last saw."""
    name, floor = type(agent).__name__, model.observation_space.low
    last, raw = (getattr(agent, key, None) for key in ("_last_obs", "_last_original_obs"))
    # An on-policy model keeps a raw observation only behind VecNormalize, and the others always.
    if raw is None:
        rescaled = False
    elif hasattr(agent, "rollout_buffer"):
        rescaled = last is None or _fractional(last).any()
    elif last is not None:
        rescaled = (_fractional(last) & ~_fractional(raw)).any()
    else:
        raise PolicyError(
            f"the {name} no longer shows whether it was trained on normalised observations. "
            "Load it with its VecNormalize, with no env, or with force_reset=False."
        )
    unbounded = np.isinf(getattr(agent.observation_space, "low", floor)) & np.isfinite(floor)
    if rescaled or unbounded.any() or (last is not None and (last < floor).any()):
        raise PolicyError(
            f"the {name} seems to have been trained on normalised observations, "
            "but has lost its normaliser. Load it with env=VecNormalize.load(...), or score the "
            "file from opsbench.export_onnx(..., normalize=wrapper). If it needs none, pass "
            "normalize=False there."
        )


def _fractional(seen: Observations) -> Any:
    """For each entry of an observation, whether any env's is not a whole number."""
    return (seen % 1).any(axis=0)


def from_sb3(agent: Any, options: dict[str, Any]) -> Policy:
    """The model's most likely action."""
    name, masked, options = type(agent).__name__, takes_masks(agent), options_of(agent) | options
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
