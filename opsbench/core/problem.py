"""The keys that every problem file has. A family's `Spec` adds those of its model."""

import hashlib
import json
import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, Field, field_validator

from opsbench.core.errors import Invalid, quoted
from opsbench.core.fields import Count, Name, NonNegative, Number, Positive, Section


class Protocol(Section):
    """How a score is measured: in the model's time, or in episodes if the problem ends."""

    warmup: NonNegative = 0
    length: Positive
    replications: Annotated[Count, Field(ge=16, le=4096)] = 128


class Citation(Section):
    """A source, with the fields of a BibTeX entry."""

    authors: list[Name]
    title: str
    year: Count
    venue: str = ""
    url: Annotated[str, Field(pattern=r"^(https?://\S+)?$")] = ""


class Published(Section):
    """A figure quoted from a source, which is the problem's own citation unless given."""

    name: Name
    value: Number
    half_width: NonNegative | None = None
    baseline: Name | None = Field(None, description="Our baseline of the same definition.")
    source: str = ""
    conditions: str = Field("", description="How it was measured, and why ours may differ.")


class Problem(Section):
    """A validated problem file."""

    sense: ClassVar[Literal["minimize", "maximize"]]
    metric: ClassVar[str]
    # Keys whose mappings a variant replaces, since a merge would give what neither file says.
    replaced_whole: ClassVar[tuple[str, ...]] = ()

    id: str = Field(description="namespace/Name-v0")
    family: str
    description: str = ""
    suites: list[Name] = Field([], description="Named sets that it is in, besides its family.")
    citation: Citation | None = None
    published: list[Published] = Field([])
    protocol: Protocol | None = None

    @field_validator("id")
    @classmethod
    def _gymnasium_id(cls, value: str) -> str:
        if not re.fullmatch(r"(\w[\w-]*/)?\w[\w.-]*-v(0|[1-9][0-9]*)", value) or len(value) > 100:
            form = "the form my-lab/Name-v0, in up to 100 letters, digits, _ and -"
            raise Invalid(f"{quoted(value)} is not of {form}, with no space or combining mark")
        return value

    @property
    def name(self) -> str:
        """The id, without the prefix of the built-in problems."""
        return self.id.removeprefix("opsbench/")

    @property
    def sign(self) -> int:
        """A score times this is a loss: smaller when better."""
        return 1 if self.sense == "minimize" else -1

    @property
    def episodic(self) -> bool:
        """Whether the problem ends by itself."""
        return False

    @property
    def model_digest(self) -> str:
        """Covers the model alone."""
        return _digest(self, set(Problem.model_fields) - {"family"})

    @property
    def digest(self) -> str:
        """Covers the model and the protocol, and none of the prose."""
        return _digest(self, set(Problem.model_fields) - {"family", "protocol"})


def _digest(problem: Problem, left_out: set[str]) -> str:
    content = {key: value for key, value in _canonical(problem).items() if key not in left_out}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _canonical(value: Any) -> Any:
    """Defaults are left out, so a new optional key changes no digest. Names keep their order."""
    if isinstance(value, BaseModel):
        return {
            key: _canonical(getattr(value, key))
            for key, field in type(value).model_fields.items()
            if getattr(value, key) != field.default
        }
    if isinstance(value, dict):
        return [[key, _canonical(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return value
