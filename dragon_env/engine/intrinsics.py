"""Machine operations that Numba has no name for. None checks bounds; arrays must be contiguous."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

SCRATCH_SIZE = 64


@intrinsic
def lowest_bit(_context: Any, _bits: Any) -> Any:
    """The index of the lowest set bit of a non-zero integer."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.int64), generate


@intrinsic
def count_bits(_context: Any, _bits: Any) -> Any:
    """The number of set bits of an integer."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return numba.int64(numba.int64), generate


@intrinsic
def record_bytes(_context: Any, record: Any) -> Any:
    """A pointer to the bytes of a record."""
    pointer = numba.types.CPointer(numba.uint8)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(pointer))

    return pointer(record), generate


@intrinsic
def scratch(_context: Any) -> Any:
    """A pointer to `SCRATCH_SIZE` signed bytes on the stack. They are gone when the caller returns."""

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(numba.int8), SCRATCH_SIZE)

    return numba.types.CPointer(numba.int8)(), generate


@intrinsic
def copy_record(_context: Any, record: Any, array: Any) -> Any:
    """Write the bytes of a record to the start of an array."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target = context.make_array(array)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, target, args[0], context.get_constant(numba.intp, record.size), 1)

    return numba.void(record, array), generate


def bit_reader(bits: list[int]) -> Any:
    """An intrinsic `(source, out)` that sets byte `i` of `out` to bit `bits[i]` of `source`."""

    def vector(width: int, values: list[int]) -> ir.Constant:
        return ir.Constant(ir.VectorType(ir.IntType(width), len(values)), values)

    @intrinsic
    def read_bits(_context: Any, source: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            start = context.make_array(source)(context, builder, args[0]).data
            target = context.make_array(out)(context, builder, args[1]).data
            whole = ir.VectorType(ir.IntType(8), max(bits) // 8 + 1)
            data = builder.load(builder.bitcast(start, whole.as_pointer()), align=1)
            for first in range(0, len(bits), 32):
                chunk = bits[first : first + 32]
                picked = builder.shuffle_vector(data, data, vector(32, [bit // 8 for bit in chunk]))
                picked = builder.and_(picked, vector(8, [1 << bit % 8 for bit in chunk]))
                is_set = builder.icmp_unsigned("!=", picked, vector(8, [0] * len(chunk)))
                address = builder.gep(target, [context.get_constant(numba.intp, first)])
                address = builder.bitcast(address, picked.type.as_pointer())
                builder.store(builder.zext(is_set, picked.type), address, align=1)

        return numba.void(source, out), generate

    return read_bits
