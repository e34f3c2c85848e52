"""A game's rules as a row of small numbers, which an observation has under `show_rules`."""

import functools

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS
from dragon_env.engine.rules import MAX_FACE_DOWN, MAX_STOCK, Rules

_OF_THE_GAME = {
    **dict.fromkeys(("same_suit", "kings_only", "ordered_runs"), 1),
    **{"ranks": N_RANKS, "draw": MAX_STOCK, "stock_size": MAX_STOCK},
}
_HIGHS = (
    _OF_THE_GAME
    | {f"pile_size_{pile}": N_CARDS for pile in range(N_PILES)}
    | {f"face_down_{pile}": MAX_FACE_DOWN for pile in range(N_PILES)}
)

RULE_COLUMNS = tuple(_HIGHS)
"""The names of the numbers that tell the rules in an observation."""
RULE_HIGHS = np.array(list(_HIGHS.values()), np.uint8)


def shows_rules(rules: Rules, show_rules: bool | None = None) -> bool:
    """Whether an observation of a game tells its rules. By default, only those of the suite's games do."""
    return rules.in_suite if show_rules is None else bool(show_rules)


def rule_row(rules: Rules) -> np.ndarray:
    of_the_game = (getattr(rules, name) for name in _OF_THE_GAME)
    return np.array([*of_the_game, *rules.pile_sizes, *rules.face_down], np.uint8)


@functools.lru_cache(maxsize=1024)
def _rules_of(row: bytes) -> Rules:
    same_suit, kings_only, _, ranks, draw, _, *piles = row
    sizes, face_down = tuple(piles[:N_PILES]), tuple(piles[N_PILES:])
    rules = Rules("its-game", "ItsGame", sizes, bool(same_suit), bool(kings_only), draw, face_down, ranks)
    if rule_row(rules).tobytes() != row:
        raise ValueError("its numbers do not agree with each other")
    return rules


def rules_told(rows: np.ndarray) -> tuple[list[Rules], np.ndarray]:
    """The inverse of `rule_row` for a batch: the different rules, and each row's number among them."""
    whole = np.ascontiguousarray(rows).view(f"V{len(RULE_COLUMNS)}").ravel()
    _, firsts, numbers = np.unique(whole, return_index=True, return_inverse=True)
    games = []
    for row in firsts:
        try:
            games.append(_rules_of(rows[row].tobytes()))
        except ValueError as error:
            raise ValueError(f"observation {row} tells no possible rules: {error}") from None
    return games, numbers
