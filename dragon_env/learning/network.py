"""A network under training: its weights, a gradient for each thread, and Adam's step."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.envs.shares import MAX_THREADS
from dragon_env.jit import kernel
from dragon_env.jit.vectors import WIDTH, load, new_rows, repeated, root, store
from dragon_env.judge.network import SHAPES, first_rows, named
from dragon_env.learning.policy import POLICY_SHAPES, new_room

Result = TypeVar("Result")

_SPREADS = {"patterns": 0.05, "links": 0.4, "mixer": 0.15, "head": 0.15, "out": 0.05}
_SPREADS |= {
    "move_patterns": 0.1,
    "move_sets": 0.08,
    "move_table": 0.1,
    "move_hidden": 0.15,
    "move_out": 0.01,
}
_MEMORY, _SQUARES_MEMORY, _EPSILON = 0.9, 0.999, 1e-8
_FLOOR = 1e-15  # added to gradients, so that no mean decays to a denormal number, which is slow


@kernel
def _adam(
    weights: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    gradients: np.ndarray,
    rate: float,
    unbiasing: float,
    start: int,
    stop: int,
) -> None:
    """Step a range of rows by the sum of the threads' gradients, and clear those."""
    for row in range(start, stop):
        gradient = repeated(_FLOOR)
        for at in range(row, len(gradients), len(weights)):
            gradient += load(gradients, at)
            store(gradients, at, repeated(0.0))
        mean = repeated(_MEMORY) * load(means, row) + repeated(1 - _MEMORY) * gradient
        square = repeated(_SQUARES_MEMORY) * load(squares, row)
        square += repeated(1 - _SQUARES_MEMORY) * gradient * gradient
        change = repeated(-rate) * mean / (root(square) * repeated(unbiasing) + repeated(_EPSILON))
        store(means, row, mean)
        store(squares, row, square)
        store(weights, row, load(weights, row) + change)


class Network:
    """The judge's network with random weights; with `policy`, it has the head that scores shortcuts too.

    `weights` holds its arrays by name, and `means` and `squares` hold Adam's. Each may be written to.
    """

    def __init__(self, *, policy: bool, seed: Any = 0, threads: int = 1) -> None:
        self.shapes = POLICY_SHAPES if policy else SHAPES
        self.threads, self.updates = whole_number(threads, "threads", 1, MAX_THREADS), 0
        count, rng = first_rows(self.shapes)[-1], np.random.default_rng(seed)
        self._state = new_rows(count), new_rows(count), new_rows(count)
        self.weights, self.means, self.squares = (named(rows, self.shapes) for rows in self._state)
        for name, part in self.weights.items():
            part[:] = rng.normal(0, _SPREADS[name], part.shape)
        self.rows, self.gradients = self._state[0], new_rows(self.threads * count).reshape(-1, count, WIDTH)
        self.rooms = [new_room() for _ in range(self.threads)]
        self._helpers = ThreadPoolExecutor(max(self.threads - 1, 1))

    def share(self, size: int, thread: int) -> tuple[int, int]:
        """The range of so many things that falls to a thread."""
        return size * thread // self.threads, size * (thread + 1) // self.threads

    def on_threads(self, work: Callable[[int], Result]) -> list[Result]:
        """Call `work` with the number of each thread, side by side."""
        others = [self._helpers.submit(work, thread) for thread in range(1, self.threads)]
        return [work(0), *(other.result() for other in others)]

    def step(self, learning_rate: float) -> None:
        """Adam's step, by the gradient that has been added up since the last."""
        self.updates += 1
        rate = learning_rate / (1 - _MEMORY**self.updates)
        unbiasing = 1 / math.sqrt(1 - _SQUARES_MEMORY**self.updates)
        arguments = *self._state, self.gradients.reshape(-1, WIDTH), rate, unbiasing
        self.on_threads(lambda thread: _adam(*arguments, *self.share(len(self.rows), thread)))
