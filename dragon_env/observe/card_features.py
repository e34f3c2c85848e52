"""The derived features of `observation="cards"`: what the rules make of the plain facts.

Each function writes into blank rows.
"""

import numpy as np

from dragon_env.engine.cards import (
    ACES,
    N_PILES,
    N_RANKS,
    NO_CARD,
    TO_FOUNDATION,
    action_of,
    holds,
    rank_of,
    suit_of,
)
from dragon_env.engine.chains import TURNS_A_CARD, what_follows, what_it_awaits
from dragon_env.engine.moves import next_home, pile_tops
from dragon_env.engine.position import UNSEEN, fits_on
from dragon_env.engine.pruning import reachable_cards, wanted_cards
from dragon_env.engine.shortcuts import take_shortcut
from dragon_env.engine.twins import children
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import count_bits, lowest_bit, record_bytes, unsigned
from dragon_env.observe.card_columns import CARD_COLUMNS

_MOST_LEAD = 4
# The flags for how a chain ends or starts lie side by side, in the order of engine/chains.py.
_FREES, _AWAITS = map(CARD_COLUMNS["derived_cards"].index, ("frees_on", "awaits_on"))


@helper
def lead_over_other_colour(position: Struct, card: int) -> int:
    """How far a card's rank is above the lower foundation of the other colour."""
    home, suit = position.known.home, suit_of(card)
    return rank_of(card) - min(home[unsigned(suit ^ 1)], home[unsigned(suit ^ 2)])


@helper
def _built_on(position: Struct, cards: int) -> int:
    """The cards that fit on any of these."""
    return (cards & ~ACES) >> 1 if position.rules.same_suit else children(cards)


@helper
def places_on_offer(position: Struct) -> tuple[int, int, int]:
    """The cards that the top of some pile takes, those that two do, and those that an empty pile takes."""
    once = twice = empty = 0
    for pile in range(N_PILES):
        fitting, is_empty = fits_on(position, position.top[pile]), position.top[pile] == NO_CARD
        empty |= fitting * is_empty
        twice |= once & fitting * (not is_empty)
        once |= fitting * (not is_empty)
    return once, twice, empty


@helper
def describe_card(
    position: Struct, card: int, offer: tuple[int, ...], own_pile_takes: int, facts: Struct, out: Struct
) -> None:
    """What holds for a card in play, wherever it lies. `offer` is from `places_on_offer`."""
    once, twice, empty = offer
    view, rank, suit = position.known, facts.rank + 0, facts.suit
    facts.home_gap = gap = rank - view.home[suit]
    out.goes_up, out.goes_up_second = gap == 0, gap == 1
    out.fits_a_card, out.fits_an_empty_pile = holds(twice | once & ~own_pile_takes, card), holds(empty, card)
    if not position.rules.same_suit:
        twin_place = view.place[unsigned(N_RANKS * (suit ^ 3) + rank)]
        out.lead = min(max(lead_over_other_colour(position, card), 0), _MOST_LEAD)
        out.twin_in_pile, out.twin_unseen = twin_place < N_PILES, twin_place == UNSEEN


@helper
def describe_chains(
    position: Struct, grid: np.ndarray, rows: tuple[np.ndarray, ...], out: np.ndarray
) -> None:
    """The features and links of a game that builds in suit. `rows` has the plain facts already."""
    cards, links, derived = rows
    in_play = 0
    for card in range(len(cards)):
        in_play |= (cards[card].in_pile + cards[card].in_talon) << card
    while in_play:
        card = lowest_bit(in_play)
        in_play &= in_play - 1
        row, link, features = cards[unsigned(card)], links[unsigned(card)], derived[unsigned(card)]
        if link.under < NO_CARD:
            out[unsigned(card)].freed = links[link.under].lower
        if link.higher < NO_CARD:
            out[unsigned(card)].blocker = links[link.higher].over
            higher = cards[link.higher]
            same_pile = row.in_pile & (higher.place == row.place)
            features.higher_above = same_pile & (higher.pile_index > row.pile_index)
            features.higher_buried = same_pile & (higher.pile_index + 1 < row.pile_index)
        if row.in_pile and not row.face_down:
            ending, length, ups, below, blocked = what_follows(position, card)
            record_bytes(features)[_FREES + ending] = 1
            features.frees_length, features.frees_ups, features.frees_blocked = length, ups, blocked
            features.frees_depth = (ending == TURNS_A_CARD) * below
            start, length, blocked = what_it_awaits(position, grid, card)
            record_bytes(features)[_AWAITS + start] = 1
            features.awaits_length, features.awaits_blocked = length, blocked


@helper
def deepest_helped(position: Struct, card: int, reachable: int, stranded: int) -> int:
    """The most face-down cards under a `stranded` card that gets a place from `card` and `reachable` ones."""
    helped = row = _built_on(position, 1 << card)
    while row & reachable:
        row = _built_on(position, row & reachable)
        helped |= row
    helped &= stranded
    deepest = 0
    while helped:
        deepest = max(deepest, position.known.face_down[position.known.place[lowest_bit(helped)]])
        helped &= helped - 1
    return deepest


@helper
def _write_prospects(position: Struct, reachable: int, covers: int, out: Struct) -> int:
    """What the `reachable` cards are good for. Returns the cards that are wanted."""
    have_a_place, going_up = _built_on(position, pile_tops(position)), next_home(position)
    wanted, placeable = wanted_cards(position), reachable & have_a_place
    helpers = deepest = 0
    while placeable:
        depth = deepest_helped(position, lowest_bit(placeable), reachable, covers & ~have_a_place)
        helpers, deepest = helpers + (depth > 0), max(deepest, depth)
        placeable &= placeable - 1
    out.going_up, out.wanted = count_bits(reachable & going_up), count_bits(reachable & wanted)
    out.helpers, out.deepest_helped = helpers, deepest
    out.going_up_second = count_bits(reachable & going_up << 1 & ~ACES)
    return wanted


@helper
def _pile_for(position: Struct, card: int) -> int:
    """A pile that takes a card: an empty one only if no other does."""
    empty = other = -1
    for pile in range(N_PILES):
        top = position.top[pile]
        empty = pile if top == NO_CARD else empty
        other = pile if (top != NO_CARD) & holds(fits_on(position, top), card) else other
    return other if other >= 0 else empty


@helper
def _describe_taking(
    position: Struct, card: int, to: int, reachable: int, covers: int, spare: np.ndarray, out: Struct
) -> None:
    """A card taken from the talon shifts the others, and so changes which of them can be reached."""
    spare[0] = position
    take_shortcut(spare[0], action_of(card, to))
    then = reachable_cards(spare[0])
    wanted = _write_prospects(spare[0], then, covers, out)
    out.wanted_gained, out.gained = count_bits(then & ~reachable & wanted), count_bits(then & ~reachable)
    out.wanted_lost = count_bits(reachable & ~then & ~(1 << card) & wanted)


@helper
def describe_draws(
    position: Struct,
    reachable: int,
    talon_unseen: int,
    covers: int,
    spare: np.ndarray,
    table: Struct,
    talon: np.ndarray,
) -> None:
    """`covers` are the cards that lie right on face-down ones; `spare` holds a position to try moves in."""
    table.waste_in_threes, table.reachable = position.known.waste_size % 3 == 0, count_bits(reachable)
    if talon_unseen or not reachable:
        return
    cards = reachable & _write_prospects(position, reachable, covers, table)
    stranded, going_up = covers & ~_built_on(position, pile_tops(position)), next_home(position)
    once, _, empty = places_on_offer(position)
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        row = talon[position.known.index[card]]
        if holds(going_up, card):
            _describe_taking(position, card, TO_FOUNDATION, reachable, covers, spare, row.up)
        if holds(once | empty, card):
            depth = deepest_helped(position, card, reachable, stranded)
            row.helps, row.helps_depth = depth > 0, depth
            _describe_taking(position, card, _pile_for(position, card), reachable, covers, spare, row.built)
