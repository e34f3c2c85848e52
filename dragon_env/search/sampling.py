"""Worlds that agree with an observation, one `Game` each."""

from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.game import Game
from dragon_env.states import States

MAX_WORLDS = 1_000_000


def sample_worlds(game: str, observation: Any, count: int = 1, seed: int = 0) -> list[Game]:
    """Games drawn uniformly from all that give this `compact` observation. The same seed repeats them."""
    count = whole_number(count, "count", 1, MAX_WORLDS)
    worlds = States.sample(game, np.asarray(observation)[None], count, seed)
    return [worlds.game(row) for row in range(count)]
