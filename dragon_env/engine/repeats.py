"""Telling when a move would go back to an earlier position.

A position's key is the XOR of the changes since the last irreversible move, each a hash of what a visible
card lay on and lies on now. So no key depends on an unseen card.
"""

import numpy as np

from dragon_env.engine.cards import (
    N_CARDS,
    NO_CARD,
    STOCK_ACTION,
    TO_FOUNDATION,
    action_of,
    destination,
    holds,
    moved_card,
)
from dragon_env.engine.deals import mix
from dragon_env.engine.moves import STOCK_BIT, draw_shows_new_card, foundation_tops, waste_after_draw
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import lowest_bit, unsigned
from dragon_env.jit.lanes import BLOCK, destinations_of, drop_moves, matches_among

IRREVERSIBLE = 0


@helper
def _swap(card: int, old: int, new: int) -> int:
    return np.int64(mix(64 * card + old + 1) ^ mix(64 * card + new + 1)).item()


@helper
def _reversible(position: Struct) -> int:
    """The cards that could move back, and the stock action if it shows nothing new."""
    draws_again = position.rules.draw != 0 and not draw_shows_new_card(position)
    return position.settled | foundation_tops(position) | STOCK_BIT * draws_again


@helper
def _reversible_change(position: Struct, action: int) -> int:
    view = position.known
    card, to = unsigned(moved_card(action)), destination(action)
    if action == STOCK_ACTION:
        return _swap(NO_CARD, view.waste_size, waste_after_draw(position, view.waste_size))
    under, onto = position.under[card], position.top[min(to, TO_FOUNDATION - 1)]
    old = N_CARDS + view.place[card] if under == NO_CARD else under
    return _swap(card, old, N_CARDS + to if (to == TO_FOUNDATION) | (onto == NO_CARD) else onto)


@helper
def key_change(position: Struct, action: int) -> int:
    """What a legal move does to the key, or `IRREVERSIBLE` if no earlier position can follow it."""
    if holds(_reversible(position), moved_card(action)):
        return _reversible_change(position, action)
    return IRREVERSIBLE


@helper
def _is_among(keys: np.ndarray, count: int, key: int) -> bool:
    found = False
    for first in range(0, count, BLOCK):
        found |= matches_among(keys, first, count, key)
    return found


@helper
def drop_repeats(position: Struct, keys: np.ndarray, count: int, moves: np.ndarray) -> None:
    """Drop moves to any of the first `count` keys, of which the last is the position's own."""
    if count == 1:
        return
    reversible, own = _reversible(position), keys[count - 1]
    destinations = destinations_of(moves, reversible)
    while destinations:
        to = lowest_bit(destinations)
        destinations &= destinations - 1
        cards = moves[to] & reversible
        while cards:
            card = lowest_bit(cards)
            cards &= cards - 1
            key = own ^ _reversible_change(position, action_of(card, to))
            drop_moves(moves, _is_among(keys, count, key) << card, 1 << to)


@helper
def draws_repeat(position: Struct, keys: np.ndarray, count: int, draws: int) -> bool:
    """Whether any of so many stock actions in a row, through a stock that is all seen, would be dropped."""
    now = then = position.known.waste_size + 0
    repeats = False
    for _ in range(draws):
        then = waste_after_draw(position, then)
        repeats |= _is_among(keys, count, keys[count - 1] ^ _swap(NO_CARD, now, then))
    return repeats
