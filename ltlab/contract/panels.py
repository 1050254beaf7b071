"""A sparse matrix times a dense one, a panel of columns at a time, with the sums in registers.

A panel stays in a core's own cache while every sparse row passes over it.
"""

import numpy as np

from ltlab.arrays import Floats, Ints
from ltlab.contract.kernels import Index, kernel
from ltlab.contract.vectors import Vector, aligned, fill, load, store

WIDTH = 64
FOUR = np.uint64(4)


def add_by_panels(
    starts: Ints, rows: Ints, weights: Floats, dense: Floats, product: Floats
) -> None:
    """Set `product` to the CSR matrix (`weights`, `rows`, `starts`) times `dense`."""
    # Aligning a panel with the cache lines pays only if each of its rows is read many times.
    if dense.shape[1] == WIDTH and len(rows) < 32 * len(dense):
        return _multiply(starts, rows, weights, dense, 0, product)
    panel = aligned(len(dense) * WIDTH, np.float32).reshape(-1, WIDTH)
    for first in range(0, dense.shape[1], WIDTH):
        columns = dense[:, first : first + WIDTH]
        panel[:, : columns.shape[1]] = columns
        _multiply(starts, rows, weights, panel, first, product)


@kernel
def _multiply(
    starts: Ints, rows: Ints, weights: Floats, panel: Floats, first: int, product: Floats
) -> None:
    """Set the panel's columns of `product`, which start at `first`."""
    sums = np.empty(WIDTH, np.float32)
    offset, width = np.uint64(first), np.uint64(min(WIDTH, product.shape[1] - first))
    for row in range(len(starts) - 1):
        store(sums, 0, _sum_rows(panel, rows, weights, starts[row], starts[row + 1]))
        for column in range(width):
            product[row, offset + column] = sums[column]


@kernel(inline="always")
def _sum_rows(panel: Floats, rows: Ints, weights: Floats, start: Index, end: Index) -> Vector:
    """`weights[start:end] @ panel[rows[start:end]]`.

    Terms are added four at a time, in the order of `products._add_rows`, so the two round alike.
    """
    total, entry = fill(0.0, load(panel, 0, WIDTH)), np.uint64(start)
    while entry + FOUR <= np.uint64(end):
        a, b = _term(panel, rows, weights, entry, 0), _term(panel, rows, weights, entry, 1)
        c, d = _term(panel, rows, weights, entry, 2), _term(panel, rows, weights, entry, 3)
        total, entry = total + ((a + b) + (c + d)), entry + FOUR
    for last in range(entry, np.uint64(end)):
        total += _term(panel, rows, weights, last, 0)
    return total


@kernel(inline="always")
def _term(panel: Floats, rows: Ints, weights: Floats, entry: Index, later: int) -> Vector:
    place = entry + np.uint64(later)
    return load(panel, rows[place], WIDTH) * weights[place]
