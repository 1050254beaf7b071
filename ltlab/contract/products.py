"""The sparse products that rankers and cosine spaces spend their time in."""

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Hashes, Ints, starts_of
from ltlab.contract.heaps import key_of, largest_first, replace_least, value_of
from ltlab.contract.kernels import kernel
from ltlab.contract.panels import WIDTH, add_by_panels

MOST_PARTNERS = 3_000
"""Entries kept in each row of the right-hand matrix, so that no row costs its length squared."""


def dense_product(left: sparse.csr_array, right: Floats) -> Floats:
    """`left @ right` in single precision. SciPy's own uses no wide vector instructions."""
    right = np.ascontiguousarray(right, dtype=np.float32)
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    # Copying panels pays only if their rows are wide, and each is read several times.
    is_heavy = left.nnz >= 4 * len(right) and 4 * right.shape[1] >= WIDTH
    add = add_by_panels if is_heavy else _add_column if right.shape[1] == 1 else _add_rows
    add(left.indptr, left.indices, left.data.astype(np.float32, copy=False), right, product)
    return product


def largest_products(
    left: sparse.csr_array,
    right: sparse.csr_array,
    count: int,
    hashes: Hashes,
    partners: int = MOST_PARTNERS,
    importance: Floats | None = None,
) -> sparse.csr_array:
    """The `count` largest positive entries in each row of `left @ right`, off its diagonal.

    Each row lists them from the largest down. `hashes` has one for each column, and breaks ties.
    Only the `partners` largest entries of each row of `right` take part or, if each column has an
    `importance`, those in the most important columns.
    """
    right = _trimmed(sparse.csr_array(right), partners, hashes, importance)
    by_rank = np.argsort(hashes)[::-1].astype(np.int32)
    ranks = np.argsort(by_rank).astype(np.uint64)
    keys = np.zeros((left.shape[0], min(count, right.shape[1])), np.uint64)
    _largest_products(*_arrays(sparse.csr_array(left)), *_arrays(right), ranks, keys)
    values, priorities = largest_first(keys)
    kept = values > 0
    entries = values[kept], by_rank[priorities[kept]], starts_of(kept.sum(axis=1)).astype(np.int32)
    return sparse.csr_array(entries, (left.shape[0], right.shape[1]))


def leading_directions(matrix: sparse.csr_array, count: int, seed: int, rounds: int = 4) -> Floats:
    """Columns × at most `count`: the leading right singular vectors, by subspace iteration."""
    rows, columns = np.flatnonzero(np.diff(matrix.indptr)), np.unique(matrix.indices)
    used = sparse.csr_array(matrix[rows][:, columns], dtype=np.float32)
    flipped = used.T.tocsr()
    width = min(count + count // 4 + 8, *used.shape)
    basis = np.random.default_rng(seed).standard_normal((len(rows), width), np.float32)
    for _ in range(rounds):
        basis = _orthonormal(dense_product(used, dense_product(flipped, basis)))
    found = _orthonormal(dense_product(flipped, basis))[:, :count]
    directions = np.zeros((matrix.shape[1], found.shape[1]), np.float32)
    directions[columns] = found
    return directions


def _orthonormal(vectors: Floats) -> Floats:
    """The left singular vectors of a tall matrix, leading first, without those lost in rounding."""
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    kept = np.flatnonzero(squares > 1e-6 * squares.max(initial=0))[::-1]
    return vectors @ (axes[:, kept] / np.sqrt(squares[kept])).astype(np.float32)


def _arrays(matrix: sparse.csr_array) -> tuple[Ints, Ints, Floats]:
    return (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.uint32),
        matrix.data.astype(np.float32),
    )


def _trimmed(
    matrix: sparse.csr_array, most: int, hashes: Hashes, importance: Floats | None
) -> sparse.csr_array:
    long_rows = np.flatnonzero(np.diff(matrix.indptr) > most)
    if len(long_rows):
        matrix = matrix.copy()
        for start, end in zip(matrix.indptr[long_rows], matrix.indptr[long_rows + 1], strict=True):
            columns = matrix.indices[start:end]
            sizes = matrix.data[start:end] if importance is None else importance[columns]
            order = np.lexsort((hashes[columns], -sizes))
            matrix.data[start + order[most:]] = 0
        matrix.eliminate_zeros()
    return matrix


@kernel
def _add_rows(starts: Ints, rows: Ints, weights: Floats, dense: Floats, product: Floats) -> None:
    width = np.uint64(dense.shape[1])
    for row in range(len(starts) - 1):
        entry, end = starts[row], starts[row + 1]
        # Four rows at a time, because reading and writing the sum costs as much as a row.
        while entry + 4 <= end:
            a, b = np.uint64(rows[entry]), np.uint64(rows[entry + 1])
            c, d = np.uint64(rows[entry + 2]), np.uint64(rows[entry + 3])
            wa, wb = weights[entry], weights[entry + 1]
            wc, wd = weights[entry + 2], weights[entry + 3]
            for k in range(width):
                product[row, k] += (wa * dense[a, k] + wb * dense[b, k]) + (
                    wc * dense[c, k] + wd * dense[d, k]
                )
            entry += 4
        for last in range(entry, end):
            a, wa = np.uint64(rows[last]), weights[last]
            for k in range(width):
                product[row, k] += wa * dense[a, k]


@kernel
def _add_column(starts: Ints, rows: Ints, weights: Floats, dense: Floats, product: Floats) -> None:
    """`_add_rows` for one column, whose sum stays in a register. The two round alike."""
    column = dense.ravel()
    for row in range(len(starts) - 1):
        start, end, total = np.uint64(starts[row]), np.uint64(starts[row + 1]), np.float32(0)
        rest = end - (end - start) % np.uint64(4)
        for a in range(start, rest, np.uint64(4)):
            b, c, d = a + np.uint64(1), a + np.uint64(2), a + np.uint64(3)
            total += (
                weights[a] * column[np.uint64(rows[a])] + weights[b] * column[np.uint64(rows[b])]
            ) + (weights[c] * column[np.uint64(rows[c])] + weights[d] * column[np.uint64(rows[d])])
        for a in range(rest, end):
            total += weights[a] * column[np.uint64(rows[a])]
        product[row, 0] = total


@kernel
def _largest_products(
    left_starts: Ints,
    left_columns: Ints,
    left_values: Floats,
    right_starts: Ints,
    right_columns: Ints,
    right_values: Floats,
    ranks: Hashes,
    keys: Hashes,
) -> None:
    """Fill each row of `keys`, an empty heap, with that row's entries."""
    sums, touched = np.zeros(len(ranks), np.float32), np.empty(len(ranks) + 1, np.uint32)
    for row in range(len(keys)):
        found = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            middle, weight = left_columns[entry], left_values[entry]
            for other in range(right_starts[middle], right_starts[middle + 1]):
                column, term = right_columns[other], weight * right_values[other]
                touched[found] = column
                found += (sums[column] == 0) & (term > 0)
                sums[column] += max(term, np.float32(0))
        lowest = np.float32(0)
        for column in touched[:found]:
            total, sums[column] = sums[column], 0
            if total >= lowest and column != row:
                key = key_of(total, ranks[column])
                if key > keys[row, 0]:
                    replace_least(keys, row, key)
                    lowest = value_of(keys[row, 0]) if keys[row, 0] else lowest
