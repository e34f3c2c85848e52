"""Worlds that agree with an observation, for agents that search."""

from typing import Any

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import check_seed, shuffle
from dragon_env.engine.game import Game
from dragon_env.engine.jit import Record, compiled, kernel
from dragon_env.engine.rules import find_rules
from dragon_env.engine.table import new_position
from dragon_env.engine.worlds import check_observations, restore, restore_space, unseen_cards

MAX_WORLDS = 1_000_000


@compiled
def sample_world(
    position: Record, observation: np.ndarray, state: np.uint64, guesses: np.ndarray, grid: np.ndarray
) -> np.uint64:
    """Shuffle the unseen cards into the unseen places. Returns the generator's next state."""
    state = shuffle(guesses, unseen_cards(observation, guesses), state)
    restore(position, observation, guesses, grid)
    return state


@kernel
def _sample(
    positions: np.ndarray, observation: np.ndarray, state: np.uint64, guesses: np.ndarray, grid: np.ndarray
) -> None:
    for row in range(len(positions)):
        state = sample_world(positions[row], observation, state, guesses, grid)


def sample_worlds(game: str, observation: Any, count: int = 1, seed: int = 0) -> list[Game]:
    """Games drawn uniformly from all that give this `compact` observation. The same seed repeats them."""
    rules = find_rules(game)
    (checked,) = check_observations(rules, np.asarray(observation)[None])
    positions = new_position(rules).repeat(whole_number(count, "count", 1, MAX_WORLDS))
    _sample(positions, checked, np.uint64(check_seed(seed)), *restore_space())
    return [Game._at(rules, positions[row : row + 1].copy()) for row in range(count)]
