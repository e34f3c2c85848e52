"""Finding test and validation deals among an environment's starts, so that no one trains on them unawares."""

import functools

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_RANKS
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS, numbered_deck
from dragon_env.engine.rules import Rules
from dragon_env.envs.slots import FROM_DEAL, FROM_DECK

_HELD_OUT = range(TEST_DEALS.start, VALIDATION_DEALS.stop)


def _as_dealt(decks: np.ndarray, ranks: int) -> np.ndarray:
    """Decks without the cards that a short deck lacks."""
    return decks[decks % N_RANKS < ranks].reshape(len(decks), -1)


@functools.cache
def _deal_numbers(ranks: int) -> dict[bytes, int]:
    """The lowest held-out deal number that gives each order of the cards."""
    decks = _as_dealt(np.stack([numbered_deck(deal) for deal in _HELD_OUT]), ranks)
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


def held_out_fault(rules: Rules, source: int, starts: np.ndarray) -> str | None:
    """Which of the starts is a test or validation deal, if any is seen to be."""
    if source == FROM_DEAL:
        found = ((int(row), int(starts[row])) for row in np.flatnonzero(starts < _HELD_OUT.stop))
    else:
        decks = _as_dealt(starts, rules.ranks) if source == FROM_DECK else _decks_behind(rules, starts)
        numbers = _deal_numbers(rules.ranks)
        found = ((row, numbers[key]) for row, key in enumerate(map(bytes, decks)) if key in numbers)
    for row, deal in found:
        kind = "test" if deal in TEST_DEALS else "validation"
        return f"starts[{row}] is {kind} deal {deal}, and an agent that trains on it has no valid score there"
    return None
