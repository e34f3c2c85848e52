"""Gathering runs and results into methods: the rows of a report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragon_env.formats.baselines import Baseline, Scored, load_scored
from dragon_env.formats.results import Result
from dragon_env.reporting.protocol import Terms, terms_of
from dragon_env.reporting.run_results import check_current, present_digests, run_at, run_result
from dragon_env.reporting.seeds import SEED_IN_NAME, check_seeds, check_trainings
from dragon_env.runs.folder import RunFolder, Training, load_training


@dataclass
class Method:
    """One method on one game: a result for each seed, and for a learner each one's training."""

    name: str
    game: str
    results: list[Scored] = field(default_factory=list)
    trainings: list[Training] = field(default_factory=list)
    untested: list[RunFolder] = field(default_factory=list)
    """Runs whose folders hold no result."""
    published: bool = False

    @property
    def track(self) -> str:
        if self.results:
            return self.results[0].track
        return "reveal" if self.trainings[0].settings.get("reveal") else "fair"

    @property
    def terms(self) -> Terms:
        return terms_of(self.results, self.trainings)


def _read(source: Any) -> list[Method]:
    """A method for each seed in a result, a baseline, a file of either, or a run."""
    if isinstance(source, Result | Baseline):
        training = source.training if isinstance(source, Baseline) else None
        return [Method(source.agent, source.game, [source], [training] if training else [])]
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"{source!r:.60} is neither a result, nor the path of a result or a run")
    if (run := run_at(Path(source))) is None:
        seeds = [seed for scored in load_scored(Path(source)) for seed in _read(scored)]
        for seed in seeds:  # a file such as seed0.json says which seed it holds
            seed.name += "".join(SEED_IN_NAME.findall(str(source)))
        return seeds
    training = load_training(run.path)
    if run.test.exists():
        return [Method(str(run), training.game, [run_result(run)], [training])]
    return [Method(str(run), training.game, [], [training], [run])]


def _listed(sources: Any) -> list[Any]:
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping | Result | Baseline)
    return list(sources) if several else [sources]


def in_lists(methods: Any) -> dict[Any, list[Any]] | list[Any]:
    """What a report was given, in a form that can be read twice."""
    if isinstance(methods, Mapping):
        return {name: _listed(sources) for name, sources in methods.items()}
    return _listed(methods)


def _seeds(sources: Any) -> list[Method]:
    seeds = [seed for source in _listed(sources) for seed in _read(source)]
    if not seeds:
        raise ValueError("a report needs a run or a result for each method")
    return seeds


def _check_told_apart(seeds: Sequence[Method]) -> None:
    """A shared name, such as that of a class or of every lambda, must not make seeds of different agents."""
    met = set()
    for seed in seeds:
        for result in seed.results:
            if isinstance(result, Result) and result.training_settings is None:
                if (key := (seed.name, seed.game, result.seed)) in met:
                    raise ValueError(
                        f"several results are called {seed.name}, and nothing shows that they are seeds of "
                        "one method: name each row"
                    )
                met.add(key)


def _check_whole(method: Method, named: bool) -> None:
    if method.results:
        check_seeds(method.results, named)
    check_trainings([training.settings for training in method.trainings], f"the runs of {method.name}")
    if 0 < len(method.results) < len(method.trainings):
        run = method.untested[0]
        raise ValueError(f"{run} has no result, and a row must leave no seed out: {run.how_to_test()}")
    # A run that holds no result of its own must have one of those that were given beside it.
    if method.results and all(result.weights_digest for result in method.results):
        for run in method.untested:
            digests = present_digests(run)
            own = [result for result in method.results if result.weights_digest in digests]
            check_current(run, (own or method.results)[-1])


def gather(sources: Any) -> list[Method]:
    """From a mapping of names to their seeds, or from seeds whose names differ only in "seed0" and such."""
    if named := isinstance(sources, Mapping):
        seeds = [(str(name), seed) for name, some in sources.items() for seed in _seeds(some)]
    else:
        seeds = [(SEED_IN_NAME.sub("", seed.name) or "runs", seed) for seed in _seeds(sources)]
    if not seeds:
        raise ValueError("a report needs at least one method")
    methods: dict[tuple[str, str], Method] = {}
    for name, seed in seeds:
        method = methods.setdefault((name, seed.game), Method(name, seed.game))
        method.results += seed.results
        method.trainings += seed.trainings
        method.untested += seed.untested
    for method in methods.values():
        _check_whole(method, named)
    if not named:
        _check_told_apart([seed for _, seed in seeds])
    return list(methods.values())
