"""The agents that play by a judge: `judge`, and `best`, which looks further."""

from typing import Any

import numpy as np

from dragon_env.engine.position import COMPACT_SIZE
from dragon_env.engine.shortcuts import NO_SHORTCUT, take_shortcut
from dragon_env.jit import kernel
from dragon_env.judge.judge import Judge
from dragon_env.observe.planes import write_compact
from dragon_env.players.simple import Heuristic
from dragon_env.search.foresight import Foresight, best_turn, foresight_for
from dragon_env.search.stretch import MOST_NODES, NOTHING
from dragon_env.search.turns import count_unseen, stock_is_seen
from dragon_env.states import States, positions_in


@kernel
def _observe_line(positions: np.ndarray, line: np.ndarray, observations: np.ndarray) -> None:
    for at in range(len(line)):
        write_compact(positions[0].known, observations[at])
        take_shortcut(positions[0], line[at])


class JudgePlayer(Heuristic):
    """Searches each stretch once, and plays the whole line to its best turn.

    Where it finds no way on, it plays as the heuristic does. `judge` is as for `win_chance`.
    """

    def __init__(self, game: str, judge: Any = None) -> None:
        super().__init__(game)
        self.judge = Judge.load(game, judge)

    def start(self, seeds: np.ndarray) -> None:
        super().start(seeds)
        self._plans: dict[int, dict[bytes, int]] = {}

    def lines(self, states: States) -> np.ndarray:
        """The chosen entry of `FOUND` for each position."""
        found = self.judge.search(states)[:, 0]
        if len(rows := np.flatnonzero((found["chance"] == NOTHING) & (count_unseen(states) == 0))):
            found[rows] = self.judge.search(states[rows], MOST_NODES)[:, 0]
        return found

    def _planned(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        plans = (self._plans.get(seed, {}) for seed in seeds.tolist())
        chosen = np.array(
            [plan.get(row.tobytes(), NO_SHORTCUT) for plan, row in zip(plans, observations, strict=True)]
        )
        return np.where(shortcuts[np.arange(len(chosen)), chosen], chosen, NO_SHORTCUT)

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        chosen = self._planned(observations, shortcuts, seeds)
        rows = np.flatnonzero(chosen == NO_SHORTCUT)
        states = States.sample(self.rules, observations[rows])  # no search reads the cards that this makes up
        stock_seen = stock_is_seen(states)
        rows, states = rows[stock_seen], states[stock_seen]
        for at, (row, found) in enumerate(zip(rows, self.lines(states), strict=True)):
            if found["chance"] != NOTHING and found["length"] and shortcuts[row, found["line"][0]]:
                line, seen = (
                    found["line"][: found["length"]].copy(),
                    np.empty((found["length"], COMPACT_SIZE), np.uint8),
                )
                _observe_line(positions_in(states)[at : at + 1], line, seen)
                self._plans[int(seeds[row])] = dict(zip(map(bytes, seen), line.tolist(), strict=True))
                chosen[row] = line[0]
        if len(rows := np.flatnonzero(chosen == NO_SHORTCUT)):
            chosen[rows] = super().choose(observations[rows], shortcuts[rows], seeds[rows])
        return chosen


class BestPlayer(JudgePlayer):
    """Chooses among the judge's best turns by what follows each card that may show."""

    batch_size = 10

    def __init__(self, game: str, judge: Any = None) -> None:
        super().__init__(game, judge)
        self.foresight: Foresight = foresight_for(self.rules)

    def lines(self, states: States) -> np.ndarray:
        found = [best_turn(self.judge, states[row], self.foresight) for row in range(len(states))]
        return np.array(found) if found else super().lines(states)
