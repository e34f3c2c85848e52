"""A run for each of several seeds, side by side."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from dragon_agents.settings import Settings
from dragon_agents.training import go_on, new_learner, start
from dragon_env.toolkit import RunFolder, Workers


@dataclass(frozen=True)
class SeedJob:
    """Trains in a folder, or goes on where the folder holds a run. It can be sent to another process."""

    given: dict[str, Any]
    device: str
    callbacks: Sequence[Any] = ()

    def __call__(self, shard: tuple[int, Path]) -> dict[str, Any]:
        seed, folder = shard[0], RunFolder(shard[1])
        if not folder.path.is_dir():
            raise ValueError(
                f"a worker cannot see {folder}: on a cluster, name a folder that all nodes share"
            )
        given, label = self.given | {"seed": seed}, f"seed {seed}, "
        if folder.checkpoint.exists():
            return go_on(folder, self.device, self.callbacks, given, label)
        settings = Settings.parse(given)
        return start(settings, folder, new_learner(settings, self.device, self.callbacks), label)


def seed_workers(seeds: Sequence[int], workers: int | None, ray: str | None) -> Workers:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("seeds must be one or more different numbers")
    return Workers(os.cpu_count() if workers is None and ray is None else workers, ray)


def run_side_by_side(job: SeedJob, folders: dict[int, RunFolder], where: Workers) -> list[dict[str, Any]]:
    for folder in folders.values():
        folder.path.mkdir(parents=True, exist_ok=True)
    return list(where.map(job, [(seed, folder.path.resolve()) for seed, folder in folders.items()]))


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
    seeds = [replace(settings, seed=seed).seed for seed in seeds]
    where = seed_workers(seeds, workers, ray)
    folders = {seed: RunFolder.of_seed(folder, seed) for seed in seeds}
    run_side_by_side(SeedJob(asdict(settings), device, callbacks), folders, where)
    return [run.path for run in folders.values()]
