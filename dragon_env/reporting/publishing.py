"""Turning verified results into a baseline."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dragon_env.evaluation.checks import verify
from dragon_env.evaluation.published import FOLDER
from dragon_env.formats.baselines import Baseline, save_baseline
from dragon_env.formats.records import parse
from dragon_env.formats.results import Result, load_result
from dragon_env.reporting.comparison import check_seeds
from dragon_env.reporting.methods import gather
from dragon_env.runs.folder import Training, load_training


def _training(run: str | Path | Mapping[str, Any], result: Result) -> Training:
    training = parse(Training, run) if isinstance(run, Mapping) else load_training(Path(run))
    if training.game != result.game:
        raise ValueError(f"a run of {training.game} goes with a result of {result.game}")
    return training


def store_baseline(
    name: str,
    results: Sequence[Result | str | Path],
    runs: Sequence[str | Path | Mapping[str, Any]] = (),
    out: Path | None = None,
) -> Path:
    """Verify results, one a seed, and write them as a baseline: to `out`, or else into the package.

    `runs` are the training runs behind them, in the same order.
    """
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", name):
        raise ValueError(f"a baseline's name is lower-case letters, digits and hyphens, not {name!r:.80}")
    loaded = [result if isinstance(result, Result) else load_result(result) for result in results]
    check_seeds(loaded)
    if runs and len(runs) != len(loaded):
        raise ValueError(f"there are {len(loaded)} results, but {len(runs)} runs: give one for each")
    if len({result.games for result in loaded}) > 1:
        raise ValueError("the seeds of a baseline must play the same deals")
    stored = [
        Baseline.of(name, result, _training(runs[at], result) if runs else None)
        for at, result in enumerate(loaded)
    ]
    gather({name: stored})  # a row that a report would refuse must not be published
    for result in loaded:
        if faults := verify(result):
            raise ValueError(f"the result of {result.agent} does not verify: {faults[0]}")
    path = out or FOLDER / loaded[0].game / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    save_baseline(path, stored)
    return path
