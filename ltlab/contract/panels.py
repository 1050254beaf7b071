"""A sparse matrix times a dense one, a panel of columns at a time, with the sums in registers.

A panel stays in a core's own cache while every sparse row passes over it. Numba keeps no array in
registers, so the inner loop is written in LLVM's vector instructions.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ltlab.arrays import Floats, Ints
from ltlab.contract.kernels import kernel

WIDTH = 64
CACHE_LINE = 64


def add_by_panels(
    starts: Ints, rows: Ints, weights: Floats, dense: Floats, product: Floats
) -> None:
    """Set `product` to the CSR matrix (`weights`, `rows`, `starts`) times `dense`."""
    # Aligning a panel with the cache lines pays only if each of its rows is read many times.
    if dense.shape[1] == WIDTH and len(rows) < 32 * len(dense):
        return _multiply(starts, rows, weights, dense, 0, product)
    cells = np.zeros(len(dense) * WIDTH + CACHE_LINE, np.float32)
    skipped = -cells.ctypes.data % CACHE_LINE // cells.itemsize
    panel = cells[skipped : skipped + len(dense) * WIDTH].reshape(-1, WIDTH)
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
        _sum_rows(panel, rows, weights, np.int64(starts[row]), np.int64(starts[row + 1]), sums)
        for column in range(width):
            product[row, offset + column] = sums[column]


def _define_sum_rows(
    typing: Any, panel: Any, rows: Any, weights: Any, start: Any, end: Any, sums: Any
) -> Any:
    """Inside a kernel: `sums = weights[start:end] @ panel[rows[start:end]]`.

    Terms are added four at a time, in the order of `products._add_rows`, so the two round alike.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, number = ir.VectorType(ir.FloatType(), WIDTH), ir.IntType(64)
        panel, rows, weights, sums = (
            context.make_array(signature.args[place])(context, builder, arguments[place]).data
            for place in (0, 1, 2, 5)
        )
        start, end = arguments[3:5]
        panel, zeros = builder.bitcast(panel, vector.as_pointer()), ir.Constant(vector, None)

        def term(entry: Any, later: int = 0) -> Any:
            place = [builder.add(entry, number(later))]
            values = builder.load(
                builder.gep(panel, [builder.load(builder.gep(rows, place))]), align=4
            )
            one = builder.insert_element(
                zeros, builder.load(builder.gep(weights, place)), number(0)
            )
            everywhere = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
            return builder.fmul(builder.shuffle_vector(one, zeros, everywhere), values)

        total = cgutils.alloca_once_value(builder, zeros)
        rest = builder.sub(end, builder.and_(builder.sub(end, start), number(3)))
        with cgutils.for_range_slice(builder, start, rest, number(4)) as (entry, _):
            a, b, c, d = (term(entry, later) for later in range(4))
            four = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
            builder.store(builder.fadd(builder.load(total), four), total)
        with cgutils.for_range_slice(builder, rest, end, number(1)) as (entry, _):
            builder.store(builder.fadd(builder.load(total), term(entry)), total)
        builder.store(builder.load(total), builder.bitcast(sums, vector.as_pointer()), align=4)

    return types.void(panel, rows, weights, start, end, sums), generate


_sum_rows: Any = intrinsic(_define_sum_rows)
