"""Columns of 64 bytes or flags that compiled code keeps in vector registers. In Python they are NumPy arrays.

They take NumPy's operators, also with a plain number on the right, so that code for all cards at once has
no loop and no branch. Bytes are signed. Nothing here checks bounds.
"""

import operator
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from dragon_env.jit.intrinsics import _bytes_of, operation
from dragon_env.jit.lanes import _bits, _call, _everywhere, _vector

LENGTH = 64
Column = Any

# A column is kept as two halves: LLVM would take a vector of flags that no register holds apart bit by bit.
_HALF = LENGTH // 2
_LANE = 16  # most processors can shuffle bytes only within so many
_BYTE = ir.IntType(8)
_ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_LOGIC = {operator.and_: "and_", operator.or_: "or_"}
_COMPARISONS = {operator.eq: "==", operator.ne: "!=", operator.lt: "<", operator.gt: ">", operator.ge: ">="}


class _ColumnType(numba.types.Type):
    pass


_BYTES, _FLAGS = _ColumnType("Bytes"), _ColumnType("Flags")


@register_model(_ColumnType)
class _ColumnModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        half = ir.VectorType(_BYTE if kind == _BYTES else ir.IntType(1), _HALF)
        super().__init__(manager, kind, ir.ArrayType(half, 2))


def _halves(builder: Any, value: Any) -> list[Any]:
    """Those of a column, or of a number in every place."""
    if isinstance(value.type, ir.ArrayType):
        return cgutils.unpack_tuple(builder, value)
    return [_everywhere(builder, value if value.type.width == 1 else builder.trunc(value, _BYTE), _HALF)] * 2


def _by_halves(builder: Any, function: Any, *values: Any) -> Any:
    return cgutils.pack_array(builder, list(map(function, *(_halves(builder, value) for value in values))))


def _as_bytes(builder: Any, half: Any) -> Any:
    return builder.zext(half, ir.VectorType(_BYTE, _HALF))


def _apply(builder: Any, sign: Any, left: Any, right: Any) -> Any:
    if sign not in _LOGIC or left.type != right.type:
        left, right = _as_bytes(builder, left), _as_bytes(builder, right)
    if sign in _COMPARISONS:
        return builder.icmp_signed(_COMPARISONS[sign], left, right)
    return getattr(builder, (_ARITHMETIC | _LOGIC)[sign])(left, right)


def _define(sign: Any) -> None:
    def result(left: Any, _right: Any) -> Any:
        if left not in (_BYTES, _FLAGS):
            return None
        return _FLAGS if sign in _COMPARISONS else left if sign in _LOGIC else _BYTES

    type_callable(sign)(lambda _context: result)

    @lower_builtin(sign, _ColumnType, numba.types.Any)
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _by_halves(builder, lambda left, right: _apply(builder, sign, left, right), *args)


for _sign in _ARITHMETIC | _LOGIC | _COMPARISONS:
    _define(_sign)
type_callable(operator.invert)(lambda _context: lambda flags: _FLAGS if flags == _FLAGS else None)
lower_builtin(operator.invert, _FLAGS)(
    lambda _context, builder, _, args: _by_halves(builder, builder.not_, *args)
)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, _vector(32, list(order)))


def _pointer(context: Any, builder: Any, kind: Any, memory: Any) -> Any:
    """To the first byte of an array, or of `scratch`."""
    is_array = isinstance(kind, numba.types.Array)
    start = context.make_array(kind)(context, builder, memory).data if is_array else memory
    return builder.bitcast(start, _BYTE.as_pointer())


def _vector_at(builder: Any, start: Any, offset: int, count: int = _HALF) -> Any:
    address = builder.gep(start, [ir.IntType(64)(offset)])
    return builder.bitcast(address, ir.VectorType(_BYTE, count).as_pointer())


def _load(builder: Any, start: Any) -> Any:
    return cgutils.pack_array(
        builder, [builder.load(_vector_at(builder, start, at), align=1) for at in (0, _HALF)]
    )


def _store(builder: Any, start: Any, values: Any) -> None:
    for at, half in zip((0, _HALF), _halves(builder, values), strict=True):
        builder.store(half, _vector_at(builder, start, at), align=1)


@operation(lambda memory: np.resize(_bytes_of(memory).view(np.int8), LENGTH))
def column(_context: Any, memory: Any) -> Any:
    """The bytes from the start of an array or of `scratch`. A shorter field must have others after it."""
    return _BYTES(memory), lambda context, builder, _, args: _load(
        builder, _pointer(context, builder, memory, *args)
    )


@operation(lambda memory, values: memory.__setitem__(slice(LENGTH), values))
def store_column(_context: Any, memory: Any, _values: Any) -> Any:
    """The inverse of `column`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        _store(builder, _pointer(context, builder, memory, args[0]), args[1])

    return numba.void(memory, _BYTES), generate


@operation(lambda bits: np.array([bits >> at & 1 for at in range(LENGTH)], np.bool_))
def flags_of(_context: Any, _bits: Any) -> Any:
    """The members of a set."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = builder.bitcast(args[0], ir.VectorType(_BYTE, 8))
        own_bits, halves = _vector(8, [1 << at % 8 for at in range(_HALF)]), []
        for start in (0, _HALF):
            spread = _shuffle(builder, parts, parts, ((start + at) // 8 for at in range(_HALF)))
            halves.append(_apply(builder, operator.eq, builder.and_(spread, own_bits), own_bits))
        return cgutils.pack_array(builder, halves)

    return _FLAGS(numba.int64), generate


@operation(lambda flags: int(np.packbits(flags, bitorder="little").view(np.int64)[0]))
def set_of(_context: Any, _flags: Any) -> Any:
    """The inverse of `flags_of`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        low, high = (_bits(builder, half) for half in _halves(builder, args[0]))
        return builder.or_(low, builder.shl(high, high.type(_HALF)))

    return numba.int64(_FLAGS), generate


@operation(lambda flags, yes, no: np.array(np.where(flags, yes, no), np.int8))
def where(_context: Any, _flags: Any, yes: Any, no: Any) -> Any:
    """Each of `yes` and `no` is a column of bytes or an integer."""
    return _BYTES(_FLAGS, yes, no), lambda _context, builder, _, args: _by_halves(
        builder, builder.select, *args
    )


def _shifted(builder: Any, values: Any, by: int) -> Any:
    low, high = _halves(builder, values)
    zeros, start = ir.Constant(low.type, None), by if by >= 0 else by + _HALF
    pairs = [(low, high), (high, zeros)] if by >= 0 else [(zeros, low), (low, high)]
    return cgutils.pack_array(
        builder, [_shuffle(builder, *pair, range(start, start + _HALF)) for pair in pairs]
    )


@operation(lambda values, by: np.pad(values, LENGTH)[LENGTH + by :][:LENGTH])
def shifted(_context: Any, _values: Any, by: Any) -> Any:
    """For each index, the byte that lies `by` further on, or 0. `by` is a constant from -32 to 32."""
    if not isinstance(by, numba.types.IntegerLiteral):
        return None  # Numba then asks again, with the constant
    return _BYTES(_BYTES, by), lambda _context, builder, _, args: _shifted(builder, args[0], by.literal_value)


@operation(lambda values: np.cumsum(values, dtype=np.int8))
def running_sums(_context: Any, _values: Any) -> Any:
    """For each index, the sum of the bytes up to and including it."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        (sums,) = args
        for doublings in range(_HALF.bit_length()):
            sums = _by_halves(builder, builder.add, sums, _shifted(builder, sums, -(1 << doublings)))
        return sums

    return _BYTES(_BYTES), generate


def _look_up_in_a_loop(builder: Any, table: Any, indices: Any) -> Any:
    entries, found = (cgutils.alloca_once(builder, _BYTE, LENGTH) for _ in range(2))
    _store(builder, entries, table)
    _store(builder, found, indices)
    with cgutils.for_range(builder, ir.IntType(64)(LENGTH)) as loop:
        own = builder.gep(found, [loop.index])
        builder.store(builder.load(builder.gep(entries, [builder.load(own)])), own)
    return _load(builder, found)


def _look_up(context: Any, builder: Any, table: Any, indices: Any, size: int) -> Any:
    """LLVM has no portable shuffle by indices that are not constants."""
    if "+avx2" not in context.codegen().magic_tuple()[2].split(","):
        return _look_up_in_a_loop(builder, table, indices)
    low, high = _halves(builder, table)
    lanes = [_shuffle(builder, low, high, [*range(at, at + _LANE)] * 2) for at in range(0, size, _LANE)]

    def look_up_half(wanted: Any) -> Any:
        found, *later = (_call(builder, "llvm.x86.avx2.pshuf.b", wanted.type, lane, wanted) for lane in lanes)
        for number, here in enumerate(later, 1):
            reaches = builder.icmp_signed(">=", wanted, _vector(8, [number * _LANE] * _HALF))
            found = builder.select(reaches, here, found)
        return found

    return _by_halves(builder, look_up_half, indices)


def _lookup(size: int) -> Any:
    @operation(lambda table, indices: np.asarray(table)[np.asarray(indices)])
    def lookup(_context: Any, _table: Any, _indices: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return _look_up(context, builder, args[0], args[1], size)

        return _BYTES(_BYTES, _BYTES), generate

    return lookup


look_up = _lookup(LENGTH)
"""`table[indices]`, for two columns."""
look_up_16 = _lookup(_LANE)
"""The same, in a quarter of the time, for indices below 16."""


def _rows_of(builder: Any, halves: list[Any]) -> Iterator[Any]:
    """Interleave 1, 2, 4, 8 or 16 vectors, each lane on its own; lazily, to save registers."""
    if len(halves) == 1:
        yield halves[0]
        return
    unit = len(halves) // 2
    lower = [
        lane + at // (2 * unit) * unit + at % unit + at // unit % 2 * _HALF
        for lane in (0, _LANE)
        for at in range(_LANE)
    ]
    for pair in zip(_rows_of(builder, halves[:unit]), _rows_of(builder, halves[unit:]), strict=True):
        yield _shuffle(builder, *pair, lower)
        yield _shuffle(builder, *pair, (at + _LANE // 2 for at in lower))


def _store_group(builder: Any, out: Any, rows: int, width: int, first: int, group: list[Any]) -> None:
    """Write up to 16 columns, from column `first` on. Their padding spills into the start of the next row."""
    padded = 1 << (len(group) - 1).bit_length()
    padding = [ir.Constant(ir.VectorType(_BYTE, _HALF), ir.Undefined)] * (padded - len(group))
    stored = _LANE if padded == width else padded
    for half in range(2):
        vectors = _rows_of(builder, [_as_bytes(builder, one[half]) for one in group] + padding)
        for number, vector in enumerate(vectors):
            for start in range(0, _HALF, stored):
                lane_start = half * _HALF + start // _LANE * _LANE
                offset = (lane_start + (number * _LANE + start % _LANE) // padded) * width + first
                # Nothing may spill past a lane's last row: the next one is written already, or is not ours.
                if (count := min(stored, min(lane_start + _LANE, rows) * width - offset)) > 0:
                    part = _shuffle(builder, vector, vector, range(start, start + count))
                    builder.store(part, _vector_at(builder, out, offset, count), align=1)


def _store_columns(out: Any, rows: int, columns: Any) -> None:
    out[:] = np.stack([np.broadcast_to(one, LENGTH)[:rows] for one in columns], axis=1)


@operation(_store_columns)
def store_columns(_context: Any, out: Any, rows: Any, columns: Any) -> Any:
    """Fill a contiguous table of bytes from a tuple of columns or numbers. `rows` is a constant."""
    if not isinstance(rows, numba.types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target = _pointer(context, builder, out, args[0])
        each = [_halves(builder, one) for one in cgutils.unpack_tuple(builder, args[2])]
        for first in reversed(range(0, len(each), _LANE)):
            _store_group(builder, target, rows.literal_value, len(each), first, each[first : first + _LANE])

    return numba.void(out, rows, columns), generate
