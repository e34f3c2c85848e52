"""Letting an agent play every game of one of the suite's splits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dragon_env.engine.suite import SPLITS, suite
from dragon_env.evaluation.agents import Source
from dragon_env.evaluation.evaluate import Evaluation
from dragon_env.formats.results import Result
from dragon_env.runs.identity import Identity, rules_digests


def result_files(folder: str | Path, split: str) -> list[Path]:
    """Where a folder keeps the result of each game of a split."""
    return [Path(folder) / split / f"{rules.name}.json" for rules in suite(split)]


def splits_in(folder: str | Path) -> list[str]:
    """Those of which a folder holds any result."""
    return [split for split in SPLITS if any(map(Path.exists, result_files(folder, split)))]


def seen_test_game(identity: Identity) -> str | None:
    """A test game whose rules are known to have been among those of the training, under whatever name."""
    seen = set(identity.trained_on or ())
    return next((rules.name for rules in suite("test") if seen.issuperset(rules_digests([rules]))), None)


def play_split(
    agent: Any, split: str, deals: Sequence[int], out: str | Path | None, **how: Any
) -> list[Result]:
    """A result for each game. `how` goes to `Evaluation`. Those that `out` holds already are kept."""
    games, source, results = suite(split), Source.of(agent), []
    evaluations = [Evaluation(source, rules, deals, **how) for rules in games]
    if split == "test" and (seen := seen_test_game(evaluations[0].player.identity)):
        raise ValueError(
            f"this agent was trained on the rules of {seen}, so the test games are not new to it"
        )
    paths: Sequence[Path | None] = [None] * len(games) if out is None else result_files(out, split)
    with tqdm(evaluations, unit="game", delay=2, disable=not how["progress"]) as bar:
        for evaluation, path in zip(bar, paths, strict=True):
            if path is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            results.append(evaluation.kept(path) if path and path.exists() else evaluation.run(path))
    return results
