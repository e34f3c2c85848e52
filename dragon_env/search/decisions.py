"""A game's single moves, grouped into the actions that its player chose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_DESTINATIONS, STOCK_ACTION
from dragon_env.engine.game import Game, position_in
from dragon_env.search.lines import spelled_out
from dragon_env.search.turns import stock_is_seen
from dragon_env.states import States


class Decision(NamedTuple):
    """An action, which stands for the single moves `game.moves[start:end]`."""

    action: int
    start: int
    end: int


def offered_shortcuts(game: Game) -> dict[int, list[int]]:
    """Each shortcut on offer, with its single moves."""
    shortcuts = np.flatnonzero(States.of([game]).masks(shortcuts=True))
    return {int(one): spelled_out(position_in(game), np.array([one])) for one in shortcuts}


def first_shortcut(game: Game, line: Sequence[int]) -> Sequence[int]:
    """The moves of the shortcut with which a legal line starts. The last of them is its name."""
    for moves in offered_shortcuts(game).values():
        if len(moves) > 1 and list(line[: len(moves)]) == moves:
            return moves
    # An environment offers other cards of the stock where it masks a forced shortcut as a repeat.
    draws, table = next((at for at, move in enumerate(line) if move != STOCK_ACTION), 0), game.table
    is_drawn = line[draws] // N_DESTINATIONS in table.stock + table.waste
    return line[: draws + 1 if is_drawn and game.rules.draw and stock_is_seen(States.of([game]))[0] else 1]


def first_step(game: Game, line: Sequence[int]) -> str:
    """A line's first move in words. A draw says little without the card that it is for."""
    aim = next((move for move in line if move != STOCK_ACTION), STOCK_ACTION) if game.rules.draw else line[0]
    return game.describe(line[0]) + f", on the way to {game.describe(aim)}" * (aim != line[0])


def decisions(game: Game, shortcuts: bool) -> list[Decision]:
    """The moves so far, one by one or as `shortcuts`."""
    moves, earlier, found = game.moves, game.copy(), list[Decision]()
    if not shortcuts:
        return [Decision(move, at, at + 1) for at, move in enumerate(moves)]
    for _ in moves:
        earlier.undo()
    while (start := found[-1].end if found else 0) < len(moves):
        taken = first_shortcut(earlier, moves[start:])
        found.append(Decision(taken[-1], start, start + len(taken)))
        for move in taken:
            earlier.play(move)
    return found
