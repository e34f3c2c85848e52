"""Sets of cards that stand in for each other, or build on each other, in alternating colours."""

from dragon_env.engine.cards import ACES, CLUBS, DIAMONDS, HEARTS, KINGS, N_RANKS, SPADES
from dragon_env.jit import helper

_ONE_SUIT = (1 << N_RANKS) - 1


@helper
def _ranks_in(cards: int, suit: int) -> int:
    return cards >> N_RANKS * suit & _ONE_SUIT


@helper
def _by_suit(clubs: int, diamonds: int, hearts: int, spades: int) -> int:
    """The cards that have these ranks in each suit."""
    return clubs | diamonds << N_RANKS * DIAMONDS | hearts << N_RANKS * HEARTS | spades << N_RANKS * SPADES


@helper
def twins(cards: int) -> int:
    """For each card, the other one of its rank and colour."""
    return _by_suit(
        _ranks_in(cards, SPADES),
        _ranks_in(cards, HEARTS),
        _ranks_in(cards, DIAMONDS),
        _ranks_in(cards, CLUBS),
    )


@helper
def _other_colour(cards: int) -> int:
    """For each card, the two of its rank in the other colour."""
    black = _ranks_in(cards, CLUBS) | _ranks_in(cards, SPADES)
    red = _ranks_in(cards, DIAMONDS) | _ranks_in(cards, HEARTS)
    return _by_suit(red, black, black, red)


@helper
def parents(cards: int) -> int:
    """The cards that any of these fit on."""
    return _other_colour(cards & ~KINGS) << 1


@helper
def children(cards: int) -> int:
    """The cards that fit on any of these."""
    return _other_colour(cards & ~ACES) >> 1
