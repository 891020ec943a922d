"""A policy in an ONNX file, which may come from a stranger.

Every input has a row for each lane. The first takes the observations, as float32. These may follow:

    mask     bool, the action mask
    noise    float32 of any fixed width, uniform on [0, 1) and drawn from the policy's stream
    memory   float32 of any fixed width: zeros when an episode starts, and then the second output

The first output gives the actions. The metadata may hold env options, as JSON.
"""

import functools
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import OrtValue

from opsbench.core.arrays import Bools, Floats, Observations
from opsbench.core.errors import OpsbenchError, PolicyError
from opsbench.core.files import read_limited
from opsbench.core.model import Model
from opsbench.core.policy import MAX_POLICY_BYTES, Act, Batched, Policy
from opsbench.scoring import onnx_session

OPTIONS_KEY = "opsbench.options"
MAX_SECONDS = 30.0
MAX_WIDTH = 100_000

_EXTRAS = ("mask", "noise", "memory")
_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_LOOPS = ("Loop", "Scan", "SequenceMap")
_DRAWS = ("Random", "Multinomial", "Bernoulli")


def load_onnx(path: Path) -> Policy:
    try:
        content = read_limited(path, MAX_POLICY_BYTES)
    except OpsbenchError as error:
        raise PolicyError(str(error)) from None
    return parse_onnx(content, str(path))


def parse_onnx(content: bytes, source: str) -> Policy:
    """`source` names the file in errors."""
    try:
        proto = onnx.load_model_from_string(content)
        metadata = {item.key: item.value for item in proto.metadata_props}
        options = dict(json.loads(metadata.get(OPTIONS_KEY, "{}")))
    except Exception as error:
        raise PolicyError(f"{source}: not an ONNX policy: {error}") from None
    if fault := next(filter(None, map(_fault, _parts(proto))), None):
        raise PolicyError(f"{source}: {fault}")
    declared = _inputs(proto.graph, source)
    outputs = [port.name for port in proto.graph.output][: 1 + ("memory" in declared)]
    if len(outputs) < 1 + ("memory" in declared):
        raise PolicyError(f"{source}: it must put out actions, and then its memory if it has any")

    def start(model: Model[Any, Any], rng: np.random.Generator) -> Act:
        widths = _widths(declared, model, source)
        session = _tried_session(content, json.dumps(widths), source)
        _check_actions(session.run(outputs, onnx_session.blank_inputs(widths))[0], model, source)
        return _Actor(session, widths, outputs, rng, source)

    return Batched(
        name=Path(source).name,
        options=options,
        masked="mask" in declared,
        memory=declared.get("memory", 0),
        start=start,
        thread_safe=True,
        pure=len(declared) == 1,
    )


def _parts(message: Any) -> Iterator[Any]:
    """A protobuf message and all those inside it, wherever ONNX lets a tensor or a node be."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(item)


def _fault(part: Any) -> str | None:
    if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
        return "it points at outside files. Save its weights inside it (external_data=False)."
    if isinstance(part, onnx.SparseTensorProto | onnx.FunctionProto):
        return "it has sparse tensors or local functions, which can expand without limit"
    if not isinstance(part, onnx.NodeProto):
        return None
    if part.domain not in _DOMAINS:
        return f"it uses {part.op_type!r:.40}, which is not a standard operator"
    if part.op_type in _LOOPS:
        return f"it has a {part.op_type}, and so might never finish. Unroll it."
    if part.op_type.startswith(_DRAWS):
        return f'it draws with {part.op_type}, which does not repeat. Take an input named "noise".'
    return None


def _inputs(graph: Any, source: str) -> dict[str, int]:
    """The width of each input, or 0 where the file leaves it open."""
    weights = {tensor.name for tensor in graph.initializer}
    ports = [port for port in graph.input if port.name not in weights]
    names = [port.name for port in ports]
    if not names or names[0] in _EXTRAS or not set(names[1:]) <= set(_EXTRAS):
        raise PolicyError(
            f"{source}: its inputs are {names!r:.200}. The first must take the observations, "
            f"and any others be named from: {', '.join(_EXTRAS)}."
        )
    widths = {}
    for port in ports:
        tensor, place = port.type.tensor_type, f"{source}: the input {port.name!r:.40}"
        kind = "bool" if port.name == "mask" else "float"
        if tensor.elem_type != onnx.TensorProto.DataType.Value(kind.upper()):
            raise PolicyError(f"{place} must be of type {kind.replace('float', 'float32')}")
        if len(tensor.shape.dim) != 2 or tensor.shape.dim[0].dim_value:
            raise PolicyError(f"{place} must have two axes, the first of dynamic length")
        widths[port.name] = tensor.shape.dim[1].dim_value
        if port.name in ("noise", "memory") and not 0 < widths[port.name] <= MAX_WIDTH:
            raise PolicyError(f"{place} must have a fixed width of at most {MAX_WIDTH:,}")
    return widths


def _widths(declared: dict[str, int], model: Model[Any, Any], source: str) -> dict[str, int]:
    needed = {next(iter(declared)): int(model.observation_space.shape[0])}
    if "mask" in declared:
        needed["mask"] = int(model.choices.sum())
    for name, width in needed.items():
        if declared[name] not in (0, width):
            raise PolicyError(
                f"{source}: the input {name!r:.40} has width {declared[name]}, "
                f"but {model.problem.name} gives it {width}"
            )
    return declared | needed


@functools.lru_cache(maxsize=4)
def _tried_session(content: bytes, widths: str, source: str) -> Any:
    command = [sys.executable, "-P", onnx_session.__file__, widths]
    try:
        trial = subprocess.run(command, input=content, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise _too_slow(source) from None
    if trial.returncode:
        cause = trial.stdout.decode(errors="replace").strip() or f"exit code {trial.returncode}"
        memory = f"{onnx_session.MAX_MEMORY / 2**30:g} GiB"
        raise PolicyError(f"{source}: it does not run, or needs over {memory}: {cause:.400}")
    return onnx_session.open_session(content)


def _too_slow(source: str) -> PolicyError:
    return PolicyError(f"{source}: one call did not finish in {MAX_SECONDS:g} seconds")


def _check_actions(actions: Any, model: Model[Any, Any], source: str) -> None:
    entries = int(np.prod(model.action_space.shape or ()))
    if np.size(actions) != onnx_session.TRIAL_LANES * entries:
        raise PolicyError(
            f"{source}: for {onnx_session.TRIAL_LANES} observations its first output has shape "
            f"{np.shape(actions)}, but {model.problem.name} takes actions in {model.action_space}"
        )


class _Actor:
    """Acts for one block of lanes, through arrays that are bound once: that saves a sixth."""

    def __init__(
        self,
        session: Any,
        widths: dict[str, int],
        outputs: list[str],
        rng: np.random.Generator,
        source: str,
    ) -> None:
        self.session, self.widths, self.outputs = session, widths, outputs
        self.rng, self.source = rng, source
        self.binding: Any = None
        self.calls = 0

    def _bind(self, lanes: int) -> None:
        self.inputs = onnx_session.blank_inputs(self.widths, lanes)
        self.seen = next(iter(self.inputs.values()))
        self.answers = [answer.copy() for answer in self.session.run(self.outputs, self.inputs)]
        self.binding = self.session.io_binding()
        for name, array in self.inputs.items():
            self.binding.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(array))
        for name, array in zip(self.outputs, self.answers, strict=True):
            self.binding.bind_ortvalue_output(name, OrtValue.ortvalue_from_numpy(array))

    def __call__(self, seen: Observations, mask: Bools, memory: Floats) -> Any:
        if self.binding is None:
            self._bind(len(seen))
        inputs = self.inputs
        self.seen[:] = seen
        if "mask" in inputs:
            inputs["mask"][:] = mask
        if "noise" in inputs:
            self.rng.random(dtype=np.float32, out=inputs["noise"])
        if "memory" in inputs:
            inputs["memory"][:] = memory
        self.calls += 1
        if self.calls.bit_count() == 1:
            self._run_checking_lanes()
        else:
            self._run()
        if "memory" in inputs:
            memory[:] = self.answers[1]
        return self.answers[0]

    def _run(self) -> None:
        began = time.monotonic()
        self.session.run_with_iobinding(self.binding)
        if time.monotonic() - began > MAX_SECONDS:
            raise _too_slow(self.source)

    def _run_checking_lanes(self) -> None:
        """The odd lanes must get the same answers when the even ones hold something else."""
        kept = [(array, array.copy()) for array in self.inputs.values()]
        for array, real in kept:
            array[::2] = real[-1]
        before = self._odd_answers()
        for array, real in kept:
            array[:] = real
        if self._odd_answers() != before:
            raise PolicyError(
                f"{self.source}: its answer for one row depends on the other rows, which are other "
                "replications. Normalise with fixed statistics, and not with the batch's."
            )

    def _odd_answers(self) -> list[bytes]:
        self._run()
        return [each.reshape(len(self.seen), -1)[1::2].tobytes() for each in self.answers]
