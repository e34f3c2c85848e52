"""Moves that a win never needs, and cards that are safe to play up.

Each rule reads the visible position alone. docs/pruning.md gives the argument for each.
"""

import numpy as np

from dragon_env.engine.cards import ACES, ALL_CARDS, N_PILES, NO_CARD, TO_FOUNDATION
from dragon_env.engine.intrinsics import lowest_bit
from dragon_env.engine.jit import Record, compiled
from dragon_env.engine.moves import (
    STOCK_BIT,
    face_up_cards,
    fits_on,
    foundation_tops,
    next_home,
    pile_tops,
    waste_after_draw,
    waste_top,
)
from dragon_env.engine.position import reserve_size, talon_has_unseen, talon_size


@compiled
def safe_cards(position: Record) -> int:
    """The cards that no win needs in a pile once they can go up, or are up."""
    if reserve_size(position):
        return 0  # even an ace can carry a reserve card away
    if position.rules.same_suit:
        return ALL_CARDS
    home = position.known.home
    # In an ordered run, the cards that would be built on a card can go up in place of that.
    lead = 2 if position.rules.ordered_runs else 1
    black, red = min(home[0], home[3]), min(home[1], home[2])
    cards = 0
    for suit in range(4):
        other_colour = black if suit == 1 or suit == 2 else red
        highest = min(other_colour + lead, home[3 - suit] + lead + 1, 13)
        cards |= ((1 << highest) - 1) << 13 * suit
    return cards


@compiled
def safe_move(position: Record) -> int:
    """An action that plays a safe card up, or -1."""
    cards = pile_tops(position)
    if position.rules.draw == 1:  # in draw 3, a move from the waste changes what the next pass shows
        cards |= waste_top(position)
    cards &= next_home(position) & safe_cards(position)
    return 8 * lowest_bit(cards) + TO_FOUNDATION if cards else -1


@compiled
def drop_safe_take_backs(position: Record, moves: np.ndarray) -> None:
    locked = foundation_tops(position) & safe_cards(position)
    for pile in range(N_PILES):
        moves[pile] &= ~locked


@compiled
def reachable_cards(position: Record) -> int:
    """The talon cards that are on top of the waste or that drawing alone brings there."""
    cards = 0
    if position.rules.draw:
        size = talon_size(position)
        for start in (position.known.waste_size + 0, waste_after_draw(position, 0)):
            waste_size = start
            while waste_size:
                cards |= 1 << position.talon[waste_size - 1]
                waste_size = waste_after_draw(position, waste_size) if waste_size < size else 0
    return cards


@compiled
def wanted_cards(position: Record) -> int:
    """The cards that a pile or a foundation would take now."""
    cards = next_home(position)
    for pile in range(N_PILES):
        cards |= fits_on(position, position.top[pile])
    return cards


@compiled
def _drop_idle_draw(position: Record, moves: np.ndarray) -> None:
    if talon_size(position) == 0 or talon_has_unseen(position):
        return
    if not reachable_cards(position) & ~waste_top(position) & wanted_cards(position):
        moves[0] &= ~STOCK_BIT


@compiled
def _drop_take_backs_that_miss_the_reserve(position: Record, moves: np.ndarray) -> None:
    landing = reserve_size(position)
    missing = foundation_tops(position)
    for pile in range(landing):
        if position.top[pile] == NO_CARD:
            missing &= ACES  # a higher card may step aside, so that the next one reaches the empty pile
    for pile in range(landing, N_PILES):
        moves[pile] &= ~missing


@compiled
def _split_is_idle(position: Record, card: int) -> bool:
    """Whether a win can leave `card` where it is, on a face-up card that it fits."""
    view = position.known
    if position.rules.ordered_runs:
        return not next_home(position) >> position.under[card] & 1
    if not position.rules.same_suit:
        return False
    pile = view.place[card]
    follower = fits_on(position, position.top[pile]) & position.face_up[pile]
    return follower == 0 or view.index[lowest_bit(follower)] > view.index[card]


@compiled
def _idle_cards(position: Record, cards: int) -> int:
    """Those of `cards` whose move would only shift a whole pile or split a run to no end."""
    view = position.known
    idle = 0
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        under = position.under[card]
        in_run = view.index[card] > view.face_down[view.place[card]] and fits_on(position, under) >> card & 1
        if in_run and _split_is_idle(position, card):
            idle |= 1 << card
    return idle


@compiled
def _bottom_cards(position: Record, cards: int) -> int:
    bottoms = 0
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        bottoms |= (position.under[card] == NO_CARD) << card
    return bottoms


@compiled
def _drop_idle_pile_moves(position: Record, moves: np.ndarray) -> None:
    # Any move from or to a pile that the reserve will land on may matter, so all of those stay.
    landing = reserve_size(position)
    plain = face_up_cards(position)
    for pile in range(landing):
        plain &= ~position.face_up[pile]
    empty_pile_met = False
    for pile in range(landing, N_PILES):
        if position.top[pile] == NO_CARD:
            if empty_pile_met:
                moves[pile] = 0
                continue
            empty_pile_met = True
            moves[pile] &= ~_bottom_cards(position, moves[pile] & plain)
        moves[pile] &= ~_idle_cards(position, moves[pile] & plain)


@compiled
def drop_useless_moves(position: Record, moves: np.ndarray) -> None:
    """Turn the legal moves into the useful ones."""
    drop_safe_take_backs(position, moves)
    _drop_idle_pile_moves(position, moves)
    if position.rules.draw:
        _drop_idle_draw(position, moves)
    elif reserve_size(position) and position.rules.same_suit:
        _drop_take_backs_that_miss_the_reserve(position, moves)
