"""The fair agents that need no search: `first`, `random` and `heuristic`."""

import numpy as np

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.deals import random_below
from dragon_env.engine.worlds import rebuilt
from dragon_env.jit import kernel
from dragon_env.players.player import Player
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.search.priority import priority


@kernel
def _draw_numbers(states: np.ndarray, games: np.ndarray, bounds: np.ndarray) -> None:
    for row in range(len(games)):
        states[games[row]], bounds[row] = random_below(states[games[row]], max(bounds[row], 1))


class FirstAgent(Player):
    """Takes the first move on offer, as a model might that reads no further."""

    _name = "first"

    def __init__(self, game: str) -> None:
        self.keywords = {"mask": "useful", "repeats": "mask", "observation": "compact"}

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return np.argmax(masks, axis=1)


class RandomAgent(Player):
    """Uniform over the useful moves, with no repeats."""

    _name = "random"

    def __init__(self, game: str) -> None:
        self.keywords = {"mask": "useful", "repeats": "mask", "observation": "compact"}
        self.start(np.zeros(0, np.uint64))

    def start(self, seeds: np.ndarray) -> None:
        self._states = np.array(seeds, np.uint64)

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray, games: np.ndarray | None = None
    ) -> np.ndarray:
        if games is None and len(self._states) != len(masks):
            self.start(np.arange(len(masks)))
        rows = np.arange(len(self._states))[slice(None) if games is None else games]
        counts = np.cumsum(np.asarray(masks, np.bool_).reshape(len(rows), N_ACTIONS), axis=1)
        picks = counts[:, -1].copy()
        _draw_numbers(self._states, rows, picks)
        return (counts > picks[:, None]).argmax(axis=1)


@kernel
def _rate(positions: np.ndarray, shortcuts: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(positions)):
        for shortcut in range(N_ACTIONS):
            out[row, shortcut] = priority(positions[row], shortcut) if shortcuts[row, shortcut] else -1


class Heuristic(ShortcutAgent, Player):
    """Takes the shortcut that looks best now."""

    _name = "heuristic"

    def priorities(self, observations: np.ndarray, shortcuts: np.ndarray) -> np.ndarray:
        """Each shortcut's priority, and -1 outside the mask."""
        out = np.empty(shortcuts.shape, np.int64)
        _rate(rebuilt(self.rules, observations), shortcuts, out)
        return out

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return self.priorities(observations, shortcuts).argmax(axis=1)
