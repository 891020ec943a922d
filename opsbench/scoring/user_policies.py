"""Users' functions and models as policies.

A function takes observations first. It is also given whichever of `mask`, `memory` and `rng` it
names among its parameters. Further keywords of the wrappers are env options.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from opsbench.core.arrays import Bools, Floats, Observations
from opsbench.core.errors import PolicyError
from opsbench.core.model import Model
from opsbench.core.policy import Act, Batched, Compiled, Policy
from opsbench.scoring import numba_policy
from opsbench.scoring.sb3_policy import from_sb3


def batched(function: Any, *, memory: int = 0, pure: bool = False, **options: Any) -> Policy:
    """A function from observations `[n, d]` to `n` actions, or a Stable-Baselines3 model.

    `memory` is the width of an array `[n, memory]` that the function may change in place.
    `pure` promises that an observation always gets the same action, so answers may be reused.
    """
    if is_torch_module(function):
        raise PolicyError(
            f"the {_name(function)} is a torch module. Score the file that "
            'opsbench.export_onnx(module, problem, "agent.onnx") writes, '
            "or a function from arrays to actions that calls it."
        )
    if hasattr(function, "predict") and hasattr(function, "observation_space"):
        return from_sb3(function, options)
    return _from_function(function, memory, pure, options, lambda call: call)


def is_torch_module(value: Any) -> bool:
    """Found without importing torch."""
    return any(base.__module__.startswith("torch.nn") for base in type(value).__mro__)


def per_observation(
    function: Callable[..., Any], *, memory: int = 0, pure: bool = False, **options: Any
) -> Policy:
    """A function from one observation to one action. The keywords are those of `batched`."""

    def each(call: Act) -> Act:
        return lambda seen, masks, memories: list(map(call, seen, masks, memories))

    return _from_function(function, memory, pure, options, each)


def compiled(function: Callable[..., None], *, memory: int = 0, **options: Any) -> Policy:
    """A function that Numba can compile, which runs inside the evaluator's own loop.

    It is `function(observation, action)`, and writes into the flat array `action`, which starts
    as zeros. It may go on to take `mask`, `memory` and `stream`, in that order.
    """
    plain = getattr(function, "py_func", function)
    names, order = list(inspect.signature(plain).parameters), ("mask", "memory", "stream")
    count = len(names)
    misplaced = any(name in order and order.index(name) + 2 != at for at, name in enumerate(names))
    if misplaced or not (4 if memory else 2) <= count <= 5:
        raise PolicyError(
            f"the compiled policy {_name(plain)} must take (observation, action), and then mask, "
            "memory and stream in that order, up to the last that it uses"
        )
    try:
        entry = numba_policy.Entry(plain, count)
    except ValueError as error:
        raise PolicyError(f"Numba cannot compile the policy {_name(plain)}: {error}") from None
    except TypeError:
        raise PolicyError(
            f"the policy {_name(plain)} must write into `action`, and return nothing"
        ) from None
    return Compiled(
        name=_name(plain),
        options=options,
        masked=count > 2,
        memory=memory,
        decide=numba_policy.decide,
        parameters=entry,
        checked=True,
    )


def _from_function(
    function: Any, memory: int, pure: bool, options: dict[str, Any], spread: Callable[[Act], Act]
) -> Policy:
    if not callable(function):
        raise PolicyError(
            f"{function!r:.60} is not a policy. Give a baseline's name, an .onnx file, "
            "a Stable-Baselines3 model or a function."
        )
    try:
        wanted = inspect.signature(function).parameters.keys() & {"mask", "memory", "rng"}
    except ValueError:
        wanted = set()
    if "memory" in wanted and not memory:
        raise PolicyError(
            f"the policy {_name(function)} takes memory. Say how much: "
            "opsbench.batched(function, memory=1)."
        )
    if pure and wanted - {"mask"}:
        raise PolicyError(f"the policy {_name(function)} takes memory or rng, so it is not pure")

    def start(model: Model[Any, Any], rng: np.random.Generator) -> Act:
        def call(seen: Observations, mask: Bools, kept: Floats) -> Any:
            offered = {"mask": mask, "memory": kept, "rng": rng}
            return function(seen, **{key: offered[key] for key in wanted})

        return spread(call if wanted else lambda seen, mask, kept: function(seen))

    return Batched(
        name=_name(function),
        options=options,
        masked="mask" in wanted,
        memory=memory,
        start=start,
        pure=pure,
    )


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
