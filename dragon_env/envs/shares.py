"""Splitting a batch's slots among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number

MAX_THREADS = 256
_MIN_ROWS_PER_THREAD = 512  # below this, waking a thread costs more than it saves


class Shares:
    """Ranges of rows. The calling thread takes the first, and a helper each of the others."""

    def __init__(self, size: int, threads: int) -> None:
        threads = min(whole_number(threads, "threads", 1, MAX_THREADS), size // _MIN_ROWS_PER_THREAD)
        ends = np.linspace(0, size, max(threads, 1) + 1, dtype=int).tolist()
        self._ranges = [slice(start, stop) for start, stop in pairwise(ends)]
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self.at_work = False

    def __len__(self) -> int:
        return len(self._ranges)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None}

    def map(self, work: Callable[[slice], int]) -> list[int]:
        if len(self._ranges) == 1:
            return [work(self._ranges[0])]
        if self._pool is None or self._pool[0] != os.getpid():  # threads do not survive a fork
            self._pool = os.getpid(), ThreadPoolExecutor(len(self._ranges) - 1)
        self.at_work = True
        others = [self._pool[1].submit(work, rows) for rows in self._ranges[1:]]
        results = [work(self._ranges[0]), *(other.result() for other in others)]
        self.at_work = False
        return results

    def wait(self) -> None:
        """Wait for helpers that an interruption has left at work, so that no two kernels share a slot."""
        if self.at_work:
            self.close()

    def close(self) -> None:
        if self._pool is not None and self._pool[0] == os.getpid():
            self._pool[1].shutdown()
        self._pool, self.at_work = None, False
