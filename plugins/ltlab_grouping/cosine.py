"""Item spaces that need no ratings: items are near if they share users, or attributes."""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Floats,
    Fold,
    ItemSpace,
    interactions,
    largest_products,
    leading_directions,
    param,
)
from ltlab_grouping.terms import term_matrix

DIMENSIONS = 16
MOST_PRODUCTS = 1_000_000_000
"""Roughly the most work that goes into finding every item's neighbours."""


class CosineSpace(ItemSpace):
    """A space in which items are long sparse vectors.

    `ac` uses their exact cosines. The clusterings use their projection on a few leading directions.
    """

    neighbours: int = param(20, "The most items that one borrows from under `ac`", ge=1, le=1000)

    @classmethod
    @abstractmethod
    def rows(cls, fold: Fold) -> sparse.csr_array:
        """Items × features, none negative."""

    def vectors(self, fold: Fold) -> Floats:
        return fold.shared(_projected, type(self))

    def nearest(self, fold: Fold) -> sparse.csr_array:
        """Each item's cosines with its nearest rated items, the nearest first."""
        return fold.shared(_nearest, type(self), self.neighbours).copy()

    def cost(self, fold: Fold) -> float:
        return 20.0 * DIMENSIONS * len(fold)


class SharedUsers(CosineSpace):
    """Items are near if the same users took them. A busy user counts for less."""

    name = "users"

    @classmethod
    def rows(cls, fold: Fold) -> sparse.csr_array:
        weights = np.maximum(fold.activity, 1).astype(np.float32) ** -0.25
        return (sparse.diags_array(weights) @ interactions(fold)).T.tocsr()


class Content(CosineSpace):
    """The TF-IDF of the item table's words and labels; without a table, shared users."""

    name = "content"

    @classmethod
    def rows(cls, fold: Fold) -> sparse.csr_array:
        if fold.item_table is None:
            return SharedUsers.rows(fold)
        return term_matrix(fold.item_table, fold.popularity > 0)


def _unit_rows(fold: Fold, space: type[CosineSpace]) -> sparse.csr_array:
    rows = space.rows(fold)
    lengths = np.sqrt(rows.multiply(rows).sum(axis=1))
    return (sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ rows).astype(np.float32)


def _of_rated(fold: Fold, rows: sparse.csr_array) -> sparse.csr_array:
    """The rows, with those of unrated items set to 0."""
    return sparse.diags_array((fold.popularity > 0).astype(np.float32)) @ rows


def _nearest(fold: Fold, space: type[CosineSpace], count: int) -> sparse.csr_array:
    rows = fold.shared(_unit_rows, space)
    partners = max(MOST_PRODUCTS // max(rows.nnz, 1), 5 * count)
    return largest_products(rows, _of_rated(fold, rows).T, count, fold.item_hashes, partners)


def _projected(fold: Fold, space: type[CosineSpace]) -> Floats:
    rows = fold.shared(_unit_rows, space)
    if not rows.nnz:
        return np.zeros((fold.n_items, 1))
    vectors = rows @ leading_directions(_of_rated(fold, rows), DIMENSIONS, fold.seed)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
