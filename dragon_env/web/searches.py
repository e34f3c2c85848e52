"""The server's longer work: a post-mortem against the clock, and warming up."""

import contextlib
import time
from collections.abc import Iterable

from dragon_env.engine.game import Game
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.play import play_on
from dragon_env.judge.advice import advise, review
from dragon_env.search.post_mortem import Explanation, explain_with
from dragon_env.search.solver import Solution, solve

_LEAST_SECONDS = 0.01
_EASY_DEAL = 20_001


def explain_within(game: Game, seconds: float) -> Explanation:
    """A position may take a third of the time left; all of it, if it then stands in the way of a verdict."""
    solve(game, nodes=1, seconds=seconds)  # compiles, before the clock starts
    deadline = time.monotonic() + seconds
    solutions: dict[int, Solution] = {}
    in_the_way = None

    def solver(position: Game) -> Solution:
        count, left = len(position.moves), max(deadline - time.monotonic(), _LEAST_SECONDS)
        if count not in solutions:
            solutions[count] = solve(position, seconds=left if count == in_the_way else left / 3)
        return solutions[count]

    while (found := explain_with(game, solver)).verdict == "undecided" and time.monotonic() < deadline:
        in_the_way = found.move or 0
        del solutions[in_the_way]
    return found


def warm_up(agents: Iterable[str]) -> None:
    """Load or compile what the routes need, the most asked for first."""
    game = Game("dragon", _EASY_DEAL)
    advise(game)
    for action in solve(game, seconds=1).actions[:-10]:
        game.play(action)
    review(game)
    for name in agents:
        with contextlib.suppress(ValueError, ImportError):  # its route will say what is wrong
            play_on(*prepare(name, game.rules.name), game)
