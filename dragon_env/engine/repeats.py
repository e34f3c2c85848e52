"""Telling when a move would go back to an earlier position.

A position's key is the XOR of the changes since the last irreversible move, each a hash of what a visible
card lay on and lies on now. So no key depends on an unseen card.
"""

import numpy as np

from dragon_env.engine.cards import N_CARDS, NO_CARD, STOCK_ACTION, TO_FOUNDATION
from dragon_env.engine.deals import mix
from dragon_env.engine.intrinsics import lowest_bit
from dragon_env.engine.jit import Record, compiled
from dragon_env.engine.moves import N_DESTINATIONS, draw_shows_new_card, fits_on, waste_after_draw
from dragon_env.engine.position import FOUNDATION, WASTE

IRREVERSIBLE = 0


@compiled
def _swap(card: int, old: int, new: int) -> int:
    return np.int64(mix(64 * card + old + 1) ^ mix(64 * card + new + 1)).item()


@compiled
def key_change(position: Record, action: int) -> int:
    """What a legal move does to the key, or `IRREVERSIBLE` if no earlier position can follow it."""
    view = position.known
    if action == STOCK_ACTION:
        if not position.rules.draw or draw_shows_new_card(position):
            return IRREVERSIBLE
        return _swap(NO_CARD, view.waste_size, waste_after_draw(position, view.waste_size))
    card, to = action >> 3, action & 7
    source = view.place[card]
    if source == WASTE:
        return IRREVERSIBLE
    old = N_CARDS + source
    if source != FOUNDATION:
        under = position.under[card]
        turns_a_card = under != NO_CARD and view.index[card] == view.face_down[source]
        if turns_a_card or not fits_on(position, under) >> card & 1:
            return IRREVERSIBLE
        if under != NO_CARD:
            old = under
    onto_card = to != TO_FOUNDATION and position.top[to] != NO_CARD
    return _swap(card, old, position.top[to] if onto_card else N_CARDS + to)


@compiled
def drop_repeats(position: Record, keys: np.ndarray, count: int, moves: np.ndarray) -> None:
    """Drop moves to any of the first `count` keys, of which the last is the position's own."""
    if count == 1:
        return
    for to in range(N_DESTINATIONS):
        cards = moves[to]
        while cards:
            card = lowest_bit(cards)
            cards &= cards - 1
            change = key_change(position, 8 * card + to)
            if change != IRREVERSIBLE:
                key, matches = keys[count - 1] ^ change, 0
                for earlier in range(count):
                    matches += keys[earlier] == key
                if matches:
                    moves[to] &= ~(1 << card)
