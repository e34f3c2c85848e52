"""Card numbers, card names, sets of cards as bits, and action numbers."""

from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.jit import helper

RANKS = "A23456789TJQK"
SUITS = "CDHS"
SUIT_SIGNS = "♣♦♥♠"
CLUBS, DIAMONDS, HEARTS, SPADES = range(4)
N_SUITS = 4
N_RANKS = 13
N_CARDS = 52
N_PILES = 7
NO_CARD = 52

TO_FOUNDATION = 7
N_DESTINATIONS = 8
STOCK_ACTION = 416
"""Deals the reserve, draws, or turns the waste over. As `8 * card + to`, it is `NO_CARD` to pile 0."""
N_ACTIONS = 417

ALL_CARDS = (1 << N_CARDS) - 1
ACES = sum(1 << N_RANKS * suit for suit in range(N_SUITS))
KINGS = ACES << N_RANKS - 1

CARD_NAMES = tuple(rank + suit for suit in SUITS for rank in RANKS)
CARD_SIGNS = tuple(rank.replace("T", "10") + sign for sign in SUIT_SIGNS for rank in RANKS)

_CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}
# Emoji keyboards follow a suit sign with a variation selector.
_PLAIN_SUITS = str.maketrans(SUIT_SIGNS + "♧♢♡♤", SUITS * 2, "\ufe0e\ufe0f")


@helper
def rank_of(card: int) -> int:
    """From 0 for an ace."""
    return card % N_RANKS


@helper
def suit_of(card: int) -> int:
    return card // N_RANKS


@helper
def holds(cards: int, card: int) -> bool:
    """Whether a set of cards has this one."""
    return cards >> card & 1 == 1


@helper
def action_of(card: int, to: int) -> int:
    """The action that moves a card to pile 0 to 6, or with 7 to its foundation."""
    return N_DESTINATIONS * card + to


@helper
def moved_card(action: int) -> int:
    return action >> 3


@helper
def destination(action: int) -> int:
    return action & 7


def parse_card(name: Any) -> int:
    """The number of a card written as `TH`, `10h` or `10♥`."""
    if isinstance(name, str):
        plain = name.strip().upper().translate(_PLAIN_SUITS).replace("10", "T")
        if plain in _CARD_NUMBERS:
            return _CARD_NUMBERS[plain]
    raise ValueError(
        f"{name!r:.40} is not a card: write a rank (A, 2 to 10, J, Q, K), then a suit (C, D, H, S)"
    )


def check_action(action: Any) -> int:
    """`action` as a Python integer that is safe to hand to a kernel."""
    if isinstance(action, np.integer):
        action = int(action)
    if type(action) is int and 0 <= action < N_ACTIONS:
        return action
    return whole_number(action, "an action", 0, N_ACTIONS - 1)
