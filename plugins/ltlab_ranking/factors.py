"""Rankers that describe each item by a few factors."""

import warnings
from dataclasses import dataclass
from functools import cached_property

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
    dense_product,
    interactions,
    leading_directions,
    one_thread,
    param,
)
from ltlab_ranking.scaling import power, scaled

MOST_FACTORS = 2**24
"""The size of the largest factor matrix that `svd` chooses by itself."""


@dataclass(frozen=True)
class FoldIn(Stateful):
    """Item factors. A user's factors are solved for exactly, as ALS itself would."""

    items: Floats
    confidence: float
    ridge: float

    def scores(self, histories: sparse.csr_array) -> Floats:
        from scipy.linalg.lapack import dposv

        users = np.zeros((histories.shape[0], self.items.shape[1]), np.float32)
        for user in np.flatnonzero(np.diff(histories.indptr)):
            entries = slice(histories.indptr[user], histories.indptr[user + 1])
            taken, weights = self.items[histories.indices[entries]], histories.data[entries]
            weighted = taken * np.sqrt((self.confidence - 1) * weights)[:, None]
            system = self._gram + weighted.T @ weighted
            users[user] = dposv(system, self.confidence * weights @ taken, overwrite_a=True)[1]
        return (self.items @ users.T).T

    @cached_property
    def _gram(self) -> Floats:
        items = self.items.astype(np.float64)
        return items.T @ items + self.ridge * np.eye(items.shape[1])


class ImplicitAls(Ranker):
    """Implicit-feedback matrix factorisation (Hu, Koren and Volinsky, 2008), by `implicit`."""

    name = "ials"

    factors: int = param(64, "Factors of each item", ge=1, le=2048, search=Choice((16, 64, 128)))
    confidence: float = param(
        5.0,
        "The weight of an interaction, where its absence has 1",
        ge=1,
        search=Choice((2.0, 5.0, 15.0, 50.0)),
    )
    ridge: float = param(
        30.0, "The penalty on the factors", gt=0, search=Choice((3.0, 10.0, 30.0, 100.0))
    )
    sweeps: int = param(10, "Passes over the users and the items", ge=1)

    def fit(self, fold: Fold) -> FoldIn:
        from implicit.cpu.als import AlternatingLeastSquares

        taken = np.flatnonzero(fold.popularity)
        matrix = sparse.csr_matrix(interactions(fold)[fold.activity > 0][:, taken])
        with one_thread(), warnings.catch_warnings(action="ignore"):
            model = AlternatingLeastSquares(
                factors=self.factors,
                regularization=self.ridge,
                alpha=self.confidence,
                iterations=self.sweeps,
                num_threads=1,
                random_state=fold.seed,
            )
            model.fit(matrix, show_progress=False)
        items = np.zeros((fold.n_items, self.factors), np.float32)
        items[taken] = model.item_factors
        return FoldIn(items, self.confidence, self.ridge)

    def restore(self, state: State, registry: Components) -> FoldIn:
        return FoldIn.from_state(state)

    def cost(self, fold: Fold) -> float:
        each = 4 * len(fold) + (fold.n_users + fold.n_items) * self.factors
        return float(self.sweeps * self.factors * each)

    def scoring_cost(self, fold: Fold) -> float:
        return self.factors * (fold.n_items + self.factors**2) / 16

    def memory(self, fold: Fold) -> float:
        return 4.0 * self.factors * (fold.n_users + 4 * fold.n_items)


@dataclass(frozen=True)
class Projection(Stateful):
    """Scores are history · diag(sources) · items · itemsᵀ."""

    items: Floats
    sources: Floats

    def scores(self, histories: sparse.csr_array) -> Floats:
        users = dense_product(scaled(histories, columns=self.sources), self.items)
        return (self.items @ users.T).T


class TruncatedSvd(Ranker):
    """The history projected on the leading singular vectors of the degree-normalised matrix."""

    name = "svd"

    rank: int = param(
        0,
        "Singular vectors kept; 0 for a third of the square root of the interactions",
        ge=0,
        le=2048,
        search=Choice((0, 16, 64, 256)),
    )

    def fit(self, fold: Fold) -> Projection:
        matrix = scaled(
            interactions(fold), power(fold.activity, -0.5), power(fold.popularity, -0.5)
        )
        items = leading_directions(matrix, self._rank(fold), fold.seed)
        items *= power(fold.popularity, 0.5)[:, None]
        return Projection(items, power(fold.popularity, -1))

    def restore(self, state: State, registry: Components) -> Projection:
        return Projection.from_state(state)

    def cost(self, fold: Fold) -> float:
        rank = self._rank(fold)
        return rank * (3.0 * len(fold) + (fold.n_users + fold.n_items) * rank / 4)

    def scoring_cost(self, fold: Fold) -> float:
        return fold.n_items * (1 + self._rank(fold) / 16)

    def memory(self, fold: Fold) -> float:
        return 15.0 * self._rank(fold) * (fold.n_users + fold.n_items)

    def _rank(self, fold: Fold) -> int:
        longer = max(np.count_nonzero(fold.popularity), np.count_nonzero(fold.activity))
        return self.rank or max(min(int(len(fold) ** 0.5 / 3), MOST_FACTORS // int(longer)), 1)
