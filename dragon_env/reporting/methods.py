"""Gathering runs and results into methods: the rows of a report."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragon_env.formats.baselines import Baseline, load_scored
from dragon_env.formats.results import Result
from dragon_env.reporting.comparison import Scored, check_seeds
from dragon_env.runs.folder import RunFolder, Training, load_training

_SEED = re.compile(r"[-_/\\]?seed[-_]?\d+")


@dataclass
class Method:
    """One method on one game: a result for each seed, and for a learner each one's training."""

    name: str
    game: str
    results: list[Scored] = field(default_factory=list)
    trainings: list[Training] = field(default_factory=list)
    untested: list[Path] = field(default_factory=list)
    """Runs whose folders hold no result."""
    published: bool = False

    @property
    def track(self) -> str:
        if self.results:
            return self.results[0].track
        return "reveal" if self.trainings[0].settings.get("reveal") else "fair"


def _read(source: Any) -> list[Method]:
    """A method for each seed in a result, a baseline, a file of either, or a run."""
    if isinstance(source, Result | Baseline):
        training = source.training if isinstance(source, Baseline) else None
        return [Method(source.agent, source.game, [source], [training] if training else [])]
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"{source!r:.60} is neither a result, nor the path of a result or a run")
    path = Path(source)
    if not path.is_dir():
        if path == (run := RunFolder(path.parent)).test and run.record.exists():
            return _read(path.parent)
        return [seed for scored in load_scored(path) for seed in _read(scored)]
    training = load_training(path)
    if (test := RunFolder(path).test).exists():
        return [Method(str(path), training.game, list(load_scored(test)), [training])]
    return [Method(str(path), training.game, [], [training], [path])]


def _seeds(sources: Any) -> list[Method]:
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping | Result | Baseline)
    seeds = [seed for source in (sources if several else [sources]) for seed in _read(source)]
    if not seeds:
        raise ValueError("a report needs a run or a result for each method")
    return seeds


def _check_one_method(method: Method) -> None:
    """A name alone must not turn different methods into seeds of one."""
    settings = [training.settings | {"seed": None} for training in method.trainings]
    for values in (settings, [result.keywords for result in method.results]):
        for name in {name for one in values for name in one}:
            if any(one.get(name) != values[0].get(name) for one in values):
                raise ValueError(
                    f"those called {method.name} differ in {name}, not only in their seeds: name each row"
                )


def _check_whole(method: Method) -> None:
    if method.results:
        check_seeds(method.results)
    if 0 < len(method.results) < len(method.trainings):
        run = method.untested[0]
        raise ValueError(
            f"{run} has no result, and a row must leave no seed out: {RunFolder(run).how_to_test()}"
        )
    seeds = [training.seed for training in method.trainings]
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"two runs of {method.name} have the same seed")


def gather(sources: Any) -> list[Method]:
    """From a mapping of names to their seeds, or from seeds whose names differ only in "seed0" and such."""
    if isinstance(sources, Mapping):
        seeds = [(str(name), seed) for name, some in sources.items() for seed in _seeds(some)]
    else:
        seeds = [(_SEED.sub("", seed.name) or "runs", seed) for seed in _seeds(sources)]
    if not seeds:
        raise ValueError("a report needs at least one method")
    methods: dict[tuple[str, str], Method] = {}
    for name, seed in seeds:
        method = methods.setdefault((name, seed.game), Method(name, seed.game))
        method.results += seed.results
        method.trainings += seed.trainings
        method.untested += seed.untested
    for method in methods.values():
        if not isinstance(sources, Mapping):
            _check_one_method(method)
        _check_whole(method)
    return list(methods.values())
