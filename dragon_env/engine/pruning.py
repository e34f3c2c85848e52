"""Moves that a win never needs, and cards that are safe to play up.

Each rule reads the visible position alone. docs/pruning.md gives the argument for each.
"""

import numpy as np

from dragon_env.engine.cards import (
    ACES,
    ALL_CARDS,
    CLUBS,
    DIAMONDS,
    HEARTS,
    N_PILES,
    N_RANKS,
    N_SUITS,
    NO_CARD,
    SPADES,
    TO_FOUNDATION,
    action_of,
    holds,
)
from dragon_env.engine.moves import STOCK_BIT, foundation_tops, next_home, pile_tops, waste_top
from dragon_env.engine.position import face_up_cards, fits_on, reserve_size, talon_has_unseen, talon_size
from dragon_env.engine.rules import MAX_STOCK
from dragon_env.engine.twins import children
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import lowest_bit, unsigned
from dragon_env.jit.lanes import drop_moves, indices_of, pick_cards

_PILES = (1 << N_PILES) - 1
# By the size of a draw: the sizes of the waste that drawing from an empty one passes, as a set.
_WASTE_SIZES = np.array(
    [sum(1 << size for size in range(0, MAX_STOCK + 1, draw)) if draw else 0 for draw in range(MAX_STOCK + 1)]
)


@helper
def safe_cards(position: Struct) -> int:
    """The cards that no win needs in a pile once they can go up, or are up."""
    if position.rules.same_suit:
        cards = ALL_CARDS
    else:
        home = position.known.home
        # In an ordered run, the cards that would be built on a card can go up in place of that.
        lead = 2 if position.rules.ordered_runs else 1
        black, red = min(home[CLUBS], home[SPADES]), min(home[DIAMONDS], home[HEARTS])
        cards = 0
        for suit in range(N_SUITS):
            other_colour, twin = black if suit == DIAMONDS or suit == HEARTS else red, SPADES - suit
            highest = min(other_colour + lead, home[twin] + lead + 1, N_RANKS)
            cards |= ((1 << highest) - 1) << N_RANKS * suit
    return 0 if reserve_size(position) else cards  # even an ace can carry a reserve card away


@helper
def safe_move(position: Struct) -> int:
    """An action that plays a safe card up, or -1."""
    cards = pile_tops(position)
    if position.rules.draw == 1:  # in draw 3, a move from the waste changes what the next pass shows
        cards |= waste_top(position)
    cards &= next_home(position) & safe_cards(position)
    return action_of(lowest_bit(cards), TO_FOUNDATION) if cards else -1


@helper
def drop_safe_take_backs(position: Struct, moves: np.ndarray) -> None:
    drop_moves(moves, foundation_tops(position) & safe_cards(position), _PILES)


@helper
def reachable_indices(draw: int, waste_size: int, size: int) -> int:
    """In a talon of `size` cards, the set of the indices that `reachable_cards` have."""
    next_pass = _WASTE_SIZES[unsigned(draw)]
    return ((next_pass | next_pass << waste_size) & (1 << size) - 1 | 1 << size) >> 1


@helper
def reachable_cards(position: Struct) -> int:
    """The talon cards that are on top of the waste or that drawing alone brings there."""
    if not position.rules.draw:
        return 0
    indices = reachable_indices(position.rules.draw, position.known.waste_size, talon_size(position))
    return pick_cards(position.talon, indices)


@helper
def wanted_cards(position: Struct) -> int:
    """The cards that a pile or a foundation would take now."""
    cards = next_home(position)
    for pile in range(N_PILES):
        cards |= fits_on(position, position.top[pile])
    return cards


@helper
def _idle_draw(position: Struct) -> int:
    """The stock action, if it can neither show a card nor lead to one that can be played."""
    playable = reachable_cards(position) & ~waste_top(position) & wanted_cards(position)
    return STOCK_BIT * ((playable == 0) & (not talon_has_unseen(position)))


@helper
def _idle_twin_moves(position: Struct) -> int:
    """The cards in runs, but for those that lie on a card that could go up."""
    idle, wanted = position.settled, next_home(position)
    covers = idle & children(wanted & face_up_cards(position) & ~pile_tops(position))
    while covers:
        card = lowest_bit(covers)
        covers &= covers - 1
        idle &= ~(holds(wanted, position.under[card]) << card)
    return idle


@helper
def _idle_in_an_empty_pile(position: Struct, cards: int) -> int:
    """Those of the settled `cards` whose move would only shift a whole pile, or split a suit to no end."""
    view, idle = position.known, 0
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        pile = unsigned(view.place[card])
        if position.rules.same_suit:
            follower = fits_on(position, position.top[pile]) & position.face_up[pile]
            is_idle = follower == 0 or view.index[lowest_bit(follower)] >= view.index[card]
        else:
            is_idle = position.under[card] == NO_CARD
        # Any move from or to a pile that the reserve will land on may matter.
        idle |= (is_idle & (pile >= reserve_size(position))) << card
    return idle


@helper
def drop_useless_moves(position: Struct, moves: np.ndarray) -> None:
    """Turn the legal moves into the useful ones. Each rule is used only in the games where it is proved."""
    rules, landing = position.rules, reserve_size(position)
    empty_piles, off_landing = indices_of(position.top, NO_CARD), _PILES >> landing << landing
    spare_piles = empty_piles & off_landing
    idle = foundation_tops(position) & safe_cards(position)
    if rules.draw:
        idle |= _idle_draw(position)
    if rules.twin_runs:
        idle |= _idle_twin_moves(position)
    # With a landing pile empty, a higher card may step aside, so that the next one reaches it.
    miss_the_reserve = foundation_tops(position) & (ALL_CARDS if empty_piles == spare_piles else ACES)
    drop_moves(moves, miss_the_reserve if rules.same_suit else 0, off_landing)
    drop_moves(moves, idle, _PILES)
    drop_moves(moves, ALL_CARDS, spare_piles & spare_piles - 1)  # all but the first
    if spare_piles:
        first = lowest_bit(spare_piles)
        moves[first] &= ~_idle_in_an_empty_pile(position, moves[first] & position.settled)
