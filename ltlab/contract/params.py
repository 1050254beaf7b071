"""How a component declares a parameter: its default, its limits and what a study tries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ltlab.arrays import Ints


@dataclass(frozen=True)
class Choice:
    """Search among the listed values."""

    values: tuple[Any, ...]


@dataclass(frozen=True)
class Range:
    """Search between two bounds, both included: whole numbers if both bounds are."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Several:
    """Search a tuple of `count` numbers from one range, kept in rising order if `ordered`."""

    each: Range
    count: int
    ordered: bool = False


Search = Choice | Range | Several


def within(search: Search | None, value: Any) -> Any:
    """Move a value into the searched range, or to the first choice if it is not among them."""
    if isinstance(search, Choice):
        return value if value in search.values else search.values[0]
    return min(max(value or 0, search.low), search.high) if isinstance(search, Range) else value


@dataclass(frozen=True)
class Profile:
    """The popularity distribution of a typical training fold, to scale search ranges by."""

    popularity: Ints
    """The number of ratings of each rated item."""
    days: float = 0.0
    """How long the rows span, where lists may use their times. Otherwise 0."""
    explicit: bool = True
    """Whether the rows have ratings."""

    @property
    def items(self) -> int:
        return len(self.popularity)

    @property
    def ratings(self) -> int:
        return int(self.popularity.sum())

    def quantile(self, share: float) -> int:
        """The popularity that `share` of the items do not exceed."""
        return int(np.quantile(self.popularity, share, method="lower"))


@dataclass(frozen=True)
class Declaration:
    """What `param` records beyond pydantic's own field."""

    search: Search | Callable[[Profile], Search | None] | None = None
    when: Callable[[Mapping[str, Any]], bool] | None = None
    counts_ratings: bool = False

    def search_for(self, profile: Profile) -> Search | None:
        return self.search(profile) if callable(self.search) else self.search


def param(
    default: Any,
    description: str,
    *,
    search: Search | Callable[[Profile], Search | None] | None = None,
    when: Callable[[Mapping[str, Any]], bool] | None = None,
    counts_ratings: bool = False,
    **limits: Any,
) -> Any:
    """Declare a parameter.

    A parameter annotated with `ItemSpace`, `Strategy` or `Learner`, or a tuple of one of them, is
    given by name and arrives as the built component.

    Args:
        search: What a study tries, or a function of the data's profile that says so. Without it
            the parameter keeps its default unless the study asks to search it.
        when: Whether the parameter matters, given the values of those declared above it.
        counts_ratings: The value counts training ratings, so it grows for a refit on more data.
        limits: pydantic constraints, such as `ge=1`.
    """
    field = Field(default, description=description, **limits)
    field.metadata.append(Declaration(search, when, counts_ratings))
    return field


class Parameters(BaseModel):
    """A named, immutable set of parameters. Users address each as `name.parameter`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Let a subclass override a property with a constant, as in `ignores_grouping = True`."""
        super().__pydantic_init_subclass__(**options)
        cls.__class_vars__ |= {name for name, one in vars(cls).items() if isinstance(one, property)}

    @classmethod
    def description(cls) -> str:
        """The first line of the docstring."""
        return (cls.__doc__ or "").strip().split("\n")[0]

    @classmethod
    def declaration(cls, parameter: str) -> Declaration:
        metadata = cls.model_fields[parameter].metadata
        return next((entry for entry in metadata if isinstance(entry, Declaration)), Declaration())
