"""Scores for a few users at a time, laid out items × users, which is how lists read them."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Ints, kernel

TILE = 64


def by_tiles(score: Callable[[sparse.csr_array], Floats], histories: sparse.csr_array) -> Floats:
    """Users × items scores, from a function that gives items × users for up to `TILE` users."""
    if histories.shape[0] <= TILE:
        return score(histories).T
    scores = np.empty(histories.shape, np.float32, order="F")
    for first in range(0, len(scores), TILE):
        scores[first : first + TILE] = score(histories[first : first + TILE]).T
    return scores


def transposed_product(left: sparse.csr_array, right: sparse.csr_array) -> Floats:
    """`(left @ right).T` as a dense array. SciPy would first build it as a sparse one."""
    product = np.zeros((right.shape[1], left.shape[0]), np.float32)
    _spread(left.indptr, left.indices, left.data, right.indptr, right.indices, right.data, product)
    return product


@kernel
def _spread(
    starts: Ints,
    items: Ints,
    amounts: Floats,
    link_starts: Ints,
    targets: Ints,
    weights: Floats,
    product: Floats,
) -> None:
    for user in range(product.shape[1]):
        for entry in range(starts[user], starts[user + 1]):
            item, amount = items[entry], amounts[entry]
            for link in range(np.uint64(link_starts[item]), np.uint64(link_starts[item + 1])):
                product[np.uint64(targets[link]), user] += amount * weights[link]
