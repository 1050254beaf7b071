"""Entries of a product of two matrices, without the product."""

import numpy as np

from ltlab.plugin import Floats, Ints, kernel


def row_products(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    """`left[a] · right[b]` for each pair of rows, in single precision."""
    left, right = (np.ascontiguousarray(table, np.float32) for table in (left, right))
    return _row_products(left, right, left_rows.astype(np.uint32), right_rows.astype(np.uint32))


@kernel(fastmath=True)
def _row_products(left: Floats, right: Floats, left_rows: Ints, right_rows: Ints) -> Floats:
    products = np.empty(len(left_rows))
    for pair in range(len(products)):
        total = np.float32(0)
        for column in range(left.shape[1]):
            total += left[left_rows[pair], column] * right[right_rows[pair], column]
        products[pair] = total
    return products
