"""The games of an environment: one, or the many that `SolitaireSuite-v0` draws from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dragon_env.engine.arguments import is_list
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.suite import suite
from dragon_env.envs.slots import GAME
from dragon_env.registry import SUITE_ID

MAX_GAMES = 1 << 16


def parse_games(game: str, games: Any) -> tuple[Rules, ...]:
    """The `games` keyword, which is empty in an environment of one game."""
    if game != SUITE_ID:
        if games is not None:
            raise ValueError(f"only {SUITE_ID} takes games: this environment plays {find_rules(game).name}")
        return ()
    if games is None:
        return tuple(suite("train"))
    if not is_list(games):
        raise ValueError(
            f'games must be a list of names or registered Rules, such as dragon_env.suite("train"), '
            f"not {games!r:.40}"
        )
    if not 1 <= len(games) <= MAX_GAMES:
        raise ValueError(f"games must have from 1 to {MAX_GAMES:,} entries")
    return tuple(map(find_rules, games))


def only_game(games: Sequence[Rules], what: str) -> Rules:
    """The one game that `what` needs."""
    if len(games) > 1:
        raise ValueError(
            f"{what} belong to one game, but this environment plays {len(games)}: give deal numbers, "
            "or make that game's own environment with show_rules=True"
        )
    return games[0]


def game_table(games: Sequence[Rules], step_limits: Sequence[int]) -> np.ndarray:
    """What the kernels draw an episode's game from."""
    rows = zip(step_limits, range(len(games)), (rules.record() for rules in games), strict=True)
    return np.array(list(rows), GAME)
