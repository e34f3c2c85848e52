"""A run for each of several seeds, side by side."""

import contextlib
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from loky import cpu_count
from tqdm import tqdm

from dragon_agents.learners import Options
from dragon_agents.settings import Settings
from dragon_agents.stopping import deferred_stop, ignore_signals
from dragon_agents.training import go_on, start
from dragon_env.toolkit import RunFolder, Workers


@dataclass(frozen=True)
class _SeedJob:
    """Trains in a folder, or goes on where the folder holds a run. It can be sent to another process."""

    options: Options
    is_local: bool
    parent: int = field(default_factory=os.getpid)

    def stop_file(self, folder: Path) -> Path:
        """With it, the parent asks for a checkpoint and an end, also of a run on another machine."""
        return folder / f".stop-{self.parent}"

    def __call__(self, shard: tuple[dict[str, Any], Path]) -> dict[str, Any] | None:
        given, folder, stop = shard[0], RunFolder(shard[1]), self.stop_file(shard[1])
        if not folder.path.is_dir():
            raise ValueError(
                f"a worker cannot see {folder}: on a cluster, name a folder that all nodes share"
            )
        if self.is_local and os.getpid() != self.parent:
            ignore_signals()
            tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
        if stop.exists():
            return None
        options = replace(self.options, label=f"seed {given['seed']}, ", stop_asked=stop.exists)
        try:
            if folder.checkpoint.exists():
                return go_on(folder, given, options)
            return start(Settings.parse(given), folder, options)
        except KeyboardInterrupt:
            if not stop.exists():
                raise
        return None


def seed_workers(seeds: Sequence[int], workers: int | None, ray: str | None) -> Workers:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("seeds must be one or more different numbers")
    return Workers(cpu_count() if workers is None and ray is None else workers, ray)


def run_side_by_side(
    runs: Sequence[tuple[dict[str, Any], RunFolder]], options: Options, where: Workers
) -> list[dict[str, Any]]:
    """The result of each run, from the settings that are given for it and its folder."""
    job, shards = _SeedJob(options, where.ray is None), [(given, run.path.resolve()) for given, run in runs]
    stop_files = [job.stop_file(folder) for _, folder in shards]
    for path in stop_files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)

    def ask_to_stop() -> None:
        for path in stop_files:
            with contextlib.suppress(FileNotFoundError):
                path.touch()

    try:
        with deferred_stop(ask_to_stop):
            return list(where.map(job, shards))
    finally:
        for path in stop_files:
            path.unlink(missing_ok=True)


def train_seeds(
    settings: Settings,
    seeds: Iterable[int],
    folder: str | Path,
    device: str = "auto",
    *,
    workers: int | None = None,
    ray: str | None = None,
    callbacks: Sequence[Any] = (),
) -> list[Path]:
    """Train each seed in `folder/seedN`, side by side, and return those folders. The same call resumes."""
    if settings.seed != Settings.seed:
        raise ValueError("seed has no effect beside seeds: leave it out")
    each = [replace(settings, seed=seed) for seed in seeds]
    where = seed_workers([one.seed for one in each], workers, ray)
    runs = [(asdict(one), RunFolder.of_seed(folder, one.seed)) for one in each]
    run_side_by_side(runs, Options(device, callbacks), where)
    return [run.path for _, run in runs]
