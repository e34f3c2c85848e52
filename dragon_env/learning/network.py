"""A network under training: its weights, a gradient for each thread, and the optimizer's step."""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.rules import Rules
from dragon_env.envs.shares import MAX_THREADS
from dragon_env.jit import kernel
from dragon_env.jit.vectors import WIDTH, load, new_rows, repeated, root, store
from dragon_env.learning.muon import MATRICES, muon_step
from dragon_env.network.policy import POLICY_SHAPES, new_room
from dragon_env.network.trunk import SHAPES
from dragon_env.network.weights import Arrays, Weights, first_rows
from dragon_env.runs.identity import Identity, rules_digests
from dragon_env.version import __version__

Result = TypeVar("Result")

MOST_WEIGHT = 100
"""Of a learning rate, or of a part of the loss."""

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
    rows: np.ndarray,
) -> None:
    """Step some rows by the sum of the threads' gradients, and clear those."""
    for row in rows:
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


def real_number(value: Any, what: str, high: float) -> float:
    """`value` as a float from 0 to `high`, or an error that names `what`."""
    with contextlib.suppress(TypeError, ValueError):
        if not isinstance(value, str) and 0 <= float(value) <= high:
            return float(value)
    raise ValueError(f"{what} must be a number from 0 to {high:g}, not {value!r:.40}")


def _on_each(helpers: ThreadPoolExecutor, threads: int, work: Callable[[int], Result]) -> list[Result]:
    others = [helpers.submit(work, thread) for thread in range(1, threads)]
    try:
        return [work(0), *(other.result() for other in others)]
    finally:
        wait(others)  # after an interruption too, so that no two kernels share a room


class Network:
    """The judge's network with random weights; with `policy`, it has the head that scores shortcuts too.

    `weights` holds its arrays by name, and `means` and `squares` hold Adam's. Each may be written to.
    `updates` counts Adam's steps. It works on `threads` threads. Your own may share it, and then take turns.
    With `muon`, its square matrices take Muon's step in place of Adam's.
    """

    def __init__(self, *, policy: bool, seed: Any = 0, threads: int = 1, muon: bool = False) -> None:
        self.shapes = POLICY_SHAPES if policy else SHAPES
        of_muon = [muon and name in MATRICES for name in self.shapes]
        is_muons = np.repeat(of_muon, np.diff(first_rows(self.shapes)))
        self._muon_rows = np.flatnonzero(is_muons).reshape(-1, WIDTH)
        self._adam_rows = np.flatnonzero(~is_muons)
        self.threads, self.updates = whole_number(threads, "threads", 1, MAX_THREADS), 0
        rng = np.random.default_rng(seed)
        first = {name: rng.normal(0, _SPREADS[name], shape) for name, shape in self.shapes.items()}
        untrained = Identity(trained=True, budget=0, training_moves=0, trained_on=[], release=__version__)
        self.weights = Weights(self.shapes, first, untrained)
        self.means, self.squares = Arrays(self.shapes), Arrays(self.shapes)
        self.rows = self.weights.rows
        self.gradients = new_rows(self.threads * len(self.rows)).reshape(-1, *self.rows.shape)
        self.rooms = [new_room() for _ in range(self.threads)]
        self._processes: dict[int, tuple[Any, ThreadPoolExecutor]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(arrays := vars(self).get(name), Arrays):  # compiled code goes on reading these
            arrays.update(Weights(self.shapes, value))
        else:
            super().__setattr__(name, value)

    @property
    def identity(self) -> Identity:
        """Of its weights as they are now: their digest, and the moves and games that they learned from."""
        return self.weights.identity

    def count(self, moves: int | None, games: Iterable[Rules] | None) -> None:
        """Note the single moves that it is about to learn from, and their games. None if not known."""
        so_far = self.weights.history
        made = None if moves is None or so_far.training_moves is None else so_far.training_moves + moves
        seen = None
        if games is not None and so_far.trained_on is not None:
            seen = sorted({*so_far.trained_on, *rules_digests(games)})
        if so_far.training_settings is not None:  # a stored run's, which these weights now leave behind
            so_far = Identity(trained=True).started_from(self.identity)
        self.weights.history = so_far.but(budget=made, training_moves=made, trained_on=seen)

    def _of_this_process(self) -> tuple[Any, ThreadPoolExecutor]:
        """Neither threads nor their hold on a lock survive a fork."""
        if (process := os.getpid()) not in self._processes:
            self._processes.setdefault(process, (threading.RLock(), ThreadPoolExecutor(self.threads)))
        return self._processes[process]

    @property
    def lock(self) -> contextlib.AbstractContextManager[Any]:
        """Held by whoever uses the rooms or the gradients."""
        return self._of_this_process()[0]

    def share(self, size: int, thread: int) -> tuple[int, int]:
        """The range of so many things that falls to a thread."""
        return size * thread // self.threads, size * (thread + 1) // self.threads

    def in_rooms(self, work: Callable[[int], Result]) -> list[Result]:
        """`on_threads` for a kernel, which has its thread's room and gradient to itself."""
        lock, helpers = self._of_this_process()
        with lock:
            return _on_each(helpers, self.threads, work)

    def on_threads(self, work: Callable[[int], Result]) -> list[Result]:
        """Call `work` with the number of each thread, side by side."""
        with ThreadPoolExecutor(self.threads) as helpers:  # new ones, as `work` may need the network's own
            return _on_each(helpers, self.threads, work)

    def step(self, learning_rate: float) -> None:
        """The optimizer's step, by the gradient that has been added up since the last."""
        learning_rate = real_number(learning_rate, "learning_rate", MOST_WEIGHT)
        with self.lock:
            history, self.updates = self.weights.history, self.updates + 1
            rate = learning_rate / (1 - _MEMORY**self.updates)
            unbiasing = 1 / math.sqrt(1 - _SQUARES_MEMORY**self.updates)
            state = self.rows, self.means.rows, self.squares.rows, self.gradients.reshape(-1, WIDTH)
            shares = np.array_split(self._adam_rows, self.threads)
            self.in_rooms(lambda thread: _adam(*state, rate, unbiasing, shares[thread]))
            if len(rows := self._muon_rows):
                matrices, means = self.rows[rows], self.means.rows[rows]
                muon_step(matrices, means, self.gradients[:, rows].sum(axis=0) + _FLOOR, learning_rate)
                self.rows[rows], self.means.rows[rows], self.gradients[:, rows] = matrices, means, 0
            self.weights.history = history
