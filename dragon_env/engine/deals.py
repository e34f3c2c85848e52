"""Deal numbers: the shuffle that each one names, and which ones a seed draws."""

import hashlib
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.cards import N_CARDS
from dragon_env.jit import helper, kernel
from dragon_env.jit.intrinsics import as_bits, unsigned

TEST_DEALS = range(10_000)
"""Deals 0 to 9,999, for the figure that you report. Never train or tune on them."""
VALIDATION_DEALS = range(10_000, 20_000)
"""Deals 10,000 to 19,999, for tuning."""
FIRST_TRAINING_DEAL = 1 << 32
LAST_DEAL = (1 << 64) - 1

# Every constant is a uint64: Numba turns a mix of signed and unsigned into a float.
_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_TWO_TO_32 = np.uint64(1 << 32)


@helper
def mix(value: Any) -> np.uint64:
    """The output function of SplitMix64: a bijection that spreads every bit."""
    bits = as_bits(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def random_below(state: np.uint64, bound: int) -> tuple[np.uint64, int]:
    """The next SplitMix64 state and an unbiased integer below `bound`, by Lemire's method."""
    size = np.uint64(bound)
    while True:
        state += _GAMMA
        product = (mix(state) >> np.uint64(32)) * size
        low = product % _TWO_TO_32
        if low >= size or low >= _TWO_TO_32 % size:
            return state, int(np.int64(product >> np.uint64(32)))


@helper
def shuffle(cards: np.ndarray, count: int, state: np.uint64) -> np.uint64:
    """Fisher-Yates over the first `count` cards, 256 at most. Returns the generator's next state."""
    for last in range(count - 1, 0, -1):
        state, other = random_below(state, last + 1)
        here, there = unsigned(last), unsigned(other)
        cards[here], cards[there] = cards[there], cards[here]
    return state


@kernel
def fill_deck(deck: np.ndarray, deal: np.uint64) -> None:
    """Put the cards in the order that a deal number names."""
    for card in range(N_CARDS):
        deck[card] = card
    shuffle(deck, N_CARDS, deal)


@kernel
def training_deal(seed: np.uint64, episode: np.uint64) -> np.uint64:
    """The deal of a seed's episode: never a test or validation deal."""
    deal = mix(mix(seed + _GAMMA) + (episode + np.uint64(1)) * _GAMMA)
    while deal < np.uint64(FIRST_TRAINING_DEAL):
        deal = mix(deal + _GAMMA)
    return deal


def check_deal(deal: Any) -> int:
    """`deal` as a Python integer in range."""
    return whole_number(deal, "a deal number", 0, LAST_DEAL)


def check_seed(seed: Any) -> int:
    """A seed of any size as 64 bits."""
    number = whole_number(seed, "a seed", 0)
    if number <= LAST_DEAL:
        return number
    return int.from_bytes(hashlib.sha256(f"{number:x}".encode()).digest()[:8], "big")


def numbered_deck(deal: Any) -> np.ndarray:
    """The deck of a deal number, in dealing order."""
    deck = np.empty(N_CARDS, np.int8)
    fill_deck(deck, np.uint64(check_deal(deal)))
    return deck
