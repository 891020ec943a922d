"""What a family provides so that the envs and the evaluator can run it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import ValidationError

from opsbench.core.arrays import Bools, Floats, Ints, Observations
from opsbench.core.document import explain
from opsbench.core.errors import OpsbenchError
from opsbench.core.fields import Section
from opsbench.core.problem import Problem

# The flags that `step` returns.
ENDED = 1  # The episode is over.
CROWDED = 2  # The arrays named in `Model.growing` must be lengthened before the next step.

# The reward, the time elapsed, the weight and the flags. A score is total reward over total
# weight, negated for a cost. The weight is the time elapsed, unless the score is a share.
Outcome = tuple[float, float, float, int]
# Columns by name, as `pandas.DataFrame` takes them.
Table = dict[str, list[Any]]

Spec = TypeVar("Spec", bound=Problem)
Chosen = TypeVar("Chosen", bound=Section)


class Kernels(NamedTuple):
    """A family's dynamics. Each takes the model's parameters and one lane's state first."""

    # Start an episode. The streams are freshly seeded. Controls and tallies are left alone.
    reset: Callable[[Any, Any], None]
    # Apply an action, which is in the action space and comes as a flat float64 array.
    step: Callable[[Any, Any, Floats], Outcome]
    observe: Callable[[Any, Any, Observations], None]
    # Mark the discrete choices that have their stated effect, at least one for each entry.
    mask: Callable[[Any, Any, Bools], None]


class Snapshot(NamedTuple):
    """A state as rendered: a table in text, and a bar chart in pixels."""

    title: str
    labels: Sequence[str]
    series: Mapping[str, Sequence[float]]


class Backlogs(NamedTuple):
    """Large starts, a row each, and the least time in which each can be cleared."""

    starts: Ints
    drain_times: Floats
    # The model to start them in, if not the one that was asked.
    model: "Model[Any, Any] | None" = None


class Bound(NamedTuple):
    """A score that no policy can beat. When `exact`, it is the optimum, to within `error`."""

    value: float
    exact: bool
    method: str
    error: float = 0.0


class Model(ABC, Generic[Spec, Chosen]):
    """A problem, with a choice of env options, in the form that the kernels take."""

    Options: ClassVar[type[Section]] = Section
    # A named tuple of arrays: those of `blank_state`, and `streams`, `controls` and `tallies`.
    State: ClassVar[type[Any]]

    kernels: Kernels
    # A named tuple of arrays and scalars, whose types should not depend on the problem.
    parameters: Any
    observation_space: "spaces.Box[Any]"
    # Discrete, MultiDiscrete or a flat Box. Any finite number is accepted for a Box.
    action_space: spaces.Space[Any]
    # One for each source of randomness.
    stream_count: int
    # Sums of mean zero under every policy. Kernels skip them if `state.controls` is empty.
    control_count: int = 0
    # Maps the first entries of an observation to a few levels, such as queue lengths. The change
    # in a quadratic of the levels serves as a further control in steady state.
    levels: Floats = np.zeros((0, 0))
    # Sums for `diagnose`. Kernels skip them if `state.tallies` is empty.
    tally_count: int = 0
    # Measured stretches are whole multiples of this time. It is 0 in continuous time.
    period: float = 1.0
    # The length of the first stretch, and the number of lanes, when there is no protocol.
    first_stretch: float = 64.0
    replications: int = 128
    # True if the dynamics draw nothing, in which case each step must take one `period`.
    deterministic: bool = False
    # Fields of the state that are padded with zeros to twice their length on CROWDED.
    growing: tuple[str, ...] = ()

    def __init__(self, problem: Spec, options: Mapping[str, Any]) -> None:
        self.problem = problem
        try:
            self.options: Chosen = self.Options.model_validate(options)  # type: ignore[assignment]
        except ValidationError as error:
            place, message = explain(error, options)
            raise OpsbenchError(f"{problem.id}: env option {place[0]}: {message}") from None

    @property
    def chosen_options(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return self.options.model_dump(mode="json", exclude_defaults=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, dict(self.options))

    @abstractmethod
    def blank_state(self) -> dict[str, NDArray[Any]]:
        """One lane's own arrays before its first reset. Scalars go in a record of shape ()."""

    @abstractmethod
    def snapshot(self, state: Any) -> Snapshot:
        """One lane's state, for rendering."""

    def diagnose(self, tallies: Floats, elapsed: float) -> dict[str, Table]:
        """Tables for an operator, from tallies summed over `elapsed` time, or episodes."""
        return {}

    def backlogs(self) -> Backlogs | None:
        """Starts for the test of stability. None where no policy can be unstable."""
        return None

    def backlog(self, observations: Observations) -> Floats:
        """The size of each lane's backlog. Needed with `backlogs`."""
        raise NotImplementedError

    def with_starts(self, states: Any, starts: NDArray[Any]) -> Any:
        """The lanes' states, changed so that each resets to its row of `starts`."""
        raise OpsbenchError(f"{self.problem.id} does not take a start")

    @property
    def choices(self) -> Ints:
        """The number of choices for each entry of a discrete action. Empty for a Box."""
        space = self.action_space
        sizes = getattr(space, "nvec", getattr(space, "n", ()))
        return np.array(sizes, np.int64).reshape(-1)
