"""What values a position in a search: the judge's network, or a user's function."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.runs.identity import Identity
from dragon_env.search.endgame import solve_endgames
from dragon_env.search.meter import spend
from dragon_env.search.stretch import FOUND, MOST_NODES, NOTHING, Limits
from dragon_env.search.turns import count_unseen
from dragon_env.states import States

NODES = 100
MARGIN = 0.5
_SOLVER_NODES = 30  # for each node of the budget, once no card is unseen: the solver's cost far less
_ROWS_BETWEEN_PAUSES = 1024


def seed_of(*known: np.ndarray) -> int:
    """A seed made of what a player knows, so that the same question gets the same answer."""
    return int.from_bytes(
        hashlib.blake2b(b"".join(one.tobytes() for one in known), digest_size=8).digest(), "big"
    )


class Valuer(ABC):
    """A way to value the positions of one game, and the searches that it guides."""

    @property
    @abstractmethod
    def identity(self) -> Identity:
        """Of whatever gives the values."""

    def __init__(self, game: str | Rules) -> None:
        self.rules = find_rules(game)

    def check_game(self, rules: Rules) -> None:
        if rules != self.rules:
            raise ValueError(f"this judge is for {self.rules.name}, not {rules.name}")

    @abstractmethod
    def search_stretches(self, states: States, limits: Limits, found: np.ndarray) -> int:
        """Run the search of `stretch.py` from each position. Returns the number of positions valued."""

    def search(
        self,
        states: States,
        nodes: int = NODES,
        turns: int = 1,
        margin: float = MARGIN,
        hurry: float = 1.0,
    ) -> np.ndarray:
        """A row of `FOUND` for each position, whose stock must have been seen: its best `turns`."""
        self.check_game(states.rules)
        found, nodes = np.empty((len(states), turns), FOUND), whole_number(nodes, "nodes", 1, MOST_NODES)
        # What each shortcut must gain. A card seen sooner is worth more than a value shows, above all where
        # the moves before it use up places or stock cards.
        haste = hurry * (0.025 if self.rules.same_suit else 0.1)
        valued = self.search_stretches(states, Limits(nodes, float(margin), float(haste)), found)
        spend(found["moves"][:, 0].sum(), valued)
        solve_endgames(states, _SOLVER_NODES * nodes, found[:, 0], count_unseen(states) == 0)
        return found

    def search_to_play(
        self, states: States, nodes: int = NODES, turns: int = 1, hurry: float = 1.0
    ) -> np.ndarray:
        """`search`, as an agent does it: it takes its time over a game with no card unseen."""
        found = self.search(states, nodes, turns, hurry=hurry)
        first = found[:, 0]
        undecided = (first["chance"] == NOTHING) & ~first["lost"] & (count_unseen(states) == 0)
        solve_endgames(states, _SOLVER_NODES * MOST_NODES, first, undecided)
        return found

    def values_by(
        self,
        read: Callable[[States, np.ndarray], np.ndarray],
        states: States,
        nodes: int = NODES,
        margin: float = MARGIN,
    ) -> np.ndarray:
        """What `read` makes of each position and its best entry of `FOUND`. It gets a few rows at a time."""
        values = np.empty(len(states))
        for start in range(0, len(states), _ROWS_BETWEEN_PAUSES):
            some = states[rows := slice(start, start + _ROWS_BETWEEN_PAUSES)]
            values[rows] = read(some, self.search(some, nodes, margin=margin)[:, 0])
        return values

    def values(self, states: States, nodes: int = NODES, margin: float = MARGIN) -> np.ndarray:
        """The value of each position, whose stock must have been seen. It is 0 where no way on was found."""
        return self.values_by(lambda _, found: found["chance"].clip(0), states, nodes, margin)
