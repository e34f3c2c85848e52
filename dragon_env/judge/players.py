"""The agents that play by a judge: `judge`, and `best`, which looks further."""

from typing import Any

import numpy as np

from dragon_env.judge.judge import Judge
from dragon_env.players.search_agent import SearchAgent
from dragon_env.search.foresight import Foresight, best_turn, foresight_for
from dragon_env.states import States


class JudgePlayer(SearchAgent):
    """The search of each stretch, guided by a judge. `judge` is as for `win_chance`."""

    def __init__(self, game: str, judge: Any = None) -> None:
        super().__init__(game, Judge.load(game, judge))


class BestPlayer(JudgePlayer):
    """Chooses among the judge's best turns by what follows each card that may show."""

    batch_size = 10

    def __init__(self, game: str, judge: Any = None) -> None:
        super().__init__(game, judge)
        self.foresight: Foresight = foresight_for(self.rules)

    def turns(self, states: States) -> np.ndarray:
        return np.array([best_turn(self.valuer, states[row], self.foresight) for row in range(len(states))])
