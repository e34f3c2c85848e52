"""Machine operations that Numba has no name for. None checks bounds; arrays must be contiguous.

Each has a twin in Python, which says what it does and runs where nothing is compiled.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from dragon_env.jit.interpreted import interpreted

SCRATCH_SIZE = 64


def operation(twin: Callable[..., Any]) -> Callable[[Any], Any]:
    """Numba's `intrinsic`, but a call from Python runs `twin`."""

    def decorate(definition: Any) -> Any:
        made = intrinsic(definition)
        made.__class__ = type("Operation", (type(made),), {"__call__": staticmethod(interpreted(twin))})
        return made

    return decorate


def _bytes_of(value: Any) -> Any:
    return np.asarray(value).reshape(-1).view(np.uint8)


def _copy_bytes(source: Any, out: Any) -> None:
    _bytes_of(out)[: len(_bytes_of(source))] = _bytes_of(source)


@operation(lambda value: np.uint64(int(value) % (1 << 64)))
def as_bits(_context: Any, value: Any) -> Any:
    """An integer as a uint64 of the same bits."""
    wide = numba.uint64 if value == numba.uint64 else numba.int64
    return numba.uint64(wide), lambda _context, _builder, _signature, args: args[0]


@operation(lambda index: index)
def unsigned(_context: Any, _index: Any) -> Any:
    """An index from 0 to 255. Numba then leaves out its test for a negative one."""
    return numba.uint8(numba.uint8), lambda _context, _builder, _signature, args: args[0]


@operation(lambda bits: (bits & -bits).bit_length() - 1)
def lowest_bit(_context: Any, _bits: Any) -> Any:
    """The index of the lowest set bit of a non-zero integer."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.int64), generate


@operation(lambda bits: (bits % (1 << 64)).bit_count())
def count_bits(_context: Any, _bits: Any) -> Any:
    """The number of set bits of an integer."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return numba.int64(numba.int64), generate


@operation(_bytes_of)
def record_bytes(_context: Any, record: Any) -> Any:
    """A pointer to the bytes of a record."""
    pointer = numba.types.CPointer(numba.uint8)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(pointer))

    return pointer(record), generate


@operation(lambda: np.zeros(SCRATCH_SIZE, np.int8))
def scratch(_context: Any) -> Any:
    """A pointer to `SCRATCH_SIZE` signed bytes on the stack. They are gone when the caller returns."""

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(numba.int8), SCRATCH_SIZE)

    return numba.types.CPointer(numba.int8)(), generate


@operation(_copy_bytes)
def copy_record(_context: Any, record: Any, array: Any) -> Any:
    """Write the bytes of a record to the start of an array."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target = context.make_array(array)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, target, args[0], context.get_constant(numba.intp, record.size), 1)

    return numba.void(record, array), generate


@operation(lambda array, offset: _bytes_of(array)[offset : offset + 8].view(np.int64)[0])
def load_word(_context: Any, array: Any, _offset: Any) -> Any:
    """Eight bytes of a byte array, or from a pointer, as one integer."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        is_array = isinstance(array, numba.types.Array)
        start = context.make_array(array)(context, builder, args[0]).data if is_array else args[0]
        address = builder.gep(start, [args[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(array, numba.int64), generate
