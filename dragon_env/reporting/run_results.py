"""The result of a training run, held to the weights that the run has now."""

import contextlib
from pathlib import Path
from typing import TypeVar

from dragon_env.engine.suite import SPLITS
from dragon_env.formats.baselines import Scored, load_scored
from dragon_env.formats.results import Result, Summary, is_result_file, load_result
from dragon_env.runs.folder import RunFolder, load_training
from dragon_env.runs.weights import read_header, weights_digest

Played = TypeVar("Played", bound=Summary)


def run_at(path: Path) -> RunFolder | None:
    """The run that a path stands for: a folder, or the test result that lies beside a run's record."""
    if path.is_dir():
        return RunFolder(path)
    run = RunFolder(path.parent)
    return run if path == run.test and run.record.exists() else None


def present_digests(run: RunFolder) -> set[str]:
    """Of the run's best weights and of its latest, as far as its folder tells them."""
    found = {weights_digest(path) for path in (run.best, run.checkpoint) if path.is_file()}
    recorded = load_training(run.path).identity.weights_digest if run.record.exists() else None
    return found or set(filter(None, [recorded]))


def stale_fault(run: RunFolder, result: Summary) -> str | None:
    """A fault, if a result names other weights than the run has now."""
    if (digests := present_digests(run)) and result.weights_digest not in (None, *digests):
        how = run.how_to_test() if run.record.exists() else "evaluate the run again"
        return (
            f"the result of {result.agent} is not of the weights that {run} has now, as after "
            f"resuming the run. Set that result aside, and {how}"
        )
    return None


def check_current(run: RunFolder, result: Summary) -> None:
    """Refuse a result that is not of the run as its record describes it."""
    if fault := stale_fault(run, result):
        raise ValueError(fault)
    steps = 0
    with contextlib.suppress(ValueError, OSError):  # another learner's weights need not have our header
        steps = read_header(run.weights).steps
    if run.record.exists() and steps > load_training(run.path).steps:
        raise ValueError(f"{run} has trained on since its record was written: finish it with --resume")


def as_of_run(run: RunFolder, result: Played) -> Played:
    """A copy of a run's result, with the terms that the run has now."""
    check_current(run, result)
    result = result.model_copy()
    if run.record.exists():
        terms = load_training(run.path).identity
        # A result that names no weights may date from before the run was resumed.
        is_tied = result.weights_digest or not present_digests(run)
        result.take_training(terms if is_tied else terms.but(budget=None, training_moves=None))
    return result


def run_result(run: RunFolder) -> Result:
    """The run's result on the test deals."""
    if not run.test.exists():
        raise ValueError(f"{run} has no result on the test deals: {run.how_to_test()}")
    return as_of_run(run, load_result(run.test))


def results_in(folder: Path) -> list[Path]:
    """The result files in a run's folder, and in its folders for the suite."""
    paths = [path for where in ("", *SPLITS) for path in sorted((folder / where).glob("*.json"))]
    if not (found := list(filter(is_result_file, paths))):
        how = f": {RunFolder(folder).how_to_test()}" if RunFolder(folder).record.exists() else ""
        raise ValueError(f"{folder} holds no result{how}")
    return found


def read_scored(path: Path) -> list[Scored]:
    """The results in a run's folder, a result file or a baseline's file."""
    return [run_result(run)] if (run := run_at(path)) else list(load_scored(path))
