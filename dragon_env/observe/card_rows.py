"""`observation="cards"`: a row for each card. Only `position.known` decides which cards may be named."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, NO_CARD, holds
from dragon_env.engine.position import (
    FOUNDATION,
    POSITION,
    UNSEEN,
    count_face_down,
    count_home,
    fits_on,
    reserve_size,
    talon_size,
)
from dragon_env.engine.pruning import reachable_cards
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import unsigned
from dragon_env.observe.card_columns import CARD_SHAPES, ROWS, SOME_UNSEEN_CARD, cards_space
from dragon_env.observe.card_features import describe_card, describe_chains, describe_draws, places_on_offer

__all__ = ["CARD_SHAPES", "cards_space", "observe_cards", "write_cards"]


def _fixed_rows(ranks: int) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of `cards` and `links`, with only what never changes in a deck of so many ranks."""
    card = np.arange(N_CARDS)
    suit, rank = np.divmod(card, N_RANKS)
    cards = np.zeros(N_CARDS, ROWS["cards"])
    cards["rank"], cards["suit"], cards["is_king"] = rank, suit, rank == ranks - 1
    links = np.full(CARD_SHAPES["links"], NO_CARD, np.uint8).ravel().view(ROWS["links"])
    for name, other in (("", suit), ("_a", suit ^ 1), ("_b", suit ^ 2)):
        links[f"higher{name}"] = np.where(rank + 1 < ranks, N_RANKS * other + rank + 1, NO_CARD)
        links[f"lower{name}"] = np.where((rank > 0) & (rank < ranks), N_RANKS * other + rank - 1, NO_CARD)
    return cards.view(np.uint8), links.view(np.uint8)


_FIXED_CARDS, _FIXED_LINKS = map(np.stack, zip(*map(_fixed_rows, range(N_RANKS + 1)), strict=True))


@helper
def _link(view: Struct, card: int) -> int:
    return SOME_UNSEEN_CARD if card != NO_CARD and view.place[unsigned(card)] == UNSEEN else card


@helper
def _write_pile(
    position: Struct, pile: int, offer: tuple[int, ...], rows: tuple[np.ndarray, ...], grid: np.ndarray
) -> int:
    """Write the rows of a pile's seen cards, and note them in `grid`. Returns its `covers` card, as a set."""
    cards, links, derived = rows
    view, settled = position.known, position.settled
    height, down, top = view.height[pile], view.face_down[pile], position.top[pile]
    if not height:
        return 0
    under_reserve, takes_here = pile < reserve_size(position), fits_on(position, top)
    card, over, breaks = top + 0, NO_CARD, 0
    for index in range(height - 1, -1, -1):
        row, link, features = cards[unsigned(card)], links[unsigned(card)], derived[unsigned(card)]
        under = position.under[unsigned(card)] + 0
        grid[pile, unsigned(index)] = card
        row.in_pile, row.pile_index, row.above = 1, index, height - 1 - index
        row.pile_face_down, row.face_down, row.under_reserve = down, index < down, under_reserve
        link.under, link.over, link.pile_top = under, over, top
        describe_card(position, card, offer, takes_here, row, features)
        in_order = (index > down) & holds(settled, card)
        features.in_order, features.heads_a_run, features.breaks = in_order, breaks == 0, breaks
        breaks += (index > down) - in_order
        if index <= down and _link(view, under) >= NO_CARD:
            link.under, row.is_bottom = _link(view, under), index == 0
            break
        card, over = under, card
    cards[top].is_top = 1
    lowest_face_up = cards[grid[pile, down]]
    lowest_face_up.covered, lowest_face_up.covers = down, down > 0
    return (down > 0) << grid[pile, down]


@helper
def _write_talon(
    position: Struct, offer: tuple[int, ...], reachable: int, rows: tuple[np.ndarray, ...]
) -> int:
    """Write the rows of the talon's seen cards, and return how many it has that are unseen."""
    cards, links, derived = rows
    view, waste_size = position.known, position.known.waste_size
    unseen, before = 0, NO_CARD
    for index in range(talon_size(position)):
        card = position.talon[index] + 0
        if view.place[unsigned(card)] == UNSEEN:
            card = SOME_UNSEEN_CARD
            unseen += 1
        else:
            row, features = cards[unsigned(card)], derived[unsigned(card)]
            row.in_talon, row.talon_index, row.waste_top = 1, index, index == waste_size - 1
            links[unsigned(card)].under = before
            describe_card(position, card, offer, 0, row, features)
            features.reachable, features.draw_phase = holds(reachable, card), unsigned(index) % unsigned(3)
        if before < NO_CARD:
            links[unsigned(before)].over = card
        before = card
    return unseen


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
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@helper
def _fill(target: np.ndarray, value: int) -> None:
    for index in range(len(target)):
        target[index] = value


@kernel
def _write_rows(
    positions: np.ndarray,
    out: tuple[np.ndarray, ...],
    as_bytes: tuple[np.ndarray, ...],
    spare: np.ndarray,
    grid: np.ndarray,
) -> None:
    """`as_bytes` is the memory of `out` again: blank rows are set fastest through it."""
    cards, links, piles, table, derived, derived_links, derived_table, derived_talon = out
    for at in range(len(positions)):
        position = positions[at]
        view, own = position.known, cards[at]
        _copy(_FIXED_CARDS[position.rules.ranks], as_bytes[0][at])
        _copy(_FIXED_LINKS[position.rules.ranks], as_bytes[1][at])
        _fill(as_bytes[4][at], 0)
        _fill(as_bytes[5][at], NO_CARD)
        _fill(as_bytes[6][at], 0)
        _fill(as_bytes[7][at], 0)
        for card in range(N_CARDS):
            row, place = own[card], view.place[card]
            row.place, row.unseen, row.home = place, place == UNSEEN, place == FOUNDATION
        rows, offer, reachable = (
            (own, links[at], derived[at]),
            places_on_offer(position),
            reachable_cards(position),
        )
        covers = 0
        for pile in range(N_PILES):
            covers |= _write_pile(position, pile, offer, rows, grid)
        talon_unseen = _write_talon(position, offer, reachable, rows)
        _write_table(position, talon_unseen, piles[at], table[at, 0])
        if position.rules.same_suit:
            describe_chains(position, grid, rows, derived_links[at])
        describe_draws(
            position, reachable, talon_unseen, covers, spare, derived_table[at, 0], derived_talon[at]
        )


def write_cards(positions: np.ndarray, out: dict[str, np.ndarray]) -> None:
    """Fill `out`: for each key, a contiguous `uint8` array of shape `(len(positions), *CARD_SHAPES[key])`."""
    if len(positions):
        if not (positions.flags.c_contiguous and positions.flags.writeable):  # those would need other kernels
            positions = positions.view(f"V{POSITION.itemsize}").copy().view(POSITION)  # quickest as bytes
        as_bytes = tuple(out[key].reshape(len(positions), -1) for key in ROWS)
        rows = tuple(map(np.ndarray.view, as_bytes, ROWS.values()))
        _write_rows(positions, rows, as_bytes, np.empty(1, POSITION), np.empty((N_PILES, N_CARDS), np.int8))


def observe_cards(positions: np.ndarray) -> dict[str, np.ndarray]:
    """The observations of an array of positions, as new arrays."""
    out = {key: np.empty((len(positions), *shape), np.uint8) for key, shape in CARD_SHAPES.items()}
    write_cards(positions, out)
    return out
