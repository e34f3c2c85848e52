"""What the judge's network reads of a position. Stored weights depend on every number here.

So a weights file carries a hash of `DEFINITION`. Raise `_REVISION` with any change that those tables do not
show: the test of the shipped networks' outputs fails when there is one.

A *pattern* is a few small facts packed into one row number of the network's table. All are stated relative to
a card, so the suits share them. None depends on where an unseen card lies.
"""

import math
from itertools import accumulate

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS, NO_CARD, holds, rank_of, suit_of
from dragon_env.engine.chains import TURNS_A_CARD, what_follows, what_it_awaits
from dragon_env.engine.moves import next_home
from dragon_env.engine.position import UNSEEN, count_home, fits_on, lies_in_order, reserve_size, talon_size
from dragon_env.engine.pruning import reachable_cards
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import count_bits, lowest_bit
from dragon_env.observe.card_features import lead_over_other_colour

# The kinds of place where a card can be. A base lies on a face-down card; a bottom card on nothing.
GONE, HIDDEN, TOP, TOP_BASE, TOP_BOTTOM, COVERED, COVERED_BASE, COVERED_BOTTOM = range(8)
IN_REACH, OUT_OF_REACH, ON_FOUNDATION, NO_SUCH_CARD, AN_EMPTY_PILE = range(8, 13)
KINDS = 13

# The values that each fact of a pattern can take. Larger ones count as the largest.
_RANK = KINDS, N_RANKS
_GAP = KINDS, N_RANKS
_PAIR = KINDS, KINDS
_LEAD = KINDS, 7, 2
_FOLLOWS = 5, 5, 2, 5
_AWAITS = 5, 6, 2, 3
_PILE_PLACE = 7, 9, 2, 2
_PILE_ORDER = 2, 5, 3, 3, 3
_TALON_PLACE = 24, 5, 2
_TALON_ORDER = 3, 4, 3, 3, 2
_HIDDEN_PLACE = 22, 3
_HIDDEN_ORDER = 3, 3, 3
_PILE = 7, 4, 2, 3
_TALON = 25, 3, 2
_STAGE = 14, 4, 3
_SIZES = [
    *(_RANK, _GAP, _PAIR, _PAIR, _PAIR, _LEAD, _FOLLOWS, _AWAITS),
    *(_PILE_PLACE, _PILE_ORDER, _TALON_PLACE, _TALON_ORDER, _HIDDEN_PLACE, _HIDDEN_ORDER),
    *(_PILE, _TALON, _STAGE, _HIDDEN_PLACE),
]
_STARTS = list(accumulate(map(math.prod, _SIZES), initial=0))
RANK, GAP, PARENTS, CHILDREN, TWIN_AND_LOWER, LEAD, FOLLOWS, AWAITS = _STARTS[:8]
PILE_PLACE, PILE_ORDER, TALON_PLACE, TALON_ORDER, HIDDEN_PLACE, HIDDEN_ORDER = _STARTS[8:14]
PILE, TALON, STAGE, UNSEEN_COUNT, N_PATTERNS = _STARTS[14:]

CARD_PATTERNS = 8
TABLE_PATTERNS = N_PILES + 3
LINKS = 11
NO_ROW = N_CARDS

SKETCH = np.dtype(
    [
        ("cards", np.int64),  # rows in use: one for each card that is not on a foundation
        ("patterns", np.uint16, (N_CARDS, CARD_PATTERNS)),
        ("links", np.uint8, (N_CARDS, LINKS)),  # the rows that each card reads
        ("table", np.uint16, TABLE_PATTERNS),
        # Notes made on the way, by card number.
        ("kind", np.uint8, N_CARDS + 1),
        ("row", np.uint8, N_CARDS + 1),
        ("under", np.uint8, N_CARDS + 1),
        ("over", np.uint8, N_CARDS + 1),
        ("top", np.uint8, N_CARDS + 1),
        ("base", np.uint8, N_CARDS + 1),
        ("grid", np.int8, (N_PILES, N_CARDS)),
    ],
    align=True,
)


def _relatives(card: int) -> list[int]:
    if card == NO_CARD:
        return [NO_CARD] * 7
    suit, rank = divmod(card, N_RANKS)
    other = suit ^ 1
    spots = [(suit, 1), (suit, -1), (3 - suit, 0), (other, 1), (3 - other, 1), (other, -1), (3 - other, -1)]
    return [N_RANKS * suit + rank + rise if 0 <= rank + rise < N_RANKS else NO_CARD for suit, rise in spots]


HIGHER, LOWER, TWIN, PARENT, OTHER_PARENT, CHILD, OTHER_CHILD = range(7)
_RELATIVES = np.array([_relatives(card) for card in range(N_CARDS + 1)], np.uint8)

_REVISION = 1
DEFINITION = _REVISION, _SIZES, _RELATIVES.tolist(), KINDS, CARD_PATTERNS, TABLE_PATTERNS, LINKS


@helper
def _capped(fact: int, size: int) -> int:
    return min(fact + 0, size - 1)  # the sum makes a bool a number, as the oldest Numba needs


@helper
def of_two(sizes: tuple[int, ...], first: int, second: int) -> int:
    return _capped(first, sizes[0]) * sizes[1] + _capped(second, sizes[1])


@helper
def of_three(sizes: tuple[int, ...], first: int, second: int, third: int) -> int:
    return of_two(sizes, first, second) * sizes[2] + _capped(third, sizes[2])


@helper
def of_four(sizes: tuple[int, ...], first: int, second: int, third: int, fourth: int) -> int:
    return of_three(sizes, first, second, third) * sizes[3] + _capped(fourth, sizes[3])


@helper
def of_five(sizes: tuple[int, ...], first: int, second: int, third: int, fourth: int, fifth: int) -> int:
    return of_four(sizes, first, second, third, fourth) * sizes[4] + _capped(fifth, sizes[4])


@helper
def _number_rows(position: Struct, sketch: Struct, empty_piles: int) -> tuple[int, int]:
    """Give each card in play a row, as if it were hidden. Returns their set, and how many are unseen."""
    view = position.known
    in_play = rows = unseen = 0
    for suit in range(N_SUITS):
        home = view.home[suit]
        for rank in range(N_RANKS):
            card = N_RANKS * suit + rank
            plays = home <= rank < position.rules.ranks
            sketch.kind[card] = HIDDEN if plays else ON_FOUNDATION if rank == home - 1 else GONE
            sketch.row[card] = rows if plays else NO_ROW
            in_play |= plays << card
            rows += plays
            unseen += plays and view.place[card] == UNSEEN
        for rank in range(position.rules.ranks, N_RANKS):
            sketch.kind[N_RANKS * suit + rank] = AN_EMPTY_PILE if empty_piles else NO_SUCH_CARD
    for card in range(N_CARDS + 1):
        sketch.under[card] = sketch.over[card] = sketch.top[card] = sketch.base[card] = NO_CARD
    sketch.kind[NO_CARD] = AN_EMPTY_PILE if empty_piles else NO_SUCH_CARD
    sketch.row[NO_CARD] = NO_ROW
    sketch.cards = rows
    return in_play, unseen


@helper
def _note_pile(position: Struct, sketch: Struct, pile: int) -> None:
    view, face_up = position.known, position.face_up[pile]
    down, height, landing = view.face_down[pile], view.height[pile], pile < reserve_size(position)
    sketch.table[pile] = PILE + of_four(_PILE, down, height - down, landing, height)
    card = top = position.top[pile]
    over, breaks = NO_CARD, 0
    for index in range(height - 1, down - 1, -1):
        under = position.under[card] if index > down else NO_CARD
        sketch.grid[pile, index] = card
        sketch.under[card], sketch.over[card], sketch.top[card] = under, over, top
        sketch.kind[card] = (TOP if card == top else COVERED) + (0 if index > down else 1 if down else 2)
        in_order = lies_in_order(position, card)
        # A lower card of its suit beneath it, or the next higher one in its own pile, can lock a pile.
        beneath = count_bits(face_up & (1 << card) - (1 << card - rank_of(card)))
        higher = _RELATIVES[card, HIGHER]
        beside = holds(position.face_up[pile], higher) + holds(face_up, higher)
        patterns = sketch.patterns[sketch.row[card]]
        patterns[6] = PILE_PLACE + of_four(_PILE_PLACE, down, height - 1 - index, landing, index > down)
        patterns[7] = PILE_ORDER + of_five(_PILE_ORDER, in_order, breaks, beneath, beside, index - down)
        breaks += not in_order
        face_up &= ~(1 << card)
        over, card = card, under
    for index in range(down, height):
        sketch.base[sketch.grid[pile, index]] = over


@helper
def _note_talon(position: Struct, sketch: Struct, wanted: int) -> None:
    """Taking a card shifts the later ones through the cycle of draws, and uncovers the one before it."""
    view, size, draw = position.known, talon_size(position), max(position.rules.draw, 1)
    reachable = reachable_cards(position)  # a stock that is drawn from has been seen
    playable, earlier, before, two_before = reachable & wanted, 0, NO_CARD, NO_CARD
    for index in range(size):
        card = position.talon[index]
        if view.place[card] == UNSEEN:
            break
        after = position.talon[index + 1] if index + 1 < size else NO_CARD
        after = NO_CARD if after == NO_CARD or view.place[after] == UNSEEN else after
        sketch.under[card], sketch.over[card], sketch.top[card] = before, after, two_before
        sketch.kind[card] = IN_REACH if holds(reachable, card) else OUT_OF_REACH
        ahead = index + 1 - view.waste_size
        phase = 0 if ahead < 0 else 1 if ahead == 0 else 2 + min(ahead % draw, 2)
        uncovered_by = holds(wanted, after) + holds(playable, after)
        use = holds(wanted, card) + holds(next_home(position), card)
        patterns = sketch.patterns[sketch.row[card]]
        patterns[6] = TALON_PLACE + of_three(_TALON_PLACE, index, phase, index == size - 1)
        patterns[7] = TALON_ORDER + of_five(
            _TALON_ORDER, index % draw, earlier, uncovered_by, use, holds(wanted, before)
        )
        earlier += holds(playable, card)
        two_before, before = before, card
    shifted = view.stock_size > 0 and view.waste_size % draw != 0
    sketch.table[N_PILES] = TALON + of_three(_TALON, size, earlier, shifted)


@helper
def _relate_in_suit(position: Struct, sketch: Struct, card: int, empty_piles: int) -> None:
    kind, row = sketch.kind[card], sketch.row
    patterns, links = sketch.patterns[row[card]], sketch.links[row[card]]
    higher, lower, under = _RELATIVES[card, HIGHER], _RELATIVES[card, LOWER], sketch.under[card]
    patterns[2] = PARENTS + of_two(_PAIR, kind, sketch.kind[higher])
    patterns[3] = CHILDREN + of_two(_PAIR, kind, sketch.kind[lower])
    if TOP <= kind <= COVERED_BOTTOM:
        ending, length, ups, below, blocked = what_follows(position, card)
        gain = below if ending == TURNS_A_CARD else ups
        patterns[4] = FOLLOWS + of_four(_FOLLOWS, ending, length, blocked, gain)
        start, length, blocked = what_it_awaits(position, sketch.grid, card)
        patterns[5] = AWAITS + of_four(_AWAITS, start, length, blocked, empty_piles)
    else:
        patterns[4] = TWIN_AND_LOWER + of_two(_PAIR, sketch.kind[higher], sketch.kind[lower])
        patterns[5] = LEAD + of_three(_LEAD, kind, 0, empty_piles)
    links[6] = row[sketch.over[higher]]  # it keeps this card from moving
    links[7] = row[_RELATIVES[under, LOWER]]  # this card's move frees it
    links[8] = row[sketch.base[card]]
    links[9] = row[sketch.top[higher]]
    links[10] = row[sketch.under[lower]]


@helper
def _by_kind(sketch: Struct, first: int, second: int) -> tuple[int, int]:
    return (first, second) if sketch.kind[first] <= sketch.kind[second] else (second, first)


@helper
def _relate_in_colours(position: Struct, sketch: Struct, card: int, empty_piles: int) -> None:
    kind, row = sketch.kind, sketch.row
    patterns, links = sketch.patterns[row[card]], sketch.links[row[card]]
    parent, other_parent = _by_kind(sketch, _RELATIVES[card, PARENT], _RELATIVES[card, OTHER_PARENT])
    child, other_child = _by_kind(sketch, _RELATIVES[card, CHILD], _RELATIVES[card, OTHER_CHILD])
    twin, lead = _RELATIVES[card, TWIN], max(lead_over_other_colour(position, card), 0)
    patterns[2] = PARENTS + of_two(_PAIR, kind[parent], kind[other_parent])
    patterns[3] = CHILDREN + of_two(_PAIR, kind[child], kind[other_child])
    patterns[4] = TWIN_AND_LOWER + of_two(_PAIR, kind[twin], kind[_RELATIVES[card, LOWER]])
    patterns[5] = LEAD + of_three(_LEAD, kind[card], lead, empty_piles)
    links[6], links[7] = row[parent], row[other_parent]
    links[8], links[9] = row[child], row[other_child]
    links[10] = row[twin]


@helper
def draw_sketch(position: Struct, dealing: bool, sketch: Struct) -> None:
    """Describe a position. A pile's top card may be about to turn, or with `dealing` the reserve to land."""
    view = position.known
    empty_piles = turning = 0
    wanted = next_home(position)
    for pile in range(N_PILES):
        empty_piles += view.height[pile] == 0
        if view.height[pile] and not position.face_up[pile]:
            turning = 1
        else:
            wanted |= fits_on(position, position.top[pile])
    cards, unseen = _number_rows(position, sketch, empty_piles)
    for pile in range(N_PILES):
        _note_pile(position, sketch, pile)
    _note_talon(position, sketch, wanted)
    reserve = 2 if dealing else reserve_size(position) > 0
    sketch.table[N_PILES + 1] = STAGE + of_three(_STAGE, count_home(position) // 4, empty_piles, reserve)
    sketch.table[N_PILES + 2] = UNSEEN_COUNT + of_two(_HIDDEN_PLACE, unseen, turning + 2 * dealing)
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        kind, row = sketch.kind[card], sketch.row
        patterns, links = sketch.patterns[row[card]], sketch.links[row[card]]
        patterns[0] = RANK + of_two(_RANK, kind, rank_of(card))
        patterns[1] = GAP + of_two(_GAP, kind, rank_of(card) - view.home[suit_of(card)])
        if kind == HIDDEN:
            use = holds(wanted, card) + holds(next_home(position), card)
            patterns[6] = HIDDEN_PLACE + of_two(_HIDDEN_PLACE, unseen, turning + 2 * dealing)
            patterns[7] = HIDDEN_ORDER + of_three(_HIDDEN_ORDER, use, reserve, empty_piles)
        links[0], links[1], links[2] = row[card], row[_RELATIVES[card, HIGHER]], row[_RELATIVES[card, LOWER]]
        links[3], links[4], links[5] = row[sketch.under[card]], row[sketch.over[card]], row[sketch.top[card]]
        if position.rules.same_suit:
            _relate_in_suit(position, sketch, card, empty_piles)
        else:
            _relate_in_colours(position, sketch, card, empty_piles)
