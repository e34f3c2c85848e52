"""Whether a game can be won with all cards known."""

import functools
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.moves import play
from dragon_env.engine.rules import Rules
from dragon_env.engine.shortcuts import next_action
from dragon_env.jit import kernel
from dragon_env.search.depth_first import EXHAUSTED, PAUSED, UNLIMITED, WON, Stack, begin, new_stack, run
from dragon_env.search.visited import clear_table, copy_keys, new_table, table_for

DEFAULT_NODES = 5_000_000
_FIRST_TABLE = 1 << 11  # it grows fourfold, so the last copy is from a quarter of the largest
_NODES_BETWEEN_PAUSES = 1 << 16  # to look at the clock, and to let Ctrl-C in
_FIRST_PASS = 2000
_ROWS_BETWEEN_PAUSES = 64
_DEEPEST = 200_000
_OUT_OF_MEMORY, _LINE_TAKEN = -1, -2


@dataclass(frozen=True)
class Solution:
    """The solver's answer."""

    winnable: bool | None
    """None if the budget ran out first. False is proved."""
    actions: list[int]
    """A winning line of single moves, within the game's step limit; empty without a win."""
    nodes: int


@kernel
def _begin(stack: Stack, positions: np.ndarray, patience: int, noise: int, salt: int) -> None:
    stack.frames[0].position = positions[0]
    begin(stack, patience, UNLIMITED, noise, salt)


@kernel
def _run(stack: Stack, table: np.ndarray, node_limit: int) -> int:
    return run(stack, table, node_limit)


@kernel
def _write_line(stack: Stack, actions: np.ndarray) -> int:
    """Spell the shortcuts of a win out as actions. Returns their number, or -1 if they do not fit."""
    count = 0
    for depth in range(stack.state[0].depth):
        position, shortcut, action = stack.frames[depth].position, stack.frames[depth + 1].shortcut, -1
        while action != shortcut:
            if count == len(actions):
                return -1
            action = actions[count] = next_action(position, shortcut)
            play(position, action)
            count += 1
    return count


@kernel
def _first_passes(
    positions: np.ndarray, nodes: int, stack: Stack, table: np.ndarray, line: np.ndarray, out: np.ndarray
) -> None:
    """The first of `_turns` for each position. `out` gets whether it won, proved a loss, and its nodes."""
    for row in range(len(positions)):
        clear_table(table)
        stack.frames[0].position = positions[row]
        begin(stack, 0, UNLIMITED, 0, 0)
        status, state = _run(stack, table, nodes), stack.state[0]
        out[0, row] = status == WON and _write_line(stack, line) >= 0
        out[1, row] = status == EXHAUSTED and state.complete
        out[2, row] = max(state.nodes, 1)


class _Search:
    """One pass over a game, whose table grows with it."""

    largest_table = 1 << 25  # rows: 512 MB

    def __init__(
        self, position: np.ndarray, depth: int, patience: int, noise: int = 0, salt: int = 0
    ) -> None:
        self.stack, self.table = new_stack(depth), new_table(_FIRST_TABLE)
        self.status = PAUSED
        _begin(self.stack, position, patience, noise, salt)

    @property
    def nodes(self) -> int:
        return int(self.stack.state["nodes"][0])

    @property
    def proves_a_loss(self) -> bool:
        return self.status == EXHAUSTED and bool(self.stack.state["complete"][0])

    def go_on(self, nodes: int, deadline: float) -> int:
        """Search up to `nodes` more nodes, and return how many that took."""
        start = self.nodes
        while self.status == PAUSED and self.nodes < start + nodes and time.monotonic() < deadline:
            room = len(self.table) * 3 // 4
            if self.nodes < room:
                limit = min(start + nodes, room, self.nodes + _NODES_BETWEEN_PAUSES)
                self.status = _run(self.stack, self.table, limit)
            elif len(self.table) < self.largest_table:
                larger = new_table(min(4 * len(self.table), self.largest_table))
                copy_keys(self.table, larger)
                self.table = larger
            else:
                self.status = _OUT_OF_MEMORY
        return self.nodes - start

    def line(self, step_limit: int) -> list[int] | None:
        if self.status != WON:
            return None
        self.status = _LINE_TAKEN
        actions = np.empty(step_limit, np.int64)
        count = _write_line(self.stack, actions)
        return actions[:count].tolist() if count >= 0 else None


class _DrawOneSearch(_Search):
    """Draw 1 reaches every stock card, so its losses hold for any draw, and are quicker to prove."""

    largest_table = 1 << 22

    def __init__(self, position: np.ndarray) -> None:
        easier = position.copy()
        easier["rules"]["draw"] = 1
        super().__init__(easier, _DEEPEST, UNLIMITED)

    def line(self, step_limit: int) -> None:
        return None


def _turns(game: Game) -> Iterator[tuple[_Search, int]]:
    """Searches with their budgets: quick ones that leave moves out, by turns with those that can prove."""
    position, depth = position_in(game), game.rules.step_limit
    yield _Search(position, depth, patience=0), _FIRST_PASS
    provers = [_Search(position, _DEEPEST, UNLIMITED)]
    if game.rules.draw > 1:
        provers.append(_DrawOneSearch(position))
    for turn in itertools.count():
        budget = int(4000 * 1.3 ** min(turn, 60))
        for prover in provers:
            yield prover, 2 * budget
        for patience in (0, 1, 3):  # many short tries in new orders find more wins than one long one
            yield _Search(position, depth, patience, 500, salt=4 * turn + patience), min(budget, 10_000)


@functools.cache
def _compile() -> None:
    """Before the clock starts: the first use would spend all its time on this."""
    search = _Search(position_in(Game("dragon", 0)), depth=2, patience=0)
    search.go_on(1, math.inf)
    copy_keys(search.table, new_table(_FIRST_TABLE))


def solve(game: Game, nodes: int | None = None, seconds: float | None = None) -> Solution:
    """Search from a game's current position, with all cards known. The game is left as it is.

    A budget in `nodes` gives the same answer on every machine. With no budget, it is 5,000,000 nodes.
    """
    if not isinstance(game, Game):
        raise ValueError(f'solve takes a Game, such as Game("dragon", deal=7), not {type(game).__name__}')
    budget, deadline = check_budget(nodes, seconds)
    if seconds is not None:
        _compile()
    deadline += time.monotonic()
    spent = 0
    for search, share in _turns(game):
        spent += max(search.go_on(min(share, budget - spent), deadline), 1)
        if (actions := search.line(game.rules.step_limit)) is not None:
            return Solution(True, actions, spent)
        if search.proves_a_loss:
            return Solution(False, [], spent)
        if spent >= budget or time.monotonic() >= deadline:
            break
    return Solution(None, [], spent)


def solve_positions(rules: Rules, positions: np.ndarray, nodes: int | None) -> np.ndarray:
    """What `solve` says of each position. Most need only the first pass, which is one kernel for all."""
    budget = check_budget(nodes, None)[0]
    first = min(budget, _FIRST_PASS)
    stack, line = new_stack(rules.step_limit), np.empty(rules.step_limit, np.int64)
    table, verdicts = table_for(first), np.full(len(positions), None)
    for start in range(0, len(positions), _ROWS_BETWEEN_PAUSES):
        part = positions[start : start + _ROWS_BETWEEN_PAUSES]
        out = np.empty((3, len(part)), np.int64)
        _first_passes(part, first, stack, table, line, out)
        for row, (won, lost, spent) in enumerate(out.T.tolist(), start):
            if won or lost:
                verdicts[row] = bool(won)
            elif spent < budget:
                verdicts[row] = solve(game_at(rules, positions[row : row + 1]), budget).winnable
    return verdicts


def check_budget(nodes: int | None, seconds: float | None) -> tuple[int, float]:
    """The limits in force: nodes and seconds."""
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise ValueError(f"seconds must be a number above 0, not {seconds!r:.40}")
    if nodes is None:
        nodes = DEFAULT_NODES if seconds is None else 1 << 62
    return whole_number(nodes, "nodes", 1), seconds or math.inf
