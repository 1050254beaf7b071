"""Rankers that keep a few weights from each item to its neighbours."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Choice,
    Components,
    Floats,
    Fold,
    Ranker,
    State,
    Stateful,
    interactions,
    largest_products,
    param,
)
from ltlab_ranking.scaling import power, scaled
from ltlab_ranking.tiles import by_tiles, transposed_product

MOST_PRODUCTS = 2_000_000_000
"""Beyond about this much work, a busy user links each item to only some of their others."""
MOST_WEIGHTS = 10_000_000
BYTES_PER_WEIGHT = 32


@dataclass(frozen=True)
class Neighbourhoods(Stateful):
    weights: sparse.csr_array
    """Items × items: what an item in a history adds to each of its neighbours."""

    def scores(self, histories: sparse.csr_array) -> Floats:
        return by_tiles(partial(transposed_product, right=self.weights), histories)


class _Neighbours(Ranker):
    neighbours: int = param(
        0,
        "The neighbours kept for each item; 0 for 200, or fewer in a very large catalogue",
        ge=0,
        search=Choice((0, 50, 500)),
    )

    @abstractmethod
    def factors(self, fold: Fold) -> tuple[Floats, Floats, Floats]:
        """a, b and c of the weights diag(a) · Xᵀ · diag(b) · X · diag(c)."""

    def fit(self, fold: Fold) -> Neighbourhoods:
        sources, users, targets = self.factors(fold)
        matrix = interactions(fold)
        left = scaled(matrix, users, sources).T.tocsr()
        right = scaled(matrix, columns=targets)
        # Of a very busy user's items the popular ones stay: the others say least.
        found = largest_products(
            left, right, self._kept(fold), fold.item_hashes, _partners(fold), fold.popularity
        )
        return Neighbourhoods(found)

    def restore(self, state: State, registry: Components) -> Neighbourhoods:
        return Neighbourhoods.from_state(state)

    def cost(self, fold: Fold) -> float:
        return 4.0 * float(fold.activity @ np.minimum(fold.activity, _partners(fold)))

    def memory(self, fold: Fold) -> float:
        return float(BYTES_PER_WEIGHT * fold.n_items * min(self._kept(fold), fold.n_items))

    def _kept(self, fold: Fold) -> int:
        items = np.count_nonzero(fold.popularity)
        return self.neighbours or int(np.clip(MOST_WEIGHTS // items, 20, 200))


class ItemNeighbours(_Neighbours):
    """Items that share users with those of the history, by a shrunk cosine."""

    name = "itemknn"

    shrinkage: float = param(
        10.0, "Added to both items' counts in the cosine", ge=0, search=Choice((0.0, 10.0, 100.0))
    )

    def factors(self, fold: Fold) -> tuple[Floats, Floats, Floats]:
        lengths = power(fold.popularity + self.shrinkage, -0.5)
        return lengths, np.ones(fold.n_users, np.float32), lengths


class RandomWalk(_Neighbours):
    """RP3β: where a walk from the history, to a user and on to an item, ends."""

    name = "rp3"
    searched_by_default = True

    beta: float = param(
        0.3,
        "The walk's chance is divided by the last item's popularity to this power",
        ge=0,
        le=2,
        search=Choice((0.0, 0.3, 0.6)),
    )

    def factors(self, fold: Fold) -> tuple[Floats, Floats, Floats]:
        items = fold.popularity
        return power(items, -1), power(fold.activity, -1), power(items, -self.beta)


def _partners(fold: Fold) -> int:
    """The most items of one user that each of their others is linked to."""
    return max(MOST_PRODUCTS // max(len(fold), 1), 100)
