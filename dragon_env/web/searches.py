"""The server's longer work: an agent's game, a post-mortem against the clock, the judge's aim, warming up."""

import contextlib
import time
from collections.abc import Iterable
from concurrent.futures import CancelledError
from threading import Event
from typing import Any

from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.game import Game
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.play import play_on
from dragon_env.judge.advice import advise, review
from dragon_env.search.post_mortem import Explanation, explain_with
from dragon_env.search.solver import Solution, solve

_LEAST_SECONDS = 0.01
_EASY_DEAL = 20_001


def _check(stop: Event) -> None:
    if stop.is_set():
        raise CancelledError


class _Stoppable:
    """An agent that makes no further choice once `stop` is set."""

    def __init__(self, agent: Any, stop: Event) -> None:
        self._agent, self._stop = agent, stop

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def __call__(self, *seen: Any) -> Any:
        _check(self._stop)
        return self._agent(*seen)


def agents_line(name: str, game: Game, stop: Event) -> list[int]:
    agent, keywords = prepare(name, game.rules.name)
    return play_on(_Stoppable(agent, stop), keywords, game)


def aim(game: Game) -> int | None:
    """The card move that the judge advises next, after any draws. None if it has none, or would look on."""
    advice = advise(game, shortcuts=True)
    return advice[0].action if advice and advice[0].action != STOCK_ACTION else None


def explain_within(game: Game, seconds: float, stop: Event) -> Explanation:
    """A position may take a third of the time left; all of it, if it then stands in the way of a verdict."""
    solve(game, nodes=1, seconds=seconds)  # compiles, before the clock starts
    deadline = time.monotonic() + seconds
    solutions: dict[int, Solution] = {}
    in_the_way = None

    def solver(position: Game) -> Solution:
        _check(stop)
        count, left = len(position.moves), max(deadline - time.monotonic(), _LEAST_SECONDS)
        if count not in solutions:
            solutions[count] = solve(position, seconds=left if count == in_the_way else left / 3, stop=stop)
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
            agents_line(name, game, Event())
