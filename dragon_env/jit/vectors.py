"""Rows of `WIDTH` floats that compiled code keeps in vector registers. In Python they are NumPy arrays.

Numba's own loops over so few numbers spend more on checks than on arithmetic. Nothing here checks bounds.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from dragon_env.jit.intrinsics import operation

WIDTH = 32
if WIDTH.bit_count() != 1:  # LLVM pads any other vector in memory, and `total` adds by halves
    raise ValueError(f"WIDTH must be a power of two, not {WIDTH}")
Row = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_CACHE_LINE = 64


def new_rows(count: int) -> np.ndarray:
    """Rows of zeros, none of which straddles more cache lines than it must."""
    size = count * WIDTH * 4
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(count, WIDTH)


class _RowType(numba.types.Type):
    def __init__(self) -> None:
        super().__init__(name="Row")


_ROW = _RowType()


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Any) -> None:
        super().__init__(manager, row, _VECTOR)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _filled(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))


@operation(lambda rows, index: rows[index].copy())
def load(_context: Any, rows: Any, _index: Any) -> Any:
    """A row of a contiguous array of them."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, rows, *args), align=4)

    return _ROW(rows, numba.int64), generate


@operation(lambda rows, index, row: rows.__setitem__(index, row))
def store(_context: Any, rows: Any, _index: Any, _row: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, rows, *args[:2]), align=4)

    return numba.void(rows, numba.int64, _ROW), generate


@operation(lambda number: np.full(WIDTH, number, np.float32))
def repeated(_context: Any, _number: Any) -> Any:
    return _ROW(numba.float32), lambda _context, builder, _signature, args: _filled(builder, args[0])


@operation(lambda rows, index, column: np.full(WIDTH, rows[index, column], np.float32))
def spread(_context: Any, rows: Any, _index: Any, _column: Any) -> Any:
    """One number of a row, repeated."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        row = builder.bitcast(_address(context, builder, rows, *args[:2]), ir.FloatType().as_pointer())
        return _filled(builder, builder.load(builder.gep(row, [args[2]])))

    return _ROW(rows, numba.int64, numba.int64), generate


@operation(lambda row, gate: np.where(gate > 0, row, np.float32(0)))
def gated(_context: Any, _row: Any, _gate: Any) -> Any:
    """The row where the gate is positive, and 0 elsewhere."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        zeros = ir.Constant(_VECTOR, None)
        return builder.select(builder.fcmp_ordered(">", args[1], zeros), args[0], zeros)

    return _ROW(_ROW, _ROW), generate


@operation(np.sqrt)
def root(_context: Any, _row: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32"), args
        )

    return _ROW(_ROW), generate


@operation(np.sum)
def total(_context: Any, _row: Any) -> Any:
    """The sum of a row, by halves."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        row = args[0]
        while (half := row.type.count // 2) > 0:
            lanes = (
                ir.Constant(ir.VectorType(ir.IntType(32), half), [*range(at, at + half)]) for at in (0, half)
            )
            row = builder.fadd(*(builder.shuffle_vector(row, row, one) for one in lanes))
        return builder.extract_element(row, ir.IntType(32)(0))

    return numba.float32(_ROW), generate


def _define(sign: Any, instruction: str) -> None:
    type_callable(sign)(lambda _context: lambda left, right: _ROW if left == right == _ROW else None)

    @lower_builtin(sign, _RowType, _RowType)
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))  # so that a * b + c fuses


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
