"""A user's Numba function, called through its address.

Inlining it would save a few nanoseconds a step, but the evaluator's loop would then have to be
compiled afresh for each function in each process.
"""

from collections.abc import Callable
from typing import Any, Self

import numba
import numpy as np
from numba.core import types

from opsbench.core.arrays import Bools, Floats, Observations, Streams
from opsbench.core.intrinsics import lowered, typed
from opsbench.core.jit import compile_for, kernel, user_function

# Of the observation, action, mask, memory and stream.
_EXAMPLES = tuple(np.zeros(0, kind) for kind in (np.float32, float, np.bool_, float, np.uint64))
_KINDS = tuple(map(numba.typeof, _EXAMPLES))


class Entry(int):
    """The address of a function's code, which this keeps alive. Another process compiles its own.

    Raises ValueError if the function does not compile, and TypeError if it returns a value.
    """

    _source: tuple[Callable[..., None], int]
    _code: Any

    def __new__(cls, plain: Callable[..., None], count: int) -> Self:
        function = user_function(plain)
        if compile_for(function, _EXAMPLES[:count]):
            raise TypeError("it returns a value")

        def with_all(seen: Any, action: Any, mask: Any, memory: Any, stream: Any) -> None:
            function(*(seen, action, mask, memory, stream)[:count])

        outer: Any = user_function(with_all)
        compile_for(outer, _EXAMPLES)
        code = outer.overloads[_KINDS]
        entry = super().__new__(cls, code.library.get_pointer_to_function(code.fndesc.mangled_name))
        entry._source, entry._code = (plain, count), outer
        return entry

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, self._source


def _call(entry: int, *arrays: Any) -> None:
    raise NotImplementedError("only compiled code can call an address")


@typed(_call)
def _type_call(entry: Any, seen: Any, action: Any, mask: Any, memory: Any, stream: Any) -> Any:
    return types.none if (seen, action, mask, memory, stream) == _KINDS else None


@lowered(_call, types.Integer, *_KINDS)
def _lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    convention = context.call_conv
    kind = convention.get_function_type(types.none, _KINDS)
    function = builder.inttoptr(arguments[0], kind.as_pointer())
    status, nothing = convention.call_function(builder, function, types.none, _KINDS, arguments[1:])
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return nothing


@kernel
def decide(
    entry: int, seen: Observations, mask: Bools, memory: Floats, stream: Streams, action: Floats
) -> None:
    for place in range(len(action)):
        action[place] = 0
    _call(entry, seen, action, mask, memory, stream)
