"""Gathering runs and results into methods: the rows of a report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragon_env.engine.suite import SPLITS
from dragon_env.evaluation.splits import splits_in
from dragon_env.formats.baselines import Baseline, Scored, load_scored
from dragon_env.formats.results import Result
from dragon_env.reporting.own_curves import Curve
from dragon_env.reporting.protocol import terms_of
from dragon_env.reporting.run_results import as_of_run, present_digests, run_at, run_result
from dragon_env.reporting.seeds import SEED_IN_NAME, check_one_method, check_seeds
from dragon_env.reporting.suite_score import SuiteScore, seeds_in
from dragon_env.runs.folder import RunFolder, Training, load_training
from dragon_env.runs.identity import Identity


@dataclass
class Method:
    """One method on one game, or on one split of the suite."""

    name: str
    game: str
    split: str | None = None
    seeds: list[Sequence[Scored]] = field(default_factory=list)
    """For each, its result in each game."""
    trainings: list[Training] = field(default_factory=list)
    untested: list[RunFolder] = field(default_factory=list)
    """Runs whose folders hold no result."""
    own_curves: list[Curve] = field(default_factory=list)
    published: bool = False

    @property
    def results(self) -> list[Scored]:
        return [result for seed in self.seeds for result in seed]

    @property
    def curves(self) -> list[Curve]:
        return self.own_curves or [training.curve for training in self.trainings]

    @property
    def track(self) -> str:
        if self.seeds:
            return self.seeds[0][0].track
        return "reveal" if any(training.settings.get("reveal") for training in self.trainings) else "fair"

    @property
    def terms(self) -> Identity:
        return terms_of(self.results or [training.identity for training in self.trainings])


def of_one_seed(name: str, results: Sequence[Scored], split: str | None = None) -> Method:
    trainings = [one.training for one in results[:1] if isinstance(one, Baseline) and one.training]
    return Method(name, "suite" if split else results[0].game, split, [results], trainings)


def _of_run(run: RunFolder) -> list[Method]:
    """The run in its own game, or on each split of the suite. One that was cut short has no record."""
    name, played = str(run), splits_in(run.path)
    has_result = played or run.test.exists()
    trainings = [load_training(run.path)] if run.record.exists() or not has_result else []
    if played or (not has_result and trainings[0].on_suite):
        return [
            Method(name, "suite", split, seeds_in(run.path, split), trainings)
            if split in played
            else Method(name, "suite", split, [], trainings, [run])
            for split in SPLITS
        ]
    if not has_result:
        return [Method(name, trainings[0].game, None, [], trainings, [run])]
    result = run_result(run)
    return [Method(name, result.game, None, [[result]], trainings)]


def _read(source: Any) -> list[Method]:
    """A method for each seed in a result, a baseline, a file of either, a score, or a folder."""
    if isinstance(source, Result | Baseline):
        return [of_one_seed(source.title, [source])]
    if isinstance(source, SuiteScore):
        return [of_one_seed(results[0].title, results, source.split) for results in source.results]
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"{source!r:.60} is neither a result, nor the path of a result or a run")
    if run := run_at(Path(source)):
        return _of_run(run)
    seeds = [seed for scored in load_scored(Path(source)) for seed in _read(scored)]
    for seed in seeds:  # a file such as seed0.json says which seed it holds
        seed.name += "".join(SEED_IN_NAME.findall(str(source)))
    return seeds


def _listed(sources: Any) -> list[Any]:
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping | Result | Baseline)
    return list(sources) if several else [sources]


def _seeds(sources: Any) -> list[Method]:
    seeds = [seed for source in _listed(sources) for seed in _read(source)]
    if not seeds:
        raise ValueError("a report needs a run or a result for each method")
    return seeds


def _check_told_apart(seeds: Sequence[Method]) -> None:
    """A shared name, such as that of a class or of every lambda, must not make seeds of different agents."""
    met = set()
    for seed in seeds:
        for result in seed.results[:1]:
            if isinstance(result, Result) and result.training_settings is None:
                # Every lambda has the same name, which therefore tells nothing under any seed.
                key = seed.name, seed.game, seed.split, seed.name != "<lambda>" and result.seed
                if key in met:
                    raise ValueError(
                        f"several results are called {seed.name}, and nothing shows that they are seeds of "
                        "one method: name each row"
                    )
                met.add(key)


def _complete(method: Method, named: bool) -> None:
    """Refuse what cannot be one row, and give each run that holds no result one of those given beside it."""
    check_one_method([training.identity for training in method.trainings], f"the runs of {method.name}")
    if not method.seeds:
        return
    if len(method.seeds) < len(method.trainings) or (method.split and method.untested):
        run = method.untested[0]
        how = run.how_to_test() if run.record.exists() else f"dragon suite --split {method.split} makes one"
        raise ValueError(f"{run} has no result, and a row must leave no seed out: {how}")
    for run in method.untested:
        digests = [result.weights_digest for result in method.results]
        own = [at for at, digest in enumerate(digests) if digest in present_digests(run)]
        if own or all(digests):
            at = own[-1] if own else -1
            method.seeds[at] = [as_of_run(run, method.seeds[at][0])]
    if not method.split:  # a score checks its own
        check_seeds(method.results, named)


def gather(sources: Any) -> list[Method]:
    """From a mapping of names to their seeds, or from seeds whose names differ only in "seed0" and such."""
    if named := isinstance(sources, Mapping):
        seeds = [(str(name), seed) for name, some in sources.items() for seed in _seeds(some)]
    else:
        seeds = [(SEED_IN_NAME.sub("", seed.name) or "runs", seed) for seed in _seeds(sources)]
    if not seeds:
        raise ValueError("a report needs at least one method")
    if len({seed.split is None for _, seed in seeds}) > 1:
        raise ValueError("a report is either of the suite or of single games: make one of each")
    methods: dict[tuple[str, str, str | None], Method] = {}
    for name, seed in seeds:
        method = methods.setdefault((name, seed.game, seed.split), Method(name, seed.game, seed.split))
        method.seeds += seed.seeds
        method.trainings += seed.trainings
        method.untested += seed.untested
    for method in methods.values():
        _complete(method, named)
    if not named:
        _check_told_apart([seed for _, seed in seeds])
    return list(methods.values())
