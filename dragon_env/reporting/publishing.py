"""Turning verified results into a baseline."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from dragon_env.evaluation.checks import verify
from dragon_env.evaluation.declared import declare
from dragon_env.evaluation.published import FOLDER
from dragon_env.formats.baselines import Baseline, save_baseline
from dragon_env.formats.results import Result, load_result
from dragon_env.reporting.protocol import departures
from dragon_env.reporting.run_results import check_current, run_at, run_result
from dragon_env.reporting.seeds import check_seeds
from dragon_env.runs.folder import RunFolder, Training, load_training


def _result(source: Result | str | Path) -> Result:
    if isinstance(source, Result):
        return source.model_copy()
    return run_result(run) if (run := run_at(Path(source))) else load_result(source)


def _training(run: str | Path, result: Result) -> Training:
    """The record of the run behind a result."""
    training = load_training(Path(run))
    if len(training.identity.trained_on or ()) <= 1 and training.game != result.game:
        raise ValueError(f"a run of {training.game} goes with a result of {result.game}")
    check_current(RunFolder(run if Path(run).is_dir() else Path(run).parent), result)
    return training


def store_baseline(
    name: str,
    results: Sequence[Result | str | Path],
    runs: Sequence[str | Path] = (),
    out: Path | None = None,
    labels: Iterable[str] = (),
    budget: int | None = None,
    trained: bool | None = None,
    open_class: bool = False,
) -> Path:
    """Verify results, one a seed, and write them as a baseline: to `out`, or else into the package.

    `runs` are the training runs behind them, in the same order. `labels`, `budget` and `trained` are as in
    `evaluate`.
    """
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", name):
        raise ValueError(f"a baseline's name is lower-case letters, digits and hyphens, not {name!r:.80}")
    loaded = list(map(_result, results))
    if runs and len(runs) != len(loaded):
        raise ValueError(f"there are {len(loaded)} results, but {len(runs)} runs: give one for each")
    if len({result.games for result in loaded}) > 1:
        raise ValueError("the seeds of a baseline must play the same deals")
    trainings = [_training(*parts) for parts in zip(runs, loaded, strict=False)]
    for result, training in zip_longest(loaded, trainings):
        result.open_class = open_class or result.open_class
        if training:
            result.take_training(training.identity)
    loaded = [declare(result, labels, budget, trained) for result in loaded]
    check_seeds(loaded)
    stored = [Baseline.of(name, *pair) for pair in zip_longest(loaded, trainings)]
    for result in loaded:
        if faults := verify(result):
            raise ValueError(f"the result of {result.agent} does not verify: {faults[0]}")
    path = out or FOLDER / loaded[0].game / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    save_baseline(path, stored, departures(stored))
    return path
