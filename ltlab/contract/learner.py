"""Learners, which predict ratings."""

from abc import abstractmethod
from typing import ClassVar, Protocol

import numpy as np

from ltlab.arrays import Floats
from ltlab.contract.component import Component
from ltlab.contract.fold import Components, Fold
from ltlab.contract.grouping import Grouping
from ltlab.contract.rows import Pairs
from ltlab.contract.state import NoState, State


class Model(Protocol):
    """What a learner fits. It must survive pickling.

    It may also have `explain(user, item)`, which takes two codes and returns a DataFrame with the
    evidence for that prediction. A column `item` in it holds item codes. With `state()`, which
    `Stateful` gives a dataclass, it is saved as fitted and need not be refitted on loading.
    """

    def predict(self, pairs: Pairs) -> Floats:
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
    def fit(self, fold: Fold, grouping: Grouping) -> Model: ...

    def restore(self, state: State, registry: Components) -> Model:
        """The model whose `state()` this was. It must answer exactly as the fitted one did."""
        raise NoState(f"Learner {self.name!r} has no method restore()")

    @property
    def ignores_grouping(self) -> bool:
        return False

    @property
    def ignores_variables(self) -> bool:
        return False

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        """Roughly how many arithmetic operations `fit` takes: n log n a variable, by default."""
        sizes = grouping.sizes(fold)
        return float((sizes * np.log2(sizes + 1)).sum() * len(fold.features.names))

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        """Roughly how many bytes `fit` needs, where that can far exceed the data's size."""
        return 0.0
