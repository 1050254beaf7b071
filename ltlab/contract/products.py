"""The sparse products that rankers and cosine spaces spend their time in."""

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Hashes, Ints, starts_of
from ltlab.contract.kernels import Index, kernel
from ltlab.contract.panels import WIDTH, add_by_panels

MOST_PARTNERS = 3_000
"""Entries kept in each row of the right-hand matrix, so that no row costs its length squared."""


def dense_product(left: sparse.csr_array, right: Floats) -> Floats:
    """`left @ right` in single precision. SciPy's own uses no wide vector instructions."""
    right = np.ascontiguousarray(right, dtype=np.float32)
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    # Copying panels pays only if their rows are wide, and each is read several times.
    is_heavy = left.nnz >= 4 * len(right) and 4 * right.shape[1] >= WIDTH
    add = add_by_panels if is_heavy else _add_rows
    add(left.indptr, left.indices, left.data.astype(np.float32, copy=False), right, product)
    return product


def largest_products(
    left: sparse.csr_array,
    right: sparse.csr_array,
    count: int,
    hashes: Hashes,
    partners: int = MOST_PARTNERS,
) -> sparse.csr_array:
    """The `count` largest positive entries in each row of `left @ right`, off its diagonal.

    Each row lists them from the largest down. `hashes` has one for each column, and breaks ties.
    Only the `partners` largest entries of each row of `right` take part.
    """
    right = _trimmed(sparse.csr_array(right), partners, hashes)
    count = min(count, right.shape[1])
    lengths, columns, values = _largest_products(
        *_arrays(sparse.csr_array(left)), *_arrays(right), count, hashes
    )
    kept = np.arange(count) < lengths[:, None]
    starts = starts_of(lengths).astype(np.int32)
    return sparse.csr_array((values[kept], columns[kept], starts), (len(lengths), right.shape[1]))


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


def _trimmed(matrix: sparse.csr_array, most: int, hashes: Hashes) -> sparse.csr_array:
    long_rows = np.flatnonzero(np.diff(matrix.indptr) > most)
    if len(long_rows):
        matrix = matrix.copy()
        for start, end in zip(matrix.indptr[long_rows], matrix.indptr[long_rows + 1], strict=True):
            order = np.lexsort((hashes[matrix.indices[start:end]], -matrix.data[start:end]))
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
def _largest_products(
    left_starts: Ints,
    left_columns: Ints,
    left_values: Floats,
    right_starts: Ints,
    right_columns: Ints,
    right_values: Floats,
    count: int,
    hashes: Hashes,
) -> tuple[Ints, Ints, Floats]:
    rows = len(left_starts) - 1
    lengths = np.zeros(rows, np.int64)
    columns, values = np.empty((rows, count), np.int32), np.empty((rows, count), np.float32)
    sums, touched = np.zeros(len(hashes), np.float32), np.empty(len(hashes) + 1, np.uint32)
    for row in range(rows):
        found = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            middle, weight = left_columns[entry], left_values[entry]
            for other in range(right_starts[middle], right_starts[middle + 1]):
                column, term = right_columns[other], weight * right_values[other]
                touched[found] = column
                found += (sums[column] == 0) & (term > 0)
                sums[column] += max(term, np.float32(0))
        best, size = columns[row], 0
        for column in touched[:found]:
            if column == row:
                continue
            if size < count:
                best[size] = column
                size += 1
                _rise(best, size - 1, sums, hashes)
            elif _is_worse(best[0], np.int32(column), sums, hashes):
                best[0] = column
                _sink(best, size, sums, hashes)
        for last in range(size - 1, -1, -1):
            best[0], best[last] = best[last], best[0]
            values[row, last] = sums[best[last]]
            _sink(best, last, sums, hashes)
        lengths[row] = size
        for column in touched[:found]:
            sums[column] = 0
    return lengths, columns, values


@kernel
def _is_worse(one: Index, other: Index, sums: Floats, hashes: Hashes) -> bool:
    return sums[one] < sums[other] or (sums[one] == sums[other] and hashes[one] > hashes[other])


@kernel
def _sink(heap: Ints, size: int, sums: Floats, hashes: Hashes) -> None:
    """Restore the heap after its top was replaced."""
    place, column = 0, heap[0]
    while 2 * place + 1 < size:
        left, right = 2 * place + 1, min(2 * place + 2, size - 1)
        child = right if _is_worse(heap[right], heap[left], sums, hashes) else left
        if not _is_worse(heap[child], column, sums, hashes):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = column


@kernel
def _rise(heap: Ints, place: int, sums: Floats, hashes: Hashes) -> None:
    """Restore a heap that has the worst column on top, after one was put at `place`."""
    column = heap[place]
    while place > 0 and _is_worse(column, heap[(place - 1) // 2], sums, hashes):
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = column
