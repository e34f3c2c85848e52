"""How promising a shortcut looks, judged from the visible position alone.

The heuristic agent plays the highest; the solver tries shortcuts in this order.
"""

from dragon_env.engine.cards import (
    N_PILES,
    NO_CARD,
    STOCK_ACTION,
    TO_FOUNDATION,
    destination,
    holds,
    moved_card,
)
from dragon_env.engine.chains import AWAITS_A_CARD, EMPTIES_A_PILE, TURNS_A_CARD, what_follows
from dragon_env.engine.moves import next_home, pile_tops
from dragon_env.engine.position import FOUNDATION, face_up_cards, fits_on, in_talon, is_king, lies_in_order
from dragon_env.engine.pruning import reachable_cards
from dragon_env.engine.shortcuts import run_bases
from dragon_env.engine.twins import children
from dragon_env.jit import Struct, helper
from dragon_env.observe.card_features import deepest_helped, lead_over_other_colour

SETBACK = 50
"""Shortcuts at or below this gain nothing in themselves and can be reversed. All others make headway."""


@helper
def _klondike_priority(position: Struct, card: int, to: int) -> int:
    view = position.known
    source = view.place[card]
    if source < N_PILES:
        down = view.face_down[source]
        if down and view.index[card] == down:
            return 800 + 10 * down - (to == TO_FOUNDATION) * 5
        if to == TO_FOUNDATION:
            return 400 - 10 * lead_over_other_colour(position, card)
        waiting = reachable_cards(position)
        for pile in range(N_PILES):
            if view.face_down[pile]:
                waiting |= position.face_up[pile]
        return 700 if waiting & fits_on(position, NO_CARD) else 100
    if to == TO_FOUNDATION:
        return 350 - 10 * lead_over_other_colour(position, card) + view.index[card] // 3
    stranded = run_bases(position) & ~children(pile_tops(position))
    best = deepest_helped(position, card, reachable_cards(position), stranded)
    # Playing a late card first leaves the earlier ones where the cycle of draws shows them.
    return (530 + 30 * best if best else 200) + view.index[card]


@helper
def _in_suit_priority(position: Struct, card: int, to: int) -> int:
    ending, length, ups, below, blocked = what_follows(position, card)
    gain = length + ups
    if blocked:
        gain = 0
    elif ending == EMPTIES_A_PILE:
        gain += 150
    elif ending == TURNS_A_CARD:
        gain += 60 + 5 * below
    elif ending == AWAITS_A_CARD:
        gain += 5
    if position.top[to] != NO_CARD:
        return 700 + gain
    gain += 20 * is_king(position, card)
    return 400 + gain if gain > 50 else 200 + gain


@helper
def _frees_something(position: Struct, card: int) -> bool:
    """Whether the card that a move uncovers can then go up or take a card."""
    uncovered = position.under[card]
    takers = fits_on(position, uncovered) & face_up_cards(position) & ~(1 << card)
    return takers != 0 or holds(next_home(position), uncovered)


@helper
def _alternating_priority(position: Struct, card: int, to: int) -> int:
    view = position.known
    index, down = view.index[card], view.face_down[view.place[card]]
    gain = 200 + 10 * down if index == down else 100 * _frees_something(position, card) + 3 * down - index
    if to == TO_FOUNDATION:
        return 450 + gain - 30 * lead_over_other_colour(position, card)
    return gain + (600 if position.top[to] != NO_CARD else 280 + 20 * is_king(position, card))


@helper
def _talon_priority(position: Struct, card: int, to: int) -> int:
    """For games with a stock but without Klondike's runs."""
    index = position.known.index[card]
    if to == TO_FOUNDATION and position.rules.same_suit:
        return 420 + index
    if to == TO_FOUNDATION:
        return 350 - 10 * lead_over_other_colour(position, card) + index // 3
    gives_a_place = fits_on(position, card) & face_up_cards(position) & ~position.settled
    return (500 if gives_a_place else 200) - 100 * (position.top[to] == NO_CARD) + index


@helper
def priority(position: Struct, shortcut: int) -> int:
    """From 0 to 1,000."""
    if shortcut == STOCK_ACTION:
        return 300
    view = position.known
    card, to = moved_card(shortcut), destination(shortcut)
    source = view.place[card]
    if source == FOUNDATION:
        return 10
    if position.rules.twin_runs:
        return _klondike_priority(position, card, to)
    if in_talon(view, card):
        return _talon_priority(position, card, to)
    if to != TO_FOUNDATION:
        if view.index[card] == 0 and position.top[to] == NO_CARD:
            return 30
        if lies_in_order(position, card):
            return 20 + 20 * _frees_something(position, card)
    if not position.rules.same_suit:
        return _alternating_priority(position, card, to)
    return 1000 if to == TO_FOUNDATION else _in_suit_priority(position, card, to)
