"""Which move lost a game, judged with all cards known."""

import bisect
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dragon_env.engine.arguments import check_choice
from dragon_env.engine.game import Game
from dragon_env.search.decisions import decisions, first_step, offered_shortcuts
from dragon_env.search.solver import Solution, solve


@dataclass(frozen=True)
class Explanation:
    """What the solver makes of a game."""

    verdict: Literal["won", "never winnable", "thrown away", "still winnable", "undecided"]
    text: str
    move: int | None = None
    """The number, from 1, of the move to play differently. The game was winnable before it."""
    played: int | None = None
    """The action that lost, where that is proved."""
    better: int | None = None
    """An action in its place that keeps the win."""


def explain(
    game: Game, nodes: int | None = None, seconds: float | None = None, *, shortcuts: bool = False
) -> Explanation:
    """Look through the moves of a game so far. The limits are for each position that is solved.

    With `shortcuts`, `played` and `better` are shortcuts, and `move` is the first single move of `played`.
    """
    check_choice("shortcuts", shortcuts, (False, True))
    return explain_with(game, lambda position: solve(position, nodes, seconds), shortcuts)


def _winning_shortcut(game: Game, line: list[int], solver: Callable[[Game], Solution]) -> int | None:
    """One on offer that keeps the win. The solver's `line` may start otherwise, as it knows the stock."""
    offered = offered_shortcuts(game)
    for shortcut, moves in offered.items():
        if line[: len(moves)] == moves:
            return shortcut
    for shortcut, moves in offered.items():
        later = game.copy()
        for move in moves:
            later.play(move)
        if solver(later).winnable:
            return shortcut
    return None


def explain_with(game: Game, solver: Callable[[Game], Solution], shortcuts: bool = False) -> Explanation:
    """`explain`, with a solver that keeps a budget of its own."""
    if game.won:
        return Explanation("won", "This game was won.")
    moves, made = game.moves, decisions(game, shortcuts)
    counts = [0, *(one.end for one in made)]

    def after(count: int) -> Game:
        earlier = game.copy()
        for _ in moves[count:]:
            earlier.undo()
        return earlier

    @functools.cache
    def solution(count: int) -> Solution:
        return solver(after(count))

    # A lost position never becomes winnable again, so halving finds the turning point.
    turn = bisect.bisect(counts, False, key=lambda count: not solution(count).winnable)
    if turn == 0:
        if solution(0).winnable is None:
            return Explanation("undecided", "The solver could not decide this deal within its budget.")
        return Explanation("never winnable", "This deal could never be won, even with all cards known.")
    count = counts[turn - 1]
    before, line = after(count), solution(count).actions
    if shortcuts and (better := _winning_shortcut(before, line, solver)) is not None:
        keeps = before.describe(better)
    else:
        better, keeps = line[0], first_step(before, line)
    if turn > len(made):
        text = f"The game stopped while it could still be won. The next move is: {keeps}."
        return Explanation("still winnable", text, count + 1, better=better)
    action = made[turn - 1].action
    played = f"Move {count + 1} ({before.describe(action)})"
    if solution(counts[turn]).winnable is None:
        text = f"{played} may have lost the game: the solver could not decide. This keeps the win: {keeps}."
        return Explanation("undecided", text, count + 1, better=better)
    text = f"{played} threw the win away, judged with all cards known. This would have kept it: {keeps}."
    return Explanation("thrown away", text, count + 1, action, better)
