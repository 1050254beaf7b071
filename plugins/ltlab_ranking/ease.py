"""EASE (Steck, 2019) with user and item normalisation (Park et al., 2025).

With X the interactions, d the users' counts and n the items':

    G = Xᵀ diag(d^−β) X,   Λ = diag(ridge + dropout · n),   B = (G + Λ)⁻¹ G

and the weight from item i to item j is B[i, j] · (nᵢ / nⱼ)^balance.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Choice,
    Components,
    Floats,
    Fold,
    Ints,
    LtlabError,
    Profile,
    Ranker,
    State,
    Stateful,
    dense_product,
    interactions,
    kernel,
    param,
)
from ltlab_ranking.scaling import power, scaled
from ltlab_ranking.solver import Solver

MOST_DENSE_ITEMS = 5_000
DOUBLE_PRECISION_ITEMS = 1_000
PROBES = 128


@dataclass(frozen=True)
class ItemWeights(Stateful):
    weights: Floats
    """Items × items: what an item in a history adds to every item."""

    def scores(self, histories: sparse.csr_array) -> Floats:
        return dense_product(histories, self.weights)


class Ease(Ranker):
    """Ridge regression of each item on all the others, with users and items normalised."""

    name = "ease"
    searched_by_default = True

    ridge: float = param(
        10.0,
        "The penalty on every item's weights",
        gt=0,
        search=Choice((1.0, 3.0, 10.0, 30.0, 100.0)),
    )
    dropout: float = param(
        1.0, "A further penalty for each interaction", ge=0, search=Choice((0.1, 0.3, 1.0, 3.0))
    )
    beta: float = param(
        0.4,
        "A user counts as their number of items to minus this power",
        ge=0,
        le=1,
        search=Choice((0.2, 0.4, 0.6)),
    )
    balance: float = param(
        0.15, "Moves weight from popular targets to popular sources", ge=-1, le=1
    )
    zero_diagonal: bool = param(False, "Forbid an item to predict itself, as plain EASE does")
    steps: int = param(
        3, f"Conjugate-gradient steps, for a catalogue of over {MOST_DENSE_ITEMS:,} items", ge=1
    )
    negatives: float = param(
        0.7, "In such a catalogue, how much of a user's negative weight counts", ge=0, le=1
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{}, {"dropout": 3.0, "ridge": 3.0}, {"dropout": 0.3, "ridge": 30.0}]

    def fit(self, fold: Fold) -> ItemWeights | Solver:
        matrix = scaled(interactions(fold), rows=power(fold.activity, -self.beta / 2))
        penalties = self.ridge + self.dropout * fold.popularity
        sources = power(fold.popularity, self.balance)
        if fold.n_items <= MOST_DENSE_ITEMS:
            weights = _exact(matrix, penalties, fold.popularity, self.zero_diagonal)
            weights *= sources[:, None]
            weights /= sources
            return ItemWeights(weights)

        roots = np.sqrt(penalties).astype(np.float32)
        solver = Solver.of(matrix[fold.activity > 0], roots, self.steps)
        targets = roots / sources
        if self.zero_diagonal:
            targets /= 1 - _estimated_diagonal(solver, fold)
        return replace(solver, sources=sources / roots, targets=targets, negatives=self.negatives)

    def restore(self, state: State, registry: Components) -> ItemWeights | Solver:
        return (ItemWeights if "weights" in state else Solver).from_state(state)

    def cost(self, fold: Fold) -> float:
        if fold.n_items > MOST_DENSE_ITEMS:
            return 20.0 * len(fold)
        return fold.n_items**3 / 20 + float(fold.activity @ fold.activity)

    def scoring_cost(self, fold: Fold) -> float:
        if fold.n_items > MOST_DENSE_ITEMS:
            return (self.steps + 1) * len(fold) / 4 + fold.n_items
        return fold.n_items * (1 + len(fold) / int(np.count_nonzero(fold.activity)) / 16)

    def memory(self, fold: Fold) -> float:
        if fold.n_items > MOST_DENSE_ITEMS:
            return 40.0 * len(fold) + 2048.0 * (fold.n_items + fold.n_users)
        return 12.0 * fold.n_items**2


def _exact(
    matrix: sparse.csr_array, penalties: Floats, popularity: Ints, zero_diagonal: bool
) -> Floats:
    """B = I − PΛ, or I − P / diag(P) for a zero diagonal, where P = (G + Λ)⁻¹."""
    from scipy.linalg import get_lapack_funcs

    taken = np.flatnonzero(popularity)
    matrix = matrix[:, taken].sorted_indices()
    precision = np.float64 if len(taken) <= DOUBLE_PRECISION_ITEMS else np.float32
    gram = np.diag(penalties[taken].astype(precision))
    _add_upper_gram(matrix.indptr, matrix.indices, matrix.data.astype(precision), gram)
    factorise, invert = get_lapack_funcs(("potrf", "potri"), (gram,))
    factor, failed = factorise(gram.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise LtlabError("Ranker 'ease' cannot solve for so small a penalty. Raise ease.ridge.")
    inverse = invert(factor, lower=True, overwrite_c=True)[0].T
    columns = 1 / inverse.diagonal() if zero_diagonal else penalties[taken].astype(precision)
    weights = np.zeros((len(popularity), len(popularity)), np.float32)
    _fill_weights(inverse, columns, taken, weights)
    return weights


def _estimated_diagonal(solver: Solver, fold: Fold) -> Floats:
    """diag(B), from random signs z as the mean of z · Bz (Bekas et al., 2007)."""
    taken = np.flatnonzero(fold.popularity)
    signs = np.zeros((fold.n_items, PROBES), np.float32)
    signs[taken] = np.random.default_rng(fold.seed).choice((-1, 1), (len(taken), PROBES))
    answers = solver.filtered(dense_product(solver.by_user, signs))
    return (signs * answers).mean(axis=1).clip(0, 0.9)


@kernel
def _add_upper_gram(starts: Ints, items: Ints, values: Floats, gram: Floats) -> None:
    # Some rows at a time, so that the sums stay in the cache.
    band = 64
    cursors = starts[:-1].copy()
    for limit in range(band, len(gram) + band, band):
        for user in range(len(cursors)):
            first, end = cursors[user], starts[user + 1]
            while first < end and items[first] < limit:
                row, weight = gram[items[first]], values[first] ** 2
                for second in range(np.uint64(first), np.uint64(end)):
                    row[np.uint64(items[second])] += weight
                first += 1
            cursors[user] = first


@kernel
def _fill_weights(upper: Floats, columns: Floats, items: Ints, weights: Floats) -> None:
    """I − P · diag(columns), from the upper triangle of P, in the rows and columns of `items`."""
    size, band = len(items), 32
    for top in range(0, size, band):
        for j in range(top, size):
            for i in range(top, min(top + band, j)):
                weights[items[i], items[j]] = -upper[i, j] * columns[j]
                weights[items[j], items[i]] = -upper[i, j] * columns[i]
    for i in range(size):
        weights[items[i], items[i]] = 1 - upper[i, i] * columns[i]
