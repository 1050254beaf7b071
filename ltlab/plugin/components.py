"""The three kinds of component that a plugin can register."""

from abc import abstractmethod
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from ltlab.arrays import Floats
from ltlab.plugin.params import Parameters, Profile

if TYPE_CHECKING:
    from ltlab.plugin.fold import Fold, Pairs
    from ltlab.plugin.grouping import Grouping


class Role(StrEnum):
    """The part a component plays in a study. The platform knows roles, never names."""

    EACH_ITEM = "each item"
    """The strategy that groups nothing: the yardstick for the others."""
    TOTAL_CLUSTERING = "total clustering"
    CLUSTERED_TAIL = "clustered tail"
    ADAPTIVE_CLUSTERING = "adaptive clustering"
    BASELINE = "baseline"
    """The learner that any model should beat."""
    CLOSING = "closing"
    """A costly learner that the default study runs once, on the best grouping it found."""


class Component(Parameters):
    """A plugin's unit of work. The first line of its docstring describes it to users."""

    kind: ClassVar[str]
    role: ClassVar[Role | None] = None
    searched_by_default: ClassVar[bool] = False
    """Whether a study that names no component of this kind includes this one."""

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        """Settings that a study tries before it starts to sample, most important first."""
        return [{}]


class ItemSpace(Component):
    """Gives each item a vector, so that near items are similar."""

    kind = "space"

    @abstractmethod
    def vectors(self, fold: "Fold") -> Floats:
        """An items × dimensions array of finite numbers, unrated items included."""

    def cost(self, fold: "Fold") -> float:
        """Roughly how many arithmetic operations `vectors` takes."""
        return 0.0


class Strategy(Component):
    """Decides whose ratings train each model, and which model serves each item."""

    kind = "strategy"

    @abstractmethod
    def group(self, fold: "Fold") -> "Grouping": ...

    def cost(self, fold: "Fold") -> float:
        """Roughly how many arithmetic operations `group` takes."""
        return 0.0

    def memory(self, fold: "Fold") -> float:
        """Roughly how many bytes `group` needs, where that can far exceed the data's size."""
        return 0.0


class Model(Protocol):
    """What a learner fits. It must survive pickling.

    It may also have `explain(user, item)`, which takes two codes and returns a DataFrame with the
    evidence for that prediction. A column `item` in it holds item codes.
    """

    def predict(self, pairs: "Pairs") -> Floats:
        """One rating per pair, or NaN for "no answer". The platform clips and fills gaps."""
        ...


class Learner(Component):
    """Fits all the groups of a grouping in one call."""

    kind = "learner"
    independent: ClassVar[bool] = False
    """Whether a group's model depends only on the fold and that group's members.

    The platform then fits only the groups it needs, reuses the results of items that stand alone,
    and never asks about an item without a group.
    """

    @abstractmethod
    def fit(self, fold: "Fold", grouping: "Grouping") -> Model: ...

    @property
    def ignores_grouping(self) -> bool:
        return False

    @property
    def ignores_variables(self) -> bool:
        return False

    def cost(self, fold: "Fold", grouping: "Grouping") -> float:
        """Roughly how many arithmetic operations `fit` takes: n log n a variable, by default."""
        sizes = grouping.sizes(fold)
        return float((sizes * np.log2(sizes + 1)).sum() * len(fold.features.names))

    def memory(self, fold: "Fold", grouping: "Grouping") -> float:
        """Roughly how many bytes `fit` needs, where that can far exceed the data's size."""
        return 0.0


KINDS: tuple[type[Component], ...] = (ItemSpace, Strategy, Learner)
