"""What every kind of component has in common."""

from enum import StrEnum
from typing import Any, ClassVar

from ltlab.contract.params import Parameters, Profile


class Role(StrEnum):
    """The part a component plays in a study. The platform knows roles, never names."""

    EACH_ITEM = "each item"
    """The strategy that groups nothing: the baseline for the others."""
    TOTAL_CLUSTERING = "total clustering"
    CLUSTERED_TAIL = "clustered tail"
    ADAPTIVE_CLUSTERING = "adaptive clustering"
    BASELINE = "baseline"
    """The learner that any model should beat."""
    CLOSING = "closing"
    """A costly learner that the default study runs once, on the best grouping it found."""
    PEER = "peer"
    """Another library's model, to which a benchmark adds nothing unless it is asked to."""


class Component(Parameters):
    """The base of spaces, strategies, learners and rankers.

    The first line of a component's docstring describes it to users.
    """

    kind: ClassVar[str]
    role: ClassVar[Role | None] = None
    searched_by_default: ClassVar[bool] = False
    """Whether a study that names no component of this kind includes this one."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """Packages that it needs and its own package does not require, such as those of an extra."""

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        """Settings that a study tries before it starts to sample, most important first."""
        return [{}]
