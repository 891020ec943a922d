"""A torch module or a Stable-Baselines3 model as an ONNX policy."""

import copy
import json
import logging
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from opsbench.catalog import ProblemLike, load
from opsbench.core.errors import PolicyError
from opsbench.core.files import write_atomically
from opsbench.core.model import Model
from opsbench.families import FAMILIES
from opsbench.scoring import sb3_policy
from opsbench.scoring.onnx_policy import OPTIONS_KEY, parse_onnx


def export_onnx(
    agent: Any,
    problem: ProblemLike,
    path: str | os.PathLike[str],
    *,
    sampled: bool = False,
    masked: bool | None = None,
    normalize: Any = None,
    **options: Any,
) -> Path:
    """Save an agent as a file that `evaluate` and `submit` take, and that needs no torch.

    agent: a Stable-Baselines3 model, or a torch module from a batch of observations to actions,
        or to a logit for each discrete choice, or to the mean and deviation of a Box action.
        A module with a `noise_width` takes that many uniform draws too, and gives actions.
    sampled: draw from the policy's distribution, in place of taking its most likely action.
    masked: never choose what the action mask rules out. By default, only for MaskablePPO.
    normalize: the `VecNormalize` or `NormalizeObservation` wrapper that it was trained behind.
        An SB3 model that still has its env needs none. False says that there was none.
    options: the env options that it was trained with, unless it is an SB3 model with its env.
    """
    content = onnx_bytes(agent, problem, sampled, masked, normalize, options)
    write_atomically(Path(path), content)
    return Path(path)


def onnx_bytes(
    agent: Any,
    problem: ProblemLike,
    sampled: bool = False,
    masked: bool | None = None,
    normalize: Any = None,
    options: dict[str, Any] | None = None,
) -> bytes:
    loaded, name = load(problem), type(agent).__name__
    model = FAMILIES[loaded.family].model(loaded, sb3_policy.options_of(agent) | (options or {}))
    network = agent
    if hasattr(agent, "get_vec_normalize_env"):
        network = _Sb3Head(agent, model)
        if normalize is None and (normalize := sb3_policy.normaliser_of(agent)) is None:
            sb3_policy.check_raw_observations(agent, model)
        if masked is None:
            masked = sb3_policy.takes_masks(agent)
    elif not isinstance(agent, nn.Module):
        raise PolicyError(f"a {name} is neither a torch module nor a Stable-Baselines3 model")
    actor = _Actor(copy.deepcopy(network).cpu(), model, normalize).eval()
    choices, entries = int(model.choices.sum()), int(np.prod(model.action_space.shape or ()))
    example = {"observation": torch.ones(3, model.observation_space.shape[0])}
    if masked and choices:
        example["mask"] = torch.ones(3, choices, dtype=torch.bool)
    if sampled or actor.own_noise:
        example["noise"] = torch.full((3, actor.own_noise or choices or 2 * entries), 0.5)
    try:
        actor(**example)
        proto = _traced(actor, example)
    except Exception as error:
        # The exporter's own error gives only advice, and is raised from the one with the cause.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise PolicyError(f"cannot export the {name} for {loaded.name}: {cause}") from error
    # The exporter notes the path and source line of every operation.
    graph = proto.graph
    for part in (proto, graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    proto.metadata_props.add(key=OPTIONS_KEY, value=json.dumps(model.chosen_options))
    content: bytes = proto.SerializeToString()
    parse_onnx(content, f"the exported {name}")
    return content


def _traced(actor: nn.Module, example: dict[str, Tensor]) -> Any:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                actor,
                kwargs=example,
                input_names=list(example),
                output_names=["action"],
                dynamic_shapes={name: {0: "lanes"} for name in example},
                dynamo=True,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    return program.model_proto


class _Actor(nn.Module):
    """Observations to actions: normalise, run the network, and choose."""

    def __init__(self, network: nn.Module, model: Model[Any, Any], normalize: Any) -> None:
        super().__init__()
        self.network, self.choices = network, model.choices.tolist()
        self.normalized = _normalizer(normalize)
        self.own_noise: int = getattr(network, "noise_width", 0)

    def forward(
        self, observation: Tensor, mask: Tensor | None = None, noise: Tensor | None = None
    ) -> Tensor:
        if self.own_noise:
            drawn: Tensor = self.network(self.normalized(observation), noise)
            return drawn
        output = self.network(self.normalized(observation))
        if self.choices:
            return self._discrete(output, mask, noise)
        action, deviation = output if isinstance(output, tuple) else (output, None)
        if noise is not None:
            if deviation is None:
                raise ValueError("it gives no deviation, so it cannot be sampled")
            radius, angle = noise.chunk(2, dim=1)
            # Box and Muller's transform.
            normal = (-2 * (1 - radius).log()).sqrt() * (2 * np.pi * angle).cos()
            action = action + deviation * normal
        finish: Callable[[Tensor], Tensor] = getattr(self.network, "into_box", lambda same: same)
        return finish(action)

    def _discrete(self, logits: Tensor, mask: Tensor | None, noise: Tensor | None) -> Tensor:
        flat = logits.reshape(logits.shape[0], -1)
        if not flat.is_floating_point() and mask is None and noise is None:
            return logits
        if not flat.is_floating_point() or flat.shape[1] != sum(self.choices):
            raise ValueError(
                f"it puts out {flat.shape[1]} of {flat.dtype} for an observation. Expected "
                f"{sum(self.choices)} logits or, with no mask or sampling, integer actions."
            )
        if noise is not None:
            # The largest of the logits plus Gumbel noise is a draw from their softmax.
            flat = flat - (-noise.clamp(min=1e-12).log()).log()
        if mask is not None:
            flat = torch.where(mask, flat, -torch.inf)
        if len(set(self.choices)) == 1:
            return flat.reshape(-1, len(self.choices), self.choices[0]).argmax(dim=2)
        return torch.stack([part.argmax(dim=1) for part in flat.split(self.choices, dim=1)], dim=1)


def _normalizer(wrapper: Any) -> Callable[[Tensor], Tensor]:
    if not wrapper or not getattr(wrapper, "norm_obs", True):
        return lambda observation: observation
    if not hasattr(wrapper, "obs_rms"):
        raise PolicyError("normalize must be a VecNormalize or a NormalizeObservation wrapper")
    mean = torch.tensor(wrapper.obs_rms.mean, dtype=torch.float32)
    scale = torch.tensor((wrapper.obs_rms.var + wrapper.epsilon) ** -0.5, dtype=torch.float32)
    limit = float(getattr(wrapper, "clip_obs", np.inf))
    return lambda observation: ((observation - mean) * scale).clamp(-limit, limit)


class _Sb3Head(nn.Module):
    """An SB3 policy as a network of the kind that `export_onnx` describes."""

    def __init__(self, agent: Any, model: Model[Any, Any]) -> None:
        super().__init__()
        name, policy = type(agent).__name__, agent.policy
        sb3_policy.check_spaces(agent, model, "Pass the env options that it was trained with.")
        if hasattr(policy, "lstm_actor") or agent.use_sde:
            raise PolicyError(f"the {name} is recurrent or uses gSDE, and cannot be exported")
        self.space, self.squashed = agent.action_space, policy.squash_output
        self.log_std = getattr(policy, "log_std", None)
        self.body: Any
        if hasattr(policy, "mlp_extractor"):
            layers = policy.pi_features_extractor, policy.mlp_extractor.policy_net
            self.body = nn.Sequential(*layers, policy.action_net)
        elif hasattr(policy, "q_net"):
            self.body = nn.Sequential(policy.q_net.features_extractor, policy.q_net.q_net)
        elif hasattr(getattr(policy, "actor", None), "mu"):
            self.body = policy.actor
        else:
            raise PolicyError(f"the {name} has a kind of policy that cannot be exported")
        self.gaussian_actor = hasattr(self.body, "get_action_dist_params")

    def forward(self, observation: Tensor) -> Any:
        if self.gaussian_actor:
            mean, log_std, _ = self.body.get_action_dist_params(observation)
            return mean, log_std.exp()
        output = self.body(observation)
        return output if self.log_std is None else (output, self.log_std.exp())

    def into_box(self, action: Tensor) -> Tensor:
        """As `predict` does, so that the file acts as the model does, ties included."""
        assert isinstance(self.space, spaces.Box)
        low, high = torch.tensor(self.space.low), torch.tensor(self.space.high)
        if not self.squashed:
            return action.clamp(low, high)
        unit = action.tanh() if self.gaussian_actor else action
        return low + 0.5 * (unit + 1) * (high - low)
