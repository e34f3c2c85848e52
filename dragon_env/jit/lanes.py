"""Operations on many words or bytes at once, with no branch: LLVM turns them into vector instructions.

None checks bounds, and arrays must be contiguous. Each has a twin in Python that says what it does.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from dragon_env.jit.intrinsics import operation

BLOCK = 16
_WORDS = 8
"""A set of moves is one vector of so many 64-bit words: a set of cards for each destination."""


def _vector(width: int, values: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(width), len(values)), values)


def _address(context: Any, builder: Any, kind: Any, array: Any, count: int) -> Any:
    """An array's first `count` items, as a pointer to one vector."""
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(start, ir.VectorType(ir.IntType(kind.dtype.bitwidth), count).as_pointer())


def _everywhere(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(_vector(value.type.width, [0] * count), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _vector(32, [0] * count))


def _flags(builder: Any, bits: Any, count: int) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _call(builder: Any, name: str, result: Any, *given: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in given])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)


def _spread_bits(moves: Any, deck_size: int, out: Any) -> None:
    out[: deck_size * _WORDS] = [cards >> card & 1 for card in range(deck_size) for cards in moves]


@operation(_spread_bits)
def spread_bits(_context: Any, moves: Any, deck_size: Any, out: Any) -> Any:
    """Set byte `8 * card + to` of `out` to whether a set of moves has that one. `deck_size` is a constant."""
    if not isinstance(deck_size, numba.types.IntegerLiteral):
        return None  # Numba then asks again, with the constant

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        source = _address(context, builder, moves, args[0], _WORDS)
        target = context.make_array(out)(context, builder, args[2]).data
        order = _vector(32, [8 * (byte % 8) + byte // 8 for byte in range(64)])
        data = builder.load(builder.bitcast(source, ir.VectorType(ir.IntType(8), 64).as_pointer()), align=8)
        # Word `i` now holds byte `i` of every word, so one shift of it gives eight bytes of output.
        data = builder.bitcast(builder.shuffle_vector(data, data, order), ir.VectorType(ir.IntType(64), 8))
        for first in range(0, deck_size.literal_value, 8):
            count = min(8, deck_size.literal_value - first)
            part = builder.shuffle_vector(data, data, _vector(32, [first // 8] * count))
            part = builder.lshr(part, _vector(64, list(range(count))))
            part = builder.and_(part, _vector(64, [0x0101010101010101] * count))
            address = builder.gep(target, [context.get_constant(numba.intp, 8 * first)])
            builder.store(part, builder.bitcast(address, part.type.as_pointer()), align=1)

    return numba.void(moves, deck_size, out), generate


@operation(lambda moves, cards: sum(bool(one & cards) << to for to, one in enumerate(moves)))
def destinations_of(_context: Any, moves: Any, _cards: Any) -> Any:
    """The set of destinations to which a set of moves takes any of these cards."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        sets = builder.load(_address(context, builder, moves, args[0], _WORDS), align=8)
        common = builder.and_(sets, _everywhere(builder, args[1], _WORDS))
        return _bits(builder, builder.icmp_signed("!=", common, _vector(64, [0] * _WORDS)))

    return numba.int64(moves, numba.int64), generate


def _drop_moves(moves: Any, cards: int, destinations: int) -> None:
    for to in range(_WORDS):
        moves[to] &= ~cards if destinations >> to & 1 else -1


@operation(_drop_moves)
def drop_moves(_context: Any, moves: Any, _cards: Any, _destinations: Any) -> Any:
    """Take out of a set of moves those of a set of cards to a set of destinations."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = _address(context, builder, moves, args[0], _WORDS)
        sets = builder.load(address, align=8)
        fewer = builder.and_(sets, _everywhere(builder, builder.not_(args[1]), _WORDS))
        builder.store(builder.select(_flags(builder, args[2], _WORDS), fewer, sets), address, align=8)

    return numba.void(moves, numba.int64, numba.int64), generate


@operation(lambda field, value: sum((item == value) << at for at, item in enumerate(field)))
def indices_of(_context: Any, field: Any, _value: Any) -> Any:
    """The set of indices at which a position's array of bytes has this value."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        (count,) = field.shape
        items = builder.load(_address(context, builder, field, args[0], count), align=1)
        return _bits(builder, builder.icmp_signed("==", items, _everywhere(builder, args[1], count)))

    return numba.int64(field, numba.int8), generate


@operation(lambda field, chosen: sum({1 << card for at, card in enumerate(field) if chosen >> at & 1}))
def pick_cards(_context: Any, field: Any, _chosen: Any) -> Any:
    """The set of those cards of a position's array whose indices are in the set `chosen`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        (count,) = field.shape
        wide = ir.VectorType(ir.IntType(64), count)
        cards = builder.zext(builder.load(_address(context, builder, field, args[0], count), align=1), wide)
        bits = builder.shl(_vector(64, [1] * count), cards)
        picked = builder.select(_flags(builder, args[1], count), bits, _vector(64, [0] * count))
        return _call(builder, f"llvm.vector.reduce.or.v{count}i64", wide.element, picked)

    return numba.int64(field, numba.int64), generate


@operation(lambda words, first, stop, word: word in list(words[first : min(first + BLOCK, stop)]))
def matches_among(_context: Any, words: Any, _first: Any, _stop: Any, _word: Any) -> Any:
    """Whether `word` is among the `BLOCK` 64-bit words from `first` on, short of `stop`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        lanes = _vector(64, list(range(BLOCK)))
        start = builder.gep(context.make_array(words)(context, builder, args[0]).data, [args[1]])
        inside = builder.icmp_signed("<", lanes, _everywhere(builder, builder.sub(args[2], args[1]), BLOCK))
        source, outside = builder.bitcast(start, lanes.type.as_pointer()), _vector(64, [0] * BLOCK)
        name = f"llvm.masked.load.v{BLOCK}i64.p0"
        block = _call(builder, name, lanes.type, source, ir.IntType(32)(8), inside, outside)
        equal = builder.icmp_signed("==", block, _everywhere(builder, args[3], BLOCK))
        return builder.icmp_signed("!=", _bits(builder, builder.and_(equal, inside)), ir.IntType(64)(0))

    return numba.boolean(words, numba.int64, numba.int64, numba.int64), generate
