"""One score for a split of the suite: the mean over its games of the wins, scaled from floor to ceiling."""

import functools
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.suite import SPLITS, suite
from dragon_env.evaluation.labels import verdicts
from dragon_env.evaluation.published import baseline, baseline_names
from dragon_env.evaluation.splits import play_split, result_files, splits_in
from dragon_env.evaluation.wrapped import Wrap
from dragon_env.formats.baselines import Scored
from dragon_env.formats.results import load_result
from dragon_env.reporting import floors
from dragon_env.reporting.protocol import departures, in_a_sentence, terms_of
from dragon_env.reporting.run_results import check_current
from dragon_env.reporting.seeds import check_seeds
from dragon_env.reporting.suite_interval import interval_over_seeds_games_and_deals
from dragon_env.runs.folder import RunFolder, load_training
from dragon_env.runs.labels import Label, check_labels, in_words
from dragon_env.statistics import difference_over_seeds_and_deals

DEALS = 1000
"""The test deals of each game that the protocol asks for, and that the scale was measured on."""
SPLITS_IN_WORDS = {"train": "training games", "test": "test games"}


class GameScore(NamedTuple):
    """The mean of the seeds in one game."""

    floor: float
    ceiling: float
    win_rate: float
    score: float


@dataclass(frozen=True)
class SuiteScore:
    """One method on one split. docs/suite.md explains each field."""

    agent: str
    split: str
    track: str
    deals: int
    validation: bool
    score: float
    ci95: tuple[float, float]
    ci95_these_games: tuple[float, float]
    seeds: tuple[float, ...]
    games: dict[str, GameScore]
    budget: int | None
    labels: tuple[Label, ...]
    outside_protocol: tuple[str, ...]
    results: list[list[Scored]] = field(repr=False)

    def __str__(self) -> str:
        deals = f"{self.deals:,} {'validation' if self.validation else 'test'} deals each"
        width = max(map(len, self.games))
        lines = [
            f"{self.agent} on the suite's {len(self.games)} {SPLITS_IN_WORDS[self.split]}: {deals}, "
            f"{self.track} track",
            f"{'game':{width}}   floor     won  ceiling   score",
            *(
                f"{name:{width}}  {one.floor:6.1%}  {one.win_rate:6.1%}  {one.ceiling:7.1%}  {one.score:6.3f}"
                for name, one in self.games.items()
            ),
            "score:    {:.3f} (95% interval {:.3f} to {:.3f} for games like these; "
            "{:.3f} to {:.3f} for these very games)".format(self.score, *self.ci95, *self.ci95_these_games),
        ]
        if len(self.seeds) > 1:
            lines.append(f"seeds:    {', '.join(f'{score:.3f}' for score in self.seeds)}")
        if self.budget is not None:
            lines.append(f"budget:   {self.budget:,} single moves of training")
        if self.labels:
            lines.append(f"it had:   {in_words(self.labels)}")
        return "\n".join(lines + [in_a_sentence(self.outside_protocol)] * bool(self.outside_protocol))


@functools.cache
def scale(game: str) -> tuple[float, float]:
    """The win rates that score 0 and 1 in a game of the suite."""
    floor = max(baseline(game, f"{agent}-shortcuts")[0].win_rate for agent in floors.AGENTS)
    return floor, verdicts(game).count(True) / DEALS


def published_names(split: str) -> list[str]:
    """The baselines that have played every game of a split."""
    return sorted(set.intersection(*(set(baseline_names(rules.name)) for rules in suite(split))))


def published_seeds(name: str, split: str) -> list[Sequence[Scored]]:
    return list(zip(*(baseline(rules.name, name) for rules in suite(split)), strict=True))


def _in_folder(folder: Path, split: str) -> list[Scored]:
    results = [load_result(path) for path in result_files(folder, split) if path.exists()]
    if not results:
        raise ValueError(
            f"{folder} holds no result of the {SPLITS_IN_WORDS[split]}, and is none of the published "
            f"{', '.join(published_names(split))}: dragon suite --split {split} --out writes them"
        )
    if (run := RunFolder(folder)).checkpoint.exists():
        check_current(run, results[0])
        for result in results:
            result.take_training(load_training(folder))
    return list(results)


def _seeds(source: Any, split: str) -> list[Sequence[Scored]]:
    """For each seed in a source, its results."""
    if isinstance(source, SuiteScore):
        return list(source.results)
    if isinstance(source, str) and source in published_names(split):
        if splits_in(source):
            raise ValueError(
                f"{source} is both a baseline and a folder of results: for that, give ./{source}"
            )
        return published_seeds(source, split)
    if isinstance(source, str | os.PathLike):
        return [_in_folder(Path(source), split)]
    if not isinstance(source, Iterable) or isinstance(source, Scored | Mapping):
        raise ValueError(f"{source!r:.60} is no suite score, folder, or list with a result for each game")
    parts = list(source)
    if all(isinstance(part, Scored) for part in parts):
        return [parts]
    return [seed for part in parts for seed in _seeds(part, split)]


def _in_order(results: Sequence[Scored], split: str) -> list[Scored]:
    """One seed's result for each game of the split."""
    wanted, counts = [rules.name for rules in suite(split)], Counter(result.game for result in results)
    for game, count in counts.items():
        if game not in wanted:
            other = next((name for name, games in SPLITS.items() if game in [one.name for one in games]), "")
            cause = f"one of the {SPLITS_IN_WORDS[other]}" if other else "no game of the suite"
            raise ValueError(f"this score is of the split {split!r}, but {game} is {cause}")
        if count > 1:
            raise ValueError(f"there are {count} results of {game}: give a list for each seed")
    if missing := [game for game in wanted if game not in counts]:
        raise ValueError(
            f"a score needs all {len(wanted)} {SPLITS_IN_WORDS[split]}, "
            f"but there is no result for {len(missing)} of them, such as {missing[0]}"
        )
    _check_same(results, agent="agent", weights_digest="weights", keywords="keywords")
    return sorted(results, key=lambda result: wanted.index(result.game))


def _check_same(results: Sequence[Scored], **fields: str) -> None:
    for name, words in fields.items():
        for result in results:
            if (first := getattr(results[0], name)) != (other := getattr(result, name)):
                raise ValueError(
                    f"the results differ in their {words} ({first!r:.60} in {results[0].game}, and "
                    f"{other!r:.60} in {result.game}), so they have no one score"
                )


def score_of(sources: Any, split: str, named: bool) -> SuiteScore:
    """Where the user has `named` the method, its seeds may differ as in a report's row."""
    seeds = [_in_order(results, split) for results in _seeds(sources, split)]
    every = [result for results in seeds for result in results]
    _check_same(every, split="kind of deals", games="number of deals", track="track")
    if (first := every[0]).split == "other":
        raise ValueError("a score needs the first test deals or validation deals, but these were chosen")
    by_game = list(zip(*seeds, strict=True))
    for results in by_game:
        check_seeds(results, named)
    won = np.array([[result.won for result in results] for results in seeds], float)
    floor, ceiling = np.array([scale(rules.name) for rules in suite(split)]).T
    scores = (won - floor[:, None]) / (ceiling - floor)[:, None]
    by_deal, terms = scores.mean(axis=1), terms_of(every)
    figures = np.stack([floor, ceiling, won.mean(axis=(0, 2)), scores.mean(axis=(0, 2))], 1).tolist()
    return SuiteScore(
        agent=" and ".join(dict.fromkeys(result.agent for result in every)),
        split=split,
        track=first.track,
        deals=first.games,
        validation=first.split == "validation",
        score=float(scores.mean()),
        ci95=interval_over_seeds_games_and_deals(scores),
        ci95_these_games=_interval_in_these_games(by_deal),
        seeds=tuple(by_deal.mean(axis=1).tolist()),
        games={result.game: GameScore(*row) for result, row in zip(seeds[0], figures, strict=True)},
        budget=terms.budget,
        labels=terms.labels,
        outside_protocol=tuple(dict.fromkeys(why for results in by_game for why in departures(results))),
        results=seeds,
    )


def _interval_in_these_games(by_deal: np.ndarray) -> tuple[float, float]:
    # About the mean, as that test keeps its interval within the range of a difference of two rates.
    mean = float(by_deal.mean())
    low, high = difference_over_seeds_and_deals(by_deal - mean, np.zeros_like(by_deal[:1])).ci95
    return mean + low, mean + high


def suite_score(results: Any, split: str = "test") -> SuiteScore:
    """The score of one seed or of a list of seeds, or that of a published baseline by its name.

    A seed is what `evaluate_suite` returned, the folder that it wrote, or a list with each game's result.
    """
    return score_of(results, split, named=False)


def evaluate_suite(
    agent: Any,
    split: str = "test",
    deals: int = DEALS,
    *,
    validation: bool = False,
    keywords: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    illegal_limit: int | None = None,
    wrap: Wrap | None = None,
    labels: str | Iterable[str] = (),
    budget: int | None = None,
) -> SuiteScore:
    """Let an agent play the first test deals, or `validation` deals, of each game of a split, and score it.

    With `out`, each game's result is written to `out/split`, and the same call resumes. The other arguments
    are those of `evaluate`.
    """
    numbers = VALIDATION_DEALS if validation else TEST_DEALS
    results = play_split(
        agent,
        split,
        numbers[: whole_number(deals, "the number of deals", 1, len(numbers))],
        out,
        keywords=keywords,
        seed=seed,
        workers=workers,
        ray=ray,
        progress=progress,
        illegal_limit=illegal_limit,
        wrap=wrap,
        labels=check_labels(labels, "labels"),
        budget=budget,
    )
    return suite_score(results, split)
