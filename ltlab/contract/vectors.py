"""Short arrays that a kernel keeps in vector registers.

Numba keeps no array in registers, and vectorises a short loop poorly. Inside a kernel, `load`,
`pack` and `fill` make a vector whose width is a constant. Vectors take `+ - * /`, `> <=` and `&`,
with each other or with a number on the right. Each lane rounds as a lone number would, so results
do not depend on the processor's vector width.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ltlab.arrays import Floats
from ltlab.contract.kernels import kernel

Vector = Any
"""A vector inside a kernel."""
PLACE = ir.IntType(32)
CACHE_LINE = 64


@kernel
def aligned(size: int, dtype: Any) -> Floats:
    """`size` zeros that start a cache line, so that no vector straddles two."""
    cells = np.zeros(size + CACHE_LINE, dtype)
    first = -np.int64(cells.ctypes.data) % CACHE_LINE // cells.itemsize
    return cells[first : first + size]


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.width))


def _address(context: Any, builder: Any, table: Any, values: Any, kind: Any) -> Any:
    """Of a vector in a table. `values` starts with the table and the row."""
    array, row = values[:2]
    cells = context.make_array(table)(context, builder, array).data
    return builder.gep(builder.bitcast(cells, context.get_value_type(kind).as_pointer()), [row])


def _packed(context: Any, builder: Any, kind: VectorType, numbers: list[Any]) -> Any:
    vector = ir.Constant(context.get_value_type(kind), None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, PLACE(lane))
    return vector


@intrinsic(prefer_literal=True)
def load(typing: Any, table: Any, row: Any, width: Any) -> Any:
    """Row `row` of a contiguous array that is read as rows of `width` numbers. Unchecked."""
    if not isinstance(width, types.IntegerLiteral) or table.layout != "C":
        return None
    kind = VectorType(table.dtype, width.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, table, values, kind), align=4)

    return kind(table, types.int64, width), generate


@intrinsic
def store(typing: Any, table: Any, row: Any, vector: Any) -> Any:
    """The reverse of `load`."""
    if table.layout != "C" or table.dtype != vector.dtype:
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, table, values, vector), align=4)

    return types.void(table, types.int64, vector), generate


@intrinsic
def pack(typing: Any, numbers: Any) -> Any:
    """The vector of a tuple's numbers."""
    kind = VectorType(numbers.dtype, numbers.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _packed(context, builder, kind, cgutils.unpack_tuple(builder, values[0]))

    return kind(numbers), generate


@intrinsic
def fill(typing: Any, number: Any, like: Any) -> Any:
    """A vector of the same type as `like`, with the number in every lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _packed(context, builder, like, values[:1])
        lanes = ir.Constant(ir.VectorType(PLACE, like.width), None)
        return builder.shuffle_vector(first, first, lanes)

    return like(like.dtype, like), generate


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen(mask, chosen, otherwise), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.width))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), generate


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name, kind = f"llvm.sqrt.v{vector.width}f{vector.dtype.bitwidth}", values[0].type
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind]), name
        )
        return builder.call(function, values)

    return vector(vector), generate


def _define_operator(python: Any, instruction: str, *sign: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        kind = VectorType(types.boolean, left.width) if sign else left
        return kind(left, left), lambda _, b, __, values: getattr(b, instruction)(*sign, *values)

    def with_vector(left: Any, right: Any) -> Any:
        return apply(left, right)

    def with_number(left: Any, right: Any) -> Any:
        return apply(left, fill(right, left))

    @overload(python)
    def choose(left: Any, right: Any) -> Any:
        if not isinstance(left, VectorType):
            return None
        return with_vector if right == left else with_number


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
_define_operator(operator.and_, "and_")
_define_operator(operator.gt, "fcmp_ordered", ">")
_define_operator(operator.le, "fcmp_ordered", "<=")
