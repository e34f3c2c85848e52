"""The rules of play: which moves are legal, and what each one does.

A set of moves is eight sets of cards, one for each destination. The stock action is `NO_CARD` to pile 0.
"""

import numpy as np

from dragon_env.engine.cards import (
    ACES,
    ALL_CARDS,
    KINGS,
    N_PILES,
    NO_CARD,
    STOCK_ACTION,
    TO_FOUNDATION,
    destination,
    holds,
    moved_card,
    rank_of,
    suit_of,
)
from dragon_env.engine.position import (
    FOUNDATION,
    STOCK,
    UNSEEN,
    WASTE,
    deck_cards,
    face_up_cards,
    find_sets,
    fits_on,
    reserve_size,
    show,
    stack,
    talon_size,
)
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import unsigned
from dragon_env.jit.lanes import destinations_of

STOCK_BIT = 1 << NO_CARD


@helper
def next_home(position: Struct) -> int:
    """The card that each foundation takes next."""
    return (position.at_home << 1 | ACES) & ~position.at_home & deck_cards(position)


@helper
def foundation_tops(position: Struct) -> int:
    return position.at_home & (~position.at_home >> 1 | KINGS)


@helper
def cards_at_home(position: Struct) -> int:
    """The cards on the foundations, as a set."""
    return position.at_home


@helper
def pile_tops(position: Struct) -> int:
    cards = 0
    for pile in range(N_PILES):
        cards |= 1 << position.top[pile]
    return cards & ALL_CARDS


@helper
def waste_top(position: Struct) -> int:
    """The playable card of the waste, as a set."""
    size = position.known.waste_size
    return (size > 0) << position.talon[unsigned(max(size - 1, 0))]


@helper
def legal_moves(position: Struct, from_talon: int, moves: np.ndarray) -> None:
    """Fill `moves`. `from_talon` is `waste_top`, or more for a search that skips over draws."""
    movable = face_up_cards(position) | from_talon | foundation_tops(position)
    moves[TO_FOUNDATION] = (pile_tops(position) | from_talon) & next_home(position)
    for pile in range(N_PILES):
        moves[pile] = fits_on(position, position.top[pile]) & movable & ~position.face_up[pile]
    moves[0] |= STOCK_BIT if talon_size(position) else 0


@helper
def has_move(moves: np.ndarray, action: int) -> bool:
    """Whether a set of moves holds an action."""
    return holds(moves[destination(action)], moved_card(action))


@helper
def any_move(moves: np.ndarray) -> bool:
    return destinations_of(moves, ALL_CARDS | STOCK_BIT) != 0


@helper
def waste_after_draw(position: Struct, waste_size: int) -> int:
    """The size of the waste after the stock action, from a waste of `waste_size`."""
    size = talon_size(position)
    return 0 if waste_size == size else min(waste_size + position.rules.draw, size)


@helper
def draw_shows_new_card(position: Struct) -> bool:
    view = position.known
    size = waste_after_draw(position, view.waste_size)
    return size > 0 and view.place[unsigned(position.talon[unsigned(size - 1)])] == UNSEEN


@helper
def turn_stock_to(position: Struct, waste_size: int) -> None:
    """Turn cards from the stock to the waste, or back, until the waste has this size."""
    view = position.known
    for index in range(view.waste_size, waste_size):
        show(position, position.talon[unsigned(index)], WASTE, index)
    for index in range(waste_size, view.waste_size):
        view.place[unsigned(position.talon[unsigned(index)])] = STOCK
    view.stock_size = talon_size(position) - waste_size
    view.waste_size = waste_size


@helper
def _deal_reserve(position: Struct) -> None:
    for pile in range(reserve_size(position)):
        stack(position, position.talon[pile], pile)
    position.known.stock_size = 0
    find_sets(position)


@helper
def _take_from_waste(position: Struct) -> None:
    view = position.known
    view.waste_size -= 1
    for index in range(view.waste_size, talon_size(position)):
        card = position.talon[index + 1]
        position.talon[index] = card
        if view.place[card] != UNSEEN:
            view.index[card] = index


@helper
def _cut_pile(position: Struct, pile: int, card: int, lifted: int) -> None:
    """Remove `lifted`, which is `card` and all on top of it, and turn up a card that this uncovers."""
    view = position.known
    height, uncovered = view.index[card], position.under[card]
    position.face_up[pile] &= ~lifted
    position.top[pile] = uncovered
    view.height[pile] = height
    if height > 0 and height == view.face_down[pile]:
        view.face_down[pile] -= 1
        position.face_up[pile] = 1 << uncovered
        position.settled |= fits_on(position, NO_CARD) & (height == 1) << uncovered
        show(position, uncovered, pile, height - 1)


@helper
def _move_group(position: Struct, card: int, source: int, target: int) -> None:
    view = position.known
    rise = view.height[target] - view.index[card]
    top = position.top[source]
    carried = unsigned(top)
    lifted = 1 << card
    while carried != card:
        lifted |= 1 << carried
        show(position, carried, target, view.index[carried] + rise)
        carried = unsigned(position.under[carried])
    new_height = view.height[source] + rise
    _cut_pile(position, source, card, lifted)
    show(position, card, target, view.height[target])
    position.under[card] = position.top[target]
    position.top[target] = top
    position.face_up[target] |= lifted
    view.height[target] = new_height


@helper
def play(position: Struct, action: int) -> None:
    """Make a legal move, in place. `positions[i] = position` copies a position first."""
    view = position.known
    position.started = True
    if action == STOCK_ACTION:
        if position.rules.draw:
            turn_stock_to(position, waste_after_draw(position, view.waste_size))
        else:
            _deal_reserve(position)
        return
    card, to = unsigned(moved_card(action)), destination(action)
    source = unsigned(view.place[card])
    position.settled = position.settled & ~(1 << card) | (to != TO_FOUNDATION) << card
    if source < N_PILES and to < N_PILES:
        _move_group(position, card, source, to)
        return
    position.at_home = position.at_home & ~(1 << card) | (to == TO_FOUNDATION) << card
    if source < N_PILES:
        _cut_pile(position, source, card, 1 << card)
    elif source == FOUNDATION:
        view.home[suit_of(card)] -= 1
    else:
        _take_from_waste(position)
    if to == TO_FOUNDATION:
        show(position, card, FOUNDATION, rank_of(card))
        view.home[suit_of(card)] += 1
        position.under[card] = NO_CARD
    else:
        stack(position, card, to)
