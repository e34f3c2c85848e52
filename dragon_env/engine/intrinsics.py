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


def _vector(width: int, values: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(width), len(values)), values)


@intrinsic
def spread_bits(_context: Any, words: Any, out: Any) -> Any:
    """Set byte `8 * bit + word` of `out` to that bit of that word, for 52 bits of eight 64-bit words."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        source = context.make_array(words)(context, builder, args[0]).data
        target = context.make_array(out)(context, builder, args[1]).data
        order = _vector(32, [8 * (byte % 8) + byte // 8 for byte in range(64)])
        data = builder.load(builder.bitcast(source, ir.VectorType(ir.IntType(8), 64).as_pointer()), align=8)
        # Word `i` now holds byte `i` of every word, so one shift of it gives eight bytes of output.
        data = builder.bitcast(builder.shuffle_vector(data, data, order), ir.VectorType(ir.IntType(64), 8))
        for bit in range(0, 52, 4):
            four = builder.shuffle_vector(data, data, _vector(32, [bit // 8] * 4))
            four = builder.lshr(four, _vector(64, [bit % 8 + lane for lane in range(4)]))
            four = builder.and_(four, _vector(64, [0x0101010101010101] * 4))
            address = builder.gep(target, [context.get_constant(numba.intp, 8 * bit)])
            builder.store(four, builder.bitcast(address, four.type.as_pointer()), align=1)

    return numba.void(words, out), generate


@intrinsic
def load_word(_context: Any, array: Any, _offset: Any) -> Any:
    """Eight bytes of a byte array, as one integer."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(array, numba.int64), generate
