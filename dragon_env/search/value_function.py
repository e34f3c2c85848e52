"""A user's value function as the guide of a search. Many searches run in step, so that it gets batches."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, STOCK_ACTION
from dragon_env.engine.position import POSITION
from dragon_env.engine.rules import Rules
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.jit import kernel
from dragon_env.runs.identity import Identity
from dragon_env.search.meter import spend
from dragon_env.search.stretch import Limits, Room, advance, begin, new_room, report
from dragon_env.search.valuer import Valuer
from dragon_env.states import States, positions_in, states_at

_LARGEST_BATCH = 4096
_SEARCHES_AT_ONCE = 32
_RESERVES = 24  # that are sampled; a turn of one card has about as many outcomes at most
_NEAR_CERTAIN = 1e-6  # keeps the log odds finite


class _Questions(NamedTuple):
    """The nodes that wait for a value: each is a position, or a turn that is made in it."""

    positions: np.ndarray
    turns: np.ndarray
    log_odds: np.ndarray


@kernel
def _advance_each(
    rooms: Room, starts: np.ndarray, anew: bool, limits: Limits, questions: _Questions, found: np.ndarray
) -> int:
    """Give each search the answers to its last questions. Returns the number of new ones."""
    answered = asked = 0
    for row in range(len(starts)):
        room = Room(
            rooms.tally[row],
            rooms.nodes[row],
            rooms.open[row],
            rooms.found[row],
            rooms.children[row],
            rooms.table[row],
        )
        if anew:
            begin(room, starts[row])
        for at in range(room.tally[0].waiting):
            room.nodes[room.children[at]].log_odds = questions.log_odds[answered]
            answered += 1
        for at in range(advance(room, limits)):
            node = room.nodes[room.children[at]]
            questions.positions[asked] = (room.nodes[node.parent] if node.turns else node).sample.position
            questions.turns[asked] = node.shortcut if node.turns else NO_SHORTCUT
            asked += 1
        if not room.tally[0].waiting:
            report(room, found[row])
    return asked


def _checked(values: Any, count: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (count,) or values.dtype.kind not in "biuf":
        raise ValueError(
            f"the value function must return a number for each position, in shape ({count},), "
            f"not {values.dtype} of shape {values.shape}"
        )
    if not (fits := (values >= 0) & (values <= 1)).all():
        raise ValueError(
            f"the value function must return win chances from 0 to 1, not {values[fits.argmin()]}"
        )
    return values.astype(np.float64)


class ValueFunction(Valuer):
    """`value` maps `States` to their win chances. A turn is worth the mean of its outcomes."""

    def __init__(self, game: str | Rules, value: Callable[[States], Any]) -> None:
        super().__init__(game)
        if not callable(value):
            raise ValueError(f"value must be a function from States to win chances, not {value!r:.40}")
        self.value = value

    @property
    def identity(self) -> Identity:
        own = getattr(self.value, "identity", None)
        return own if isinstance(own, Identity) else Identity()

    def search_stretches(self, states: States, limits: Limits, found: np.ndarray) -> int:
        # The function is handed whole positions, so their unseen cards must be made up.
        worlds = positions_in(States.sample(self.rules, states.observe()))
        rooms, valued = new_room(min(len(worlds), _SEARCHES_AT_ONCE)), 0
        most = len(rooms.nodes) * N_ACTIONS
        questions = _Questions(np.empty(most, POSITION), np.empty(most, np.int64), np.empty(most))
        for first in range(0, len(worlds), _SEARCHES_AT_ONCE):
            rows, anew = slice(first, first + _SEARCHES_AT_ONCE), True
            while count := _advance_each(rooms, worlds[rows], anew, limits, questions, found[rows]):
                asked = states_at(self.rules, questions.positions[:count])
                chances, leaves = self._chances(asked, questions.turns[:count])
                chances = chances.clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN)
                questions.log_odds[:count] = np.log(chances / (1 - chances))
                valued, anew = valued + leaves, False
        return valued

    def _chances(self, states: States, turns: np.ndarray) -> tuple[np.ndarray, int]:
        """With the number of positions that were valued for them."""
        on_the_way, reserves = np.flatnonzero(turns == NO_SHORTCUT), np.flatnonzero(turns == STOCK_ACTION)
        parts, owners, weights = [states[on_the_way]], [on_the_way], [np.ones(len(on_the_way))]
        # Each reserve is sampled alone, so that its value does not depend on the rest of the batch.
        groups = [(np.flatnonzero((turns != NO_SHORTCUT) & (turns != STOCK_ACTION)), None)]
        for rows, most in [*groups, *((row, _RESERVES) for row in reserves[:, None])]:
            outcomes = states[rows].outcomes(turns[rows], shortcuts=True, most=most)
            spend(len(outcomes.states))
            parts.append(outcomes.states)
            owners.append(rows[outcomes.parents])
            weights.append(outcomes.probabilities)
        leaves = States.concatenate(parts)
        batches = (leaves[first : first + _LARGEST_BATCH] for first in range(0, len(leaves), _LARGEST_BATCH))
        values = np.concatenate([_checked(self.value(batch), len(batch)) for batch in batches])
        return np.bincount(np.concatenate(owners), values * np.concatenate(weights), len(states)), len(leaves)
