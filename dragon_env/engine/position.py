"""A position as one fixed-size record, and the small operations that keep it consistent."""

import numpy as np

from dragon_env.engine.cards import (
    ACES,
    ALL_CARDS,
    DIAMONDS,
    HEARTS,
    N_CARDS,
    N_PILES,
    N_RANKS,
    N_SUITS,
    NO_CARD,
    holds,
    rank_of,
)
from dragon_env.engine.rules import MAX_STOCK, RULES
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import count_bits, lowest_bit, scratch, unsigned
from dragon_env.jit.lanes import indices_of

# The places of a card. Piles 0 to 6 are places 0 to 6.
FOUNDATION = 7
WASTE = 8
STOCK = 9
UNSEEN = 10
N_PLACES = 11
ABSENT = 11
"""Not a place: the card is above the top rank of a short deck."""

VIEW = np.dtype(
    [
        ("place", np.int8, N_CARDS),
        ("index", np.int8, N_CARDS),  # cards below it in its pile or foundation, or before it in the talon
        ("height", np.int8, N_PILES),
        ("face_down", np.int8, N_PILES),
        ("home", np.int8, N_SUITS),  # cards on each suit's foundation
        ("stock_size", np.int8),
        ("waste_size", np.int8),
    ]
)
"""What the player knows. An unseen card is written here only when it is shown, so nothing can leak."""
COMPACT_SIZE = VIEW.itemsize
"""The `compact` observation is the bytes of a view."""

POSITION = np.dtype(
    [
        ("face_up", np.int64, N_PILES),  # a set of cards for each pile
        ("settled", np.int64),  # the cards that fit the face-up card or the empty pile that they lie on
        ("at_home", np.int64),  # the cards on the foundations
        ("known", VIEW),
        ("under", np.int8, N_CARDS),  # NO_CARD at the bottom of a pile and outside the piles
        ("top", np.int8, N_PILES),  # NO_CARD for an empty pile
        ("talon", np.int8, MAX_STOCK),  # the waste from its bottom, then the stock or reserve in order
        ("rules", RULES),
        ("started", np.bool_),
    ],
    align=True,
)


def fitting_cards(card: int, same_suit: bool) -> int:
    """The cards that may be built on `card`, as a set."""
    suit, rank = divmod(card, N_RANKS)
    other_colour = [
        one for one in range(N_SUITS) if (one in (DIAMONDS, HEARTS)) != (suit in (DIAMONDS, HEARTS))
    ]
    suits = [suit] if same_suit else other_colour
    return sum(1 << N_RANKS * other + rank - 1 for other in suits) if rank else 0


# A table, as branches here are unpredictable: by `rules.fitting`, and by the top card of a pile.
_FITS: np.ndarray = np.zeros((2, N_RANKS + 1, 64), np.int64)
_FITS[:, :, :NO_CARD] = [[[fitting_cards(card, same) for card in range(N_CARDS)]] for same in (False, True)]
_FITS[:, :, NO_CARD] = [ALL_CARDS, *(ACES << rank for rank in range(N_RANKS))]
_FITS = _FITS.reshape(-1, 64)


@helper
def fits_on(position: Struct, card: int) -> int:
    """The cards that may be put on `card`, or on an empty pile for `NO_CARD`."""
    return _FITS[position.rules.fitting, unsigned(card)]


@helper
def deck_cards(position: Struct) -> int:
    """The cards that the game is played with, as a set."""
    return (ACES << position.rules.ranks) - ACES


@helper
def is_king(position: Struct, card: int) -> bool:
    """Whether a card has the top rank of its deck."""
    return rank_of(card) == position.rules.ranks - 1


@helper
def unseen_set(position: Struct) -> int:
    return indices_of(position.known.place, UNSEEN)


@helper
def face_up_cards(position: Struct) -> int:
    cards = 0
    for pile in range(N_PILES):
        cards |= position.face_up[pile]
    return cards


@helper
def is_face_up(view: Struct, card: int) -> bool:
    """Whether a card lies face up in a pile."""
    place = view.place[card]
    return place < N_PILES and view.index[card] >= view.face_down[place]


@helper
def in_talon(view: Struct, card: int) -> bool:
    """Whether a card is known to be in the waste, the stock or the reserve."""
    return view.place[card] == WASTE or view.place[card] == STOCK


@helper
def lies_in_order(position: Struct, card: int) -> bool:
    """Whether a card lies on a face-up card that it fits."""
    return holds(position.settled, card) and position.under[card] != NO_CARD


@helper
def find_sets(position: Struct) -> None:
    """Work `settled` and `at_home` out anew. A move keeps them up to date."""
    position.at_home = indices_of(position.known.place, FOUNDATION)
    cards = face_up_cards(position)
    supports, settled = cards | 1 << NO_CARD, 0
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        under = unsigned(position.under[card])
        settled |= (fits_on(position, under) >> card & supports >> under & 1) << card
    position.settled = settled


@helper
def show(position: Struct, card: int, place: int, index: int) -> None:
    """Tell the player where a card is."""
    position.known.place[unsigned(card)] = place
    position.known.index[unsigned(card)] = index


@helper
def stack(position: Struct, card: int, pile: int) -> None:
    """Put one card face up on top of a pile."""
    show(position, card, pile, position.known.height[pile])
    position.face_up[pile] |= 1 << card
    position.under[unsigned(card)] = position.top[pile]
    position.top[pile] = card
    position.known.height[pile] += 1


@helper
def show_all(position: Struct) -> None:
    """Tell the player where every card is."""
    view = position.known
    for pile in range(N_PILES):
        card = position.top[pile]
        for index in range(view.height[pile] - 1, -1, -1):
            show(position, card, pile, index)
            card = position.under[card]
    for index in range(talon_size(position)):
        show(position, position.talon[index], WASTE if index < view.waste_size else STOCK, index)


@helper
def deal(position: Struct, deck: np.ndarray, reveal: bool) -> None:
    """Lay out 52 cards: pile after pile, each from the bottom, then the stock. A short deck skips some."""
    view, rules, cards, count = position.known, position.rules, scratch(), N_CARDS
    for card in range(N_CARDS):
        cards[card] = deck[card]
    for card in range(N_CARDS):
        view.place[card], view.index[card], position.under[card] = UNSEEN, 0, NO_CARD
    if rules.ranks < N_RANKS:
        count = 0
        for at in range(N_CARDS):
            cards[count] = deck[at]
            if rank_of(deck[at]) < rules.ranks:
                count += 1
            else:
                view.place[deck[at]] = ABSENT
    dealt = 0
    for pile in range(N_PILES):
        height, face_down, below, face_up = rules.pile_sizes[pile], rules.dealt_down[pile], NO_CARD, 0
        for index in range(height):
            card = unsigned(cards[dealt + index])
            position.under[card], below = below, card
            if index >= face_down:
                face_up |= 1 << card
                show(position, card, pile, index)
        view.height[pile], view.face_down[pile] = height, face_down
        position.top[pile], position.face_up[pile] = below, face_up
        dealt += height
    for index in range(count - dealt):
        position.talon[index] = cards[dealt + index]
    for suit in range(N_SUITS):
        view.home[suit] = 0
    view.stock_size, view.waste_size, position.started = count - dealt, 0, False
    find_sets(position)
    if reveal:
        show_all(position)


@helper
def talon_size(position: Struct) -> int:
    """Cards in the waste and the stock or reserve together."""
    return position.known.waste_size + position.known.stock_size


@helper
def talon_has_unseen(position: Struct) -> bool:
    """Cards are turned in order, so the last one tells."""
    size = talon_size(position)
    return size > 0 and position.known.place[unsigned(position.talon[unsigned(size - 1)])] == UNSEEN


@helper
def reserve_size(position: Struct) -> int:
    """Reserve cards still to be dealt. They will land on that many piles, from pile 0 on."""
    return 0 if position.rules.draw else position.known.stock_size


@helper
def count_home(position: Struct) -> int:
    return count_bits(position.at_home)


@helper
def count_face_down(position: Struct) -> int:
    count = 0
    for pile in range(N_PILES):
        count += position.known.face_down[pile]
    return count


@helper
def is_won(position: Struct) -> bool:
    """Whether every card is on its foundation."""
    return position.at_home == deck_cards(position)


@helper
def progress(position: Struct) -> float:
    """Cards on the foundations plus cards turned over, as a share of all that a win needs."""
    dealt_down, deck_size = position.rules.face_down, N_SUITS * position.rules.ranks
    return (count_home(position) + dealt_down - count_face_down(position)) / (deck_size + dealt_down)
