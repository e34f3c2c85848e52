"""Finding test and validation deals among an environment's starts, so that no one trains on them unawares."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, NO_CARD, holds
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS, numbered_deck
from dragon_env.engine.position import talon_size
from dragon_env.engine.rules import Rules
from dragon_env.envs.slots import FROM_DEAL, FROM_DECK
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import lowest_bit

_HELD_OUT = range(TEST_DEALS.start, VALIDATION_DEALS.stop)
# Where a card was dealt: on that card, at the bottom of pile `_ON_PILE + i`, or to `_IN_TALON + i`.
_ON_PILE, _IN_TALON = N_CARDS, N_CARDS + N_PILES
_BY_CHANCE = 2.0**-48
"""A rarer likeness to a deal is no chance: with 20,000 deals, it takes 10 billion positions to meet one."""


def _as_dealt(decks: np.ndarray, ranks: int) -> np.ndarray:
    """Decks without the cards that a short deck lacks."""
    return decks[decks % N_RANKS < ranks].reshape(len(decks), -1)


@functools.cache
def _decks(ranks: int) -> np.ndarray:
    return _as_dealt(np.stack([numbered_deck(deal) for deal in _HELD_OUT]), ranks)


@functools.cache
def _deal_numbers(ranks: int) -> dict[bytes, int]:
    """The lowest held-out deal number that gives each order of the cards."""
    decks = _decks(ranks)
    return {decks[deal].tobytes(): deal for deal in reversed(_HELD_OUT)}


def _decks_behind(rules: Rules, positions: np.ndarray) -> np.ndarray:
    """The order in which the cards were dealt. Once a card has been played, a row is that of no deal."""
    columns, rows = [], np.arange(len(positions))
    for pile, size in enumerate(rules.pile_sizes):
        cards = [positions["top"][:, pile]]
        for _ in range(size - 1):
            cards.append(positions["under"][rows, cards[-1].clip(max=N_CARDS - 1)])
        columns += cards[:size][::-1]
    return np.column_stack([*columns, positions["talon"][:, : rules.stock_size]])


class _Index(NamedTuple):
    """The held-out deals of one game."""

    places: np.ndarray
    """By deal and card, where it was dealt."""
    deals: np.ndarray
    """By card and place, with the talon as one, a bit for each deal that could have left it there."""
    telling: np.ndarray
    """By the numbers of unmoved cards in the piles and in the talon, whether they identify a deal."""


@functools.lru_cache(maxsize=4)
def _index(rules: Rules) -> _Index:
    decks, size, rows = _decks(rules.ranks), rules.deck_size, np.arange(len(_HELD_OUT))[:, None]
    under = np.roll(decks, 1, axis=1)
    for pile in np.flatnonzero(rules.pile_sizes):
        under[:, sum(rules.pile_sizes[:pile])] = _ON_PILE + pile
    under[:, size - rules.stock_size :] = _IN_TALON + np.arange(rules.stock_size)
    places = np.zeros((len(decks), N_CARDS), np.int8)
    places[rows, decks] = under
    deals = np.zeros((N_CARDS, _IN_TALON + 1, -(-len(decks) // 64)), np.int64)
    np.bitwise_or.at(deals, (decks, under.clip(max=_IN_TALON), rows // 64), 1 << rows % 64)
    if not rules.draw:  # a reserve's card may have landed on any
        deals |= deals[:, _IN_TALON:]
    telling = np.zeros((N_CARDS + 1, rules.stock_size + 1), np.bool_)
    for piled, left in np.ndindex(telling.shape):
        telling[piled, left] = math.comb(rules.stock_size, left) < _BY_CHANCE * math.perm(size, piled + left)
    return _Index(places, deals, telling)


@helper
def _unmoved(position: Struct, clues: np.ndarray) -> int:
    """List the cards of the piles that no move can have put where they lie, and count them."""
    count = 0
    for pile in range(N_PILES):
        card = position.top[pile]
        while card != NO_CARD:
            under = position.under[card]
            if not holds(position.settled, card):
                clues[count, 0], clues[count, 1] = card, _ON_PILE + pile if under == NO_CARD else under
                count += 1
            card = under
    return count


@helper
def _comes_from(position: Struct, clues: np.ndarray, count: int, index: _Index, deal: int) -> bool:
    """For a deal that fits every clue. No move changes the order of the talon."""
    places, left, as_dealt = index.places[deal], talon_size(position), 0
    for at in range(1, left):
        if places[position.talon[at]] < places[position.talon[at - 1]]:
            return False
    for at in range(count):
        as_dealt += places[clues[at, 0]] == clues[at, 1]
    return index.telling[as_dealt, left]


@kernel
def _first_later_position(
    positions: np.ndarray, index: _Index, clues: np.ndarray, fitting: np.ndarray
) -> tuple[int, int]:
    """The first row that play has reached from a held-out deal, and that deal; or -1."""
    for row in range(len(positions)):
        position = positions[row]
        count, left = _unmoved(position, clues), talon_size(position)
        if left >= index.telling.shape[1] or not index.telling[count, left]:
            continue
        for at in range(left):
            clues[count + at, 0], clues[count + at, 1] = position.talon[at], _IN_TALON
        for word in range(len(fitting)):
            fitting[word] = -1
        for at in range(count + left):
            deals, any_fits = index.deals[clues[at, 0], clues[at, 1]], 0
            for word in range(len(fitting)):
                fitting[word] &= deals[word]
                any_fits |= fitting[word]
            if not any_fits:
                break
        for word in range(len(fitting)):
            while fitting[word]:
                deal = 64 * word + lowest_bit(fitting[word])
                fitting[word] &= fitting[word] - 1
                if _comes_from(position, clues, count, index, deal):
                    return row, deal
    return -1, -1


def _held_out(rules: Rules, source: int, starts: np.ndarray) -> Iterator[tuple[int, int]]:
    """Rows, each with its deal."""
    if source == FROM_DEAL:
        yield from ((int(row), int(starts[row])) for row in np.flatnonzero(starts < _HELD_OUT.stop))
        return
    if source != FROM_DECK:
        index = _index(rules)
        room = np.empty((N_CARDS, 2), np.int64), np.empty_like(index.deals[0, 0])
        if (found := _first_later_position(starts, index, *room))[0] >= 0:
            yield found
        if rules.ranks == N_RANKS:  # a short deck may have too few cards to tell, even at its deal
            return
    decks = _as_dealt(starts, rules.ranks) if source == FROM_DECK else _decks_behind(rules, starts)
    numbers = _deal_numbers(rules.ranks)
    yield from ((row, numbers[key]) for row, key in enumerate(map(bytes, decks)) if key in numbers)


def held_out_fault(rules: Rules, source: int, starts: np.ndarray) -> str | None:
    """Which of the starts is a test or validation deal, or comes from one, if any is seen to."""
    for row, deal in _held_out(rules, source, starts):
        kind = "test" if deal in TEST_DEALS else "validation"
        return f"starts[{row}] is {kind} deal {deal}, and an agent that trains on it has no valid score there"
    return None
