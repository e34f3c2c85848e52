"""`observation="cards"`: a row for each card. Only `position.known` decides which cards may be named."""

import operator

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, NO_CARD
from dragon_env.engine.position import (
    FOUNDATION,
    POSITION,
    UNSEEN,
    count_face_down,
    count_home,
    reserve_size,
    talon_size,
)
from dragon_env.engine.pruning import reachable_cards
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.columns import Column, column, look_up, set_of, store_columns, where
from dragon_env.jit.intrinsics import count_bits
from dragon_env.jit.prefetch import CACHE_LINE, prefetch
from dragon_env.observe.card_chains import describe_chains
from dragon_env.observe.card_columns import CARD_COLUMNS, CARD_SHAPES, ROWS
from dragon_env.observe.card_features import describe_cards, describe_colours, describe_draws
from dragon_env.observe.card_places import CARD, RANK, SUIT, Places, find_places

# The cards of the same rank in the two suits of the other colour.
_LEVEL_A, _LEVEL_B = (N_RANKS * (SUIT ^ other) + RANK for other in (1, 2))
_COLOURS, _CHAINS = map(CARD_COLUMNS["derived_cards"].index, ("lead", "higher_above"))
_NO_COLOURS, _NO_CHAINS = (0,) * (_CHAINS - _COLOURS), (0,) * (len(CARD_COLUMNS["derived_cards"]) - _CHAINS)
_POSITION_SIZE = POSITION.itemsize
_in_order = operator.itemgetter(*CARD_SHAPES)
_PILE, _TABLE, _PROSPECTS, _TAKING = ROWS.values()


@helper
def _covers(at: Places) -> Column:
    return (at.pile_index == at.pile_face_down) & (at.pile_face_down > 0)


@helper
def _write_facts(position: Struct, at: Places, out: np.ndarray) -> None:
    rank, covers = column(RANK), _covers(at)
    identity = rank, column(SUIT), rank == position.rules.ranks - 1
    place = at.place, at.place == UNSEEN, at.place == FOUNDATION, at.in_pile, at.in_talon, at.home_gap
    depth = at.pile_index, at.above, at.pile_face_down, covers * at.pile_face_down
    is_top, is_bottom = at.in_pile & (at.above == 0), at.in_pile & (at.pile_index == 0)
    in_pile = is_top, is_bottom, at.in_pile & ~at.face_up, covers, at.place < reserve_size(position)
    in_talon = at.talon_index, at.in_talon & (at.talon_index == position.known.waste_size - 1)
    store_columns(out, N_CARDS, identity + place + depth + in_pile + in_talon)


@helper
def _write_links(position: Struct, at: Places, out: np.ndarray) -> None:
    rank, ranks = column(RANK), position.rules.ranks
    has_higher, has_lower = rank < ranks - 1, (rank > 0) & (rank < ranks)
    links = (
        where(has_higher, column(CARD) + 1, NO_CARD),
        where(has_lower, column(CARD) - 1, NO_CARD),
        at.under,
        at.over,
        where(at.in_pile, look_up(at.line, at.spot + at.above), NO_CARD),
        where(has_higher, column(_LEVEL_A) + 1, NO_CARD),
        where(has_higher, column(_LEVEL_B) + 1, NO_CARD),
        where(has_lower, column(_LEVEL_A) - 1, NO_CARD),
        where(has_lower, column(_LEVEL_B) - 1, NO_CARD),
    )
    store_columns(out, N_CARDS, links)


@helper
def _write_derived(position: Struct, at: Places, reachable: int, out: np.ndarray, links: np.ndarray) -> None:
    features = describe_cards(position, at, reachable)
    if position.rules.same_suit:
        chains, along_chains = describe_chains(position, at)
        store_columns(out, N_CARDS, features + _NO_COLOURS + chains)
        store_columns(links, N_CARDS, along_chains)
    else:
        store_columns(out, N_CARDS, features + describe_colours(position, at) + _NO_CHAINS)
        store_columns(links, N_CARDS, (NO_CARD, NO_CARD))


@helper
def _write_table(position: Struct, talon_unseen: int, piles: np.ndarray, table: Struct) -> None:
    view, reserve, face_down = position.known, reserve_size(position), count_face_down(position)
    empty_piles = empty_under_reserve = 0
    for pile in range(N_PILES):
        row, empty = piles[pile], view.height[pile] == 0
        row.height, row.face_down, row.top = view.height[pile], view.face_down[pile], position.top[pile]
        row.empty, row.under_reserve = empty, pile < reserve
        empty_piles += empty
        empty_under_reserve += empty & (pile < reserve)
    table.home, table.face_down, table.all_face_up = count_home(position), face_down, face_down == 0
    table.stock, table.waste, table.has_reserve = view.stock_size, view.waste_size, reserve > 0
    table.talon_unseen, table.has_talon_unseen = talon_unseen, talon_unseen > 0
    table.empty_piles, table.has_empty_pile = empty_piles, empty_piles > 0
    table.empty_under_reserve = empty_under_reserve


@helper
def _clear(memory: np.ndarray) -> None:
    flat = memory.flat
    for offset in range(memory.size):
        flat[offset] = 0


@helper
def _prefetch_next(row: np.ndarray) -> None:
    for offset in range(row.size, 2 * row.size, CACHE_LINE):
        prefetch(row, offset)


@kernel
def _write_rows(records: np.ndarray, offset: int, out: tuple[np.ndarray, ...]) -> None:
    """Each row of `records` has the bytes of a position, from `offset` on."""
    cards, links, piles, tables, derived, derived_links, derived_tables, derived_talon = out
    for row in range(len(records)):
        position = records[row, offset : offset + _POSITION_SIZE].view(POSITION)[0]
        _prefetch_next(records[row])
        at, reachable = find_places(position), reachable_cards(position)
        _prefetch_next(cards[row])
        _write_facts(position, at, cards[row])
        _prefetch_next(links[row])
        _prefetch_next(derived_talon[row])
        _write_links(position, at, links[row])
        _prefetch_next(derived[row])
        _write_derived(position, at, reachable, derived[row], derived_links[row])
        talon_unseen = talon_size(position) - count_bits(set_of(at.in_talon))
        _write_table(position, talon_unseen, piles[row].view(_PILE)[:, 0], tables[row].view(_TABLE)[0])
        _clear(derived_tables[row])
        _clear(derived_talon[row])
        prospects, takings = derived_tables[row].view(_PROSPECTS)[0], derived_talon[row].view(_TAKING)[:, 0]
        describe_draws(position, reachable, talon_unseen, set_of(_covers(at)), prospects, takings)


def write_cards(records: np.ndarray, out: dict[str, np.ndarray], offset: int = 0) -> None:
    """Fill `out`: for each key, a contiguous `uint8` array of shape `(len(records), *CARD_SHAPES[key])`.

    `records` are positions, or hold one each from byte `offset` on, which saves a batch from copying them.
    """
    if len(records):
        as_bytes = records[:, None].view(np.uint8)
        if not (as_bytes.flags.c_contiguous and as_bytes.flags.writeable):  # those would need other kernels
            as_bytes = as_bytes.copy()
        _write_rows(as_bytes, offset, _in_order(out))
