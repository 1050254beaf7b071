"""Four additions as one vector instruction, which numba does not find by itself."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ltlab.plugin import Floats

LANES = 4


def aligned_rows(count: int) -> Floats:
    """A zeroed count × 4 table, none of whose rows straddles two cache lines."""
    cells = np.zeros(LANES * (count + 1))
    first = -cells.ctypes.data % (LANES * cells.itemsize) // cells.itemsize
    return cells[first : first + LANES * count].reshape(count, LANES)


def _add_products(typing_context: Any, table: Any, row: Any, left: Any, right: Any) -> Any:
    """Inside a kernel: `table[row] += left * right`, for two tuples of four floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def as_vector(values: Any) -> Any:
            packed = ir.Constant(vector, None)
            for lane in range(LANES):
                value = builder.extract_value(values, lane)
                packed = builder.insert_element(packed, value, ir.IntType(32)(lane))
            return packed

        cells = context.make_array(table)(context, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(cells, vector.as_pointer()), [arguments[1]])
        product = builder.fmul(as_vector(arguments[2]), as_vector(arguments[3]))
        builder.store(builder.fadd(builder.load(place, align=8), product), place, align=8)

    return types.void(table, types.int64, left, right), generate


add_products: Any = intrinsic(_add_products)
