"""Item spaces, in which strategies look for similar items."""

from abc import abstractmethod
from typing import ClassVar

from ltlab.arrays import Floats
from ltlab.contract.component import Component
from ltlab.contract.fold import Fold


class ItemSpace(Component):
    """Gives each item a vector, so that near items are similar."""

    kind = "space"
    for_ranking: ClassVar[str | None] = None
    """If this space needs ratings, the one that replaces it as a default in a ranking."""

    @abstractmethod
    def vectors(self, fold: Fold) -> Floats:
        """An items × dimensions array of finite numbers, unrated items included."""

    def cost(self, fold: Fold) -> float:
        """Roughly how many arithmetic operations `vectors` takes."""
        return 0.0
