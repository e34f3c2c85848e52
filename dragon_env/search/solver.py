"""Whether a game can be won with all cards known."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from threading import Event

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.rules import Rules
from dragon_env.observe.kinds import copy_positions
from dragon_env.search.depth_first import LOST, PAUSED, WON, Tactics, new_stack, try_each
from dragon_env.search.lines import follow
from dragon_env.search.visited import copy_keys, new_table, rows_for

DEFAULT_NODES = 5_000_000
_FIRST_TABLE = 1 << 11  # it grows fourfold, so the last copy is from a quarter of the largest
_NODES_BETWEEN_PAUSES = 1 << 16  # to look at the clock, and to let Ctrl-C in
_FIRST_PASS = 2000
_ROWS_BETWEEN_PAUSES = 64
_DEEPEST = 200_000
_OUT_OF_MEMORY, _LINE_TAKEN = -1, -2
_QUICK, _THOROUGH = Tactics(patience=0), Tactics()


@dataclass(frozen=True)
class Solution:
    """The solver's answer."""

    winnable: bool | None
    """None if the budget ran out first. False is proved."""
    actions: list[int]
    """A winning line of single moves, within the game's step limit; empty without a win."""
    nodes: int


class _Search:
    """One pass over a game, whose table grows with it."""

    largest_table = 1 << 25  # rows: 512 MB

    def __init__(self, game: Game, tactics: Tactics) -> None:
        self.start = copy_positions(position_in(game))
        self.tactics, self.step_limit = tactics, game.rules.step_limit
        self.stack = new_stack(_DEEPEST if tactics == _THOROUGH else self.step_limit)
        self.table, self.status, self.nodes = new_table(_FIRST_TABLE), PAUSED, 0

    def go_on(self, nodes: int, is_over: Callable[[], bool]) -> int:
        """Search up to `nodes` more nodes, and return how many that took."""
        start = self.nodes
        while self.status == PAUSED and self.nodes < start + nodes and not is_over():
            room = len(self.table) * 3 // 4
            if self.nodes < room:
                limit = min(start + nodes, room, self.nodes + _NODES_BETWEEN_PAUSES)
                memory, longest = (self.stack, self.table), self.step_limit + 1
                tries = try_each(self.start, *memory, self.tactics, limit, longest, anew=self.nodes == 0)
                self.status, self.nodes, self.lines = tries.status.item(), tries.nodes.item(), tries.lines
            elif len(self.table) < self.largest_table:
                larger = new_table(min(4 * len(self.table), self.largest_table))
                copy_keys(self.table, larger)
                self.table = larger
            else:
                self.status = _OUT_OF_MEMORY
        return self.nodes - start

    def line(self) -> list[int] | None:
        """The moves of a win that has just been found, if they fit the step limit."""
        if self.status != WON:
            return None
        self.status = _LINE_TAKEN
        (actions,), (count,) = follow(self.start, self.lines, self.step_limit)
        return actions[:count].tolist() if count <= self.step_limit else None


class _DrawOneSearch(_Search):
    """Draw 1 reaches every stock card, so its losses hold for any draw, and are quicker to prove."""

    largest_table = 1 << 22

    def __init__(self, game: Game) -> None:
        super().__init__(game, _THOROUGH)
        self.start["rules"]["draw"] = 1

    def line(self) -> None:
        return None


def _passes(game: Game) -> Iterator[tuple[_Search, int]]:
    """Searches with their budgets: quick ones that leave moves out alternate with those that can prove."""
    yield _Search(game, _QUICK), _FIRST_PASS
    provers = [_Search(game, _THOROUGH)]
    if game.rules.draw > 1:
        provers.append(_DrawOneSearch(game))
    for lap in itertools.count():
        budget = int(4000 * 1.3 ** min(lap, 60))
        for prover in provers:
            yield prover, 2 * budget
        for patience in (0, 1, 3):  # many short tries in new orders find more wins than one long one
            yield _Search(game, Tactics(patience, noise=500, salt=4 * lap + patience)), min(budget, 10_000)


@functools.cache
def _compile() -> None:
    """Before the clock starts: the first use would spend all its time on this."""
    search = _Search(Game("dragon", 0), _QUICK)
    search.go_on(1, lambda: False)
    copy_keys(search.table, new_table(_FIRST_TABLE))


def solve(
    game: Game, nodes: int | None = None, seconds: float | None = None, *, stop: Event | None = None
) -> Solution:
    """Search from a game's current position, with all cards known. The game is left as it is.

    A limit in `nodes` gives the same verdict on every machine. With no limit, it is 5,000,000 nodes.
    Another thread can end the search, undecided, by setting `stop`, a `threading.Event`.
    """
    if not isinstance(game, Game):
        raise ValueError(f'solve takes a Game, such as Game("dragon", deal=7), not {type(game).__name__}')
    budget, deadline = check_budget(nodes, seconds)
    if seconds is not None:
        _compile()
    deadline += time.monotonic()

    def is_over() -> bool:
        return time.monotonic() >= deadline or (stop is not None and stop.is_set())

    spent = 0
    for search, share in _passes(game):
        spent += max(search.go_on(min(share, budget - spent), is_over), 1)
        if (actions := search.line()) is not None:
            return Solution(True, actions, spent)
        if search.status == LOST:
            return Solution(False, [], spent)
        if spent >= budget or is_over():
            break
    return Solution(None, [], spent)


def solve_positions(rules: Rules, positions: np.ndarray, nodes: int | None) -> np.ndarray:
    """What `solve` says of each position. Most need only the first pass, which is one kernel for all."""
    budget = check_budget(nodes, None)[0]
    first = min(budget, _FIRST_PASS)
    stack, table = new_stack(rules.step_limit), new_table(rows_for(first))
    verdicts = np.full(len(positions), None)
    for start in range(0, len(positions), _ROWS_BETWEEN_PAUSES):
        part = copy_positions(positions, slice(start, start + _ROWS_BETWEEN_PAUSES))
        status, spent, _, lines = try_each(part, stack, table, _QUICK, first, rules.step_limit + 1)
        won = (status == WON) & (follow(part, lines).counts <= rules.step_limit)
        decided = won | (status == LOST)
        verdicts[start + np.flatnonzero(decided)] = won[decided].tolist()
        for row in start + np.flatnonzero(~decided & (spent.clip(1) < budget)):
            verdicts[row] = solve(game_at(rules, positions[row : row + 1]), budget).winnable
    return verdicts


def check_budget(nodes: int | None, seconds: float | None) -> tuple[int, float]:
    """The limits in force: nodes and seconds."""
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise ValueError(f"seconds must be a number above 0, not {seconds!r:.40}")
    if nodes is None:
        nodes = DEFAULT_NODES if seconds is None else 1 << 62
    return whole_number(nodes, "nodes", 1), seconds or math.inf
