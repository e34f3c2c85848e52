"""The result of a training run, held to the weights that the run has now."""

import contextlib
import logging
from pathlib import Path

from dragon_env.evaluation.evaluate import evaluate
from dragon_env.formats.baselines import Scored, load_scored
from dragon_env.formats.results import Result, load_result
from dragon_env.runs.folder import RunFolder, load_training
from dragon_env.runs.weights import read_weights, weights_digest

_REPLAYED = 20


def run_at(path: Path) -> RunFolder | None:
    """The run that a path stands for: a folder, or the test result that lies beside a run's record."""
    if path.is_dir():
        return RunFolder(path)
    run = RunFolder(path.parent)
    return run if path == run.test and run.record.exists() else None


def _plays_as_recorded(run: RunFolder, result: Result) -> bool:
    """Whether the run's weights repeat most of the first games. A near tie may fall the other way here."""
    records = result.records[:_REPLAYED]
    try:
        if ":" in str(read_weights(run.weights)[0].settings.get("policy")):
            raise ValueError("loading its network would run a module's code")
        again = evaluate(run.path, result.game, records, keywords=result.keywords, seed=result.seed)
    except (ValueError, ImportError) as error:
        logging.getLogger(__name__).warning(
            "The weights of %s are newer than its result, which could not be checked against them (%s). "
            "If the run was resumed since, evaluate it again.",
            run,
            error,
        )
        return True
    repeated = sum(one.moves == other.moves for one, other in zip(records, again.records, strict=True))
    return 2 * repeated > len(records)


def present_digests(run: RunFolder) -> set[str]:
    """Of the run's best weights and of its latest."""
    return {weights_digest(path) for path in (run.best, run.checkpoint) if path.is_file()}


def check_current(run: RunFolder, result: Scored, file: Path | None = None) -> None:
    """Refuse a result that is not of the run's present weights. `file` is where it was read from."""
    if not (digests := present_digests(run)):
        return
    if result.weights_digest is not None:
        current = result.weights_digest in digests
    elif isinstance(result, Result) and file and file.stat().st_mtime < run.weights.stat().st_mtime:
        # Copying changes a file's time too, so that alone proves nothing.
        current = _plays_as_recorded(run, result)
    else:
        current = True
    if not current:
        raise ValueError(
            f"{file or f'the result of {result.agent}'} is not of the weights that {run} has now, as after "
            f"resuming the run. Set that result aside, and {run.how_to_test()}"
        )
    steps = 0
    with contextlib.suppress(ValueError):  # another learner's weights need not have our header
        steps = read_weights(run.weights)[0].steps
    if steps > load_training(run.path).steps:
        raise ValueError(f"{run} has trained on since its record was written: finish it with --resume")


def run_result(run: RunFolder) -> Result:
    """The run's result on the test deals, with the settings and terms that the run has now."""
    if not run.test.exists():
        raise ValueError(f"{run} has no result on the test deals: {run.how_to_test()}")
    result = load_result(run.test)
    if run.record.exists():
        check_current(run, result, run.test)
        result.take_training(load_training(run.path))
    return result


def read_scored(path: Path) -> list[Scored]:
    """The results in a run's folder, a result file or a baseline's file."""
    return [run_result(run)] if (run := run_at(path)) else list(load_scored(path))
