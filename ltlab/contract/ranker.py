"""Rankers, which score the catalogue for a user from that user's history."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

from scipy import sparse

from ltlab.arrays import Floats
from ltlab.contract.component import Component
from ltlab.contract.fold import Components, Fold
from ltlab.contract.state import NoState, State


class Scorer(Protocol):
    """What a ranker fits. It must survive pickling.

    With `state()`, which `Stateful` gives a dataclass, it is saved as fitted.
    """

    def scores(self, histories: sparse.csr_array) -> Floats:
        """A users × items array of scores, from a users × items matrix of histories.

        An entry of `histories` is 1, or less for an item that the user took long ago. A row may be
        empty, or belong to a user whom the fold never saw. A score of 0 means no evidence, and
        twice the score about twice the chance: the platform adds and multiplies scores.
        """
        ...


@dataclass(frozen=True)
class Advice:
    """Values for the parameters of `lists` that the user leaves open. The defaults do nothing."""

    history_days: float = 0.0
    trend: float = 0.0
    trend_days: float = 30.0
    approval: float = 0.0
    exponent: float = 0.0


class Ranker(Component):
    """Learns from who took what. The platform adds borrowing and recency, and makes the lists."""

    kind = "ranker"
    tunes_itself: ClassVar[bool] = False
    """Whether fitting already adapts it to the data. A study then varies its parameters less."""

    @abstractmethod
    def fit(self, fold: Fold) -> Scorer: ...

    def restore(self, state: State, registry: Components) -> Scorer:
        """The scorer whose `state()` this was. It must answer exactly as the fitted one did."""
        raise NoState(f"Ranker {self.name!r} has no method restore()")

    @property
    def ignores_grouping(self) -> bool:
        """Whether borrowing could add nothing to its scores."""
        return False

    def advice(self, fold: Fold) -> Advice:
        """The list settings that suit this ranker on this fold."""
        return Advice()

    def cost(self, fold: Fold) -> float:
        """Roughly how many arithmetic operations `fit` takes."""
        return float(len(fold))

    def scoring_cost(self, fold: Fold) -> float:
        """Roughly how many arithmetic operations one user's scores take."""
        return float(fold.n_items)

    def memory(self, fold: Fold) -> float:
        """Roughly how many bytes `fit` needs, where that can far exceed the data's size."""
        return 0.0
