"""Running the shards of a job in order, here, in worker processes, or on Ray."""

import contextlib
import logging
import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from typing import Any

import loky
import psutil  # with it, loky also needs no `pgrep` to stop its workers

from dragon_env.engine.arguments import whole_number
from dragon_env.jobs.parcels import NotPortableError, Parcel

Work = Callable[[Any], Any]

MAX_WORKERS = 1024
_TRIES = 3
_AHEAD = 64  # shards in flight for each worker, so that one slow shard leaves no worker idle
_SECONDS_WORTH_WORKERS = 5.0


def _exit_with(parent: int) -> None:
    """Keep a worker from outliving a parent that was killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)  # on Windows, os.getppid() never changes
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Processes:
    """Local worker processes. Once one dies, they must all be started again."""

    def __init__(self, work: Work, size: int) -> None:
        self.work, self.size = work, size
        self.restart()

    def restart(self) -> None:
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        self.executor = loky.ProcessPoolExecutor(
            self.size, env=one_thread, initializer=_exit_with, initargs=(os.getpid(),)
        )

    def submit(self, shard: Any) -> Future[Any]:
        try:
            return self.executor.submit(self.work, shard)
        except BrokenExecutor as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)


def _is_lost(future: Future[Any]) -> bool:
    return isinstance(future.exception(), BrokenExecutor)


def _in_order(pool: Any, shards: Sequence[Any]) -> Iterator[Any]:
    flying: deque[tuple[Any, Future[Any]]] = deque()
    try:
        for index in range(len(shards)):
            for shard in shards[index + len(flying) : index + _AHEAD * pool.size]:
                flying.append((shard, pool.submit(shard)))
            for _ in range(_TRIES - 1):
                if _is_lost(flying[0][1]):
                    pool.restart()
                    flying = deque((shard, pool.submit(shard) if _is_lost(f) else f) for shard, f in flying)
            if _is_lost(flying[0][1]):
                raise ChildProcessError(f"a worker died {_TRIES} times: {flying[0][1].exception()}")
            yield pool.result(flying.popleft()[1])
    finally:
        pool.close()


@dataclass(frozen=True)
class Workers:
    """Where shards run. With no `count`, a job starts here, and takes every core once it proves long."""

    count: int | None = None
    ray: str | None = None
    """A cluster's address, or "" for Ray's own choice."""

    def __post_init__(self) -> None:
        if self.ray is not None and (self.count is not None or not isinstance(self.ray, str)):
            raise ValueError(
                "ray must be an address, and goes without workers: the cluster sets their number"
            )
        if self.count is not None:
            whole_number(self.count, "workers", 1, MAX_WORKERS)

    def map(self, work: Work, shards: Sequence[Any]) -> Generator[Any]:
        """The result of each shard, in order."""
        if self.ray is not None:
            from dragon_env.jobs.ray_pool import RayPool

            yield from _in_order(RayPool(Parcel(work), self.ray), shards)
            return
        size = min(self.count or loky.cpu_count(), len(shards))
        if size > 1 and multiprocessing.current_process().daemon:
            if self.count:
                logging.getLogger(__name__).warning(
                    "A daemon process can start no workers, so it works alone."
                )
            size = 1
        seconds = 0.0
        for done, shard in enumerate(shards):
            is_long = done > 1 and seconds / (done - 1) * (len(shards) - done) > _SECONDS_WORTH_WORKERS
            if size > 1 and (self.count or is_long):
                try:
                    parcel = Parcel(work)
                except NotPortableError:
                    if self.count:
                        raise
                    size = 1
                else:
                    yield from _in_order(_Processes(parcel, size), shards[done:])
                    return
            start = time.perf_counter()
            result = work(shard)
            seconds += (time.perf_counter() - start) * (done > 0)  # the first shard also loads the code
            yield result
