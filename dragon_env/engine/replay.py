"""Whole lines of moves, at compiled speed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_DESTINATIONS
from dragon_env.engine.choices import offered_moves
from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.moves import has_move, play
from dragon_env.engine.position import is_won
from dragon_env.engine.pruning import safe_move
from dragon_env.jit import kernel


class Replay(NamedTuple):
    legal: int
    """How many of the moves, from the first on, are legal."""
    automatic: int
    """How many of those autoplay would have made."""
    won: bool
    missed: int
    """How often autoplay would have made a move that the line does not, its end included."""


@kernel
def _replay(positions: np.ndarray, line: np.ndarray, moves: np.ndarray) -> tuple[int, int, bool, int]:
    position, automatic, missed = positions[0], 0, 0
    safe = -1  # autoplay only follows a move
    for count in range(len(line)):
        offered_moves(position, False, False, moves)
        if not has_move(moves, line[count]):
            return count, automatic, False, missed
        automatic += safe == line[count]
        missed += safe >= 0 and safe != line[count]
        play(position, line[count])
        safe = safe_move(position)
    return len(line), automatic, is_won(position), missed + (safe >= 0)


@kernel
def _spell_out(positions: np.ndarray, actions: np.ndarray, line: np.ndarray) -> int:
    count = 0
    for action in actions:
        while action >= 0:
            play(positions[0], action)
            line[count] = action
            count += 1
            action = safe_move(positions[0])
    return count


def replay(game: Game, line: Sequence[int]) -> Replay:
    """Try actions, each from 0 to 416, on a copy of a game."""
    moves = np.empty(N_DESTINATIONS, np.int64)
    return Replay(*_replay(position_in(game).copy(), np.array(line, np.int64), moves))


def after_line(game: Game, line: Sequence[int]) -> Game:
    """Where a line of legal moves leads, with no history."""
    _replay(
        position := position_in(game).copy(), np.array(line, np.int64), np.empty(N_DESTINATIONS, np.int64)
    )
    return game_at(game.rules, position)


def with_autoplay(game: Game, actions: Sequence[int]) -> list[int]:
    """Legal actions that were played under autoplay, as single moves."""
    line = np.empty(len(actions) + N_CARDS, np.int64)
    return line[: _spell_out(position_in(game).copy(), np.array(actions, np.int64), line)].tolist()
