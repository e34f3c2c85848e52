"""One score for a split of the suite: the mean over its games of the wins, scaled from floor to ceiling."""

import functools
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.rules import GAMES
from dragon_env.engine.suite import SPLITS, suite
from dragon_env.evaluation.checks import Luck
from dragon_env.evaluation.published import baseline, baseline_names
from dragon_env.evaluation.splits import play_split, result_files, seen_test_game, splits_in
from dragon_env.evaluation.verdicts import verdicts
from dragon_env.evaluation.wrapped import Wrap
from dragon_env.formats.baselines import Scored
from dragon_env.formats.results import load_result, terms_in_lines
from dragon_env.reporting import floors
from dragon_env.reporting.protocol import departures, in_a_sentence, terms_of
from dragon_env.reporting.run_results import as_of_run
from dragon_env.reporting.seeds import check_seeds
from dragon_env.reporting.suite_interval import interval_over_seeds_games_and_deals
from dragon_env.runs.folder import RunFolder
from dragon_env.runs.key import difference
from dragon_env.runs.labels import Label, check_labels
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
class AdjustedScore:
    """A score with the luck of the cards taken out. Its interval is for these very games."""

    score: float
    ci95: tuple[float, float]
    judge: str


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
    luck_adjusted: AdjustedScore | None = None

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
        if found := self.luck_adjusted:
            lines.append(
                f"adjusted: {found.score:.3f} (95% interval {found.ci95[0]:.3f} to {found.ci95[1]:.3f} for "
                f"these very games), with the luck taken out by {found.judge}"
            )
        if len(self.seeds) > 1:
            lines.append(f"seeds:    {', '.join(f'{score:.3f}' for score in self.seeds)}")
        every = [result for results in self.results for result in results]
        lines += terms_in_lines(terms_of(every))
        if self.split == "test" and any(one.trained and one.trained_on is None for one in every):
            lines.append("Its training games are unknown, so the test games may not be new to it.")
        return "\n".join(lines + [in_a_sentence(self.outside_protocol)] * bool(self.outside_protocol))


@functools.cache
def scale(game: str) -> tuple[float, float]:
    """The win rates that score 0 and 1 in a game of the suite."""
    floor = max(baseline(game, f"{agent}-shortcuts")[0].win_rate for agent in floors.AGENTS)
    return floor, verdicts(game).count(True) / DEALS


def published_names(split: str) -> list[str]:
    """The baselines that have played every game of a split."""
    return sorted(set.intersection(*(set(baseline_names(rules.name)) for rules in suite(split))))


def seeds_in(source: Any, split: str) -> list[Sequence[Scored]]:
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
        results = [load_result(path) for path in result_files(Path(source), split) if path.exists()]
        if not results:
            raise ValueError(
                f"{source} holds no result of the {SPLITS_IN_WORDS[split]}, and is none of the published "
                f"{', '.join(published_names(split))}: dragon suite --split {split} --out writes them"
            )
        return [[as_of_run(RunFolder(Path(source)), result) for result in results]]
    if not isinstance(source, Iterable) or isinstance(source, Scored | Mapping):
        raise ValueError(f"{source!r:.60} is no suite score, folder, or list with a result for each game")
    parts = list(source)
    if all(isinstance(part, Scored) for part in parts):
        return [parts]
    return [seed for part in parts for seed in seeds_in(part, split)]


def published_seeds(name: str, split: str) -> list[Sequence[Scored]]:
    if name not in (known := published_names(split)):
        raise ValueError(f"the suite has no baseline {name!r:.60}: choose from {', '.join(known)}")
    return list(zip(*(baseline(rules.name, name) for rules in suite(split)), strict=True))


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
    _check_one_agent(results)
    return sorted(results, key=lambda result: wanted.index(result.game))


def _check_one_agent(results: Sequence[Scored]) -> None:
    may_differ = ["game", "release"]
    if all(
        one.conversations and one.conversations.answer_limit == GAMES[one.game].step_limit for one in results
    ):
        may_differ.append("player_settings.answer_limit")
    # An agent may have got its fingerprint only when the user vouched for it.
    first = max(results, key=lambda result: result.fingerprint is not None)
    for result in results:
        if found := difference(
            first.key, result.key, may_differ + ["fingerprint"] * (not result.fingerprint)
        ):
            raise ValueError(
                f"the results of {first.game} and {result.game} differ in their {found}, "
                "so they are not of one agent, and have no one score"
            )


def _check_same(results: Sequence[Scored], **fields: str) -> None:
    for name, words in fields.items():
        for result in results:
            if (first := getattr(results[0], name)) != (other := getattr(result, name)):
                raise ValueError(
                    f"the results differ in their {words} ({first!r:.60} in {results[0].game}, and "
                    f"{other!r:.60} in {result.game}), so they have no one score"
                )


def scaled_wins(seeds: Sequence[Sequence[Scored]], won: np.ndarray | None = None) -> np.ndarray:
    """By seed, game and deal, what each outcome scores: those of the results, or others in their place."""
    floor, ceiling = np.array([scale(result.game) for result in seeds[0]]).T[:, :, None]
    won = np.array([[result.won for result in results] for results in seeds]) if won is None else won
    return (won - floor) / (ceiling - floor)


def _without_luck(seeds: Sequence[Sequence[Scored]]) -> AdjustedScore | None:
    """None unless one judge has measured every game. docs/suite.md gives the method."""
    from scipy.stats import t

    found = [one.luck_adjusted for results in seeds for one in results if one.luck_adjusted]
    judges = sorted({one.judge for one in found})  # a name ends in the hash of its weights
    if len(found) < len(seeds) * len(seeds[0]) or len({name.rpartition("-")[2] for name in judges}) > 1:
        return None
    rates = np.array([(one.ci95[0], one.win_rate, one.ci95[1]) for one in found])
    scores, plain = scaled_wins(seeds, rates.reshape(len(seeds), -1, 3)), scaled_wins(seeds)
    halves, means = np.diff(scores).max(axis=2), scores[:, :, 1].mean(axis=1)
    # Games share their deals' numbers, so their errors may go together: at most as the plain wins do.
    together = max(plain.sum(axis=1).var(axis=1).sum() / max(plain.var(axis=2).sum(), 1e-9), 1)
    square = together * (halves**2).mean() / len(seeds[0])
    if len(seeds) > 1:
        square += t.isf(0.025, len(seeds) - 1) ** 2 * means.var(ddof=1) / len(seeds)
    mean, half = float(means.mean()), math.sqrt(square)
    return AdjustedScore(mean, (mean - half, mean + half), " and ".join(judges))


def _departures(seeds: Sequence[Sequence[Scored]], split: str) -> tuple[str, ...]:
    found = [why for results in zip(*seeds, strict=True) for why in departures(results)]
    for first, *_ in seeds:
        if split == "test" and (seen := seen_test_game(first)):
            found.append(f"it was trained on the rules of {seen}, so the test games are not new to it")
    return tuple(dict.fromkeys(found))


def score_of(seeds: Sequence[Sequence[Scored]], split: str, named: bool = False) -> SuiteScore:
    """Where the user has `named` the method, its seeds may differ as in a report's row."""
    ordered = [_in_order(results, split) for results in seeds]
    every = [result for results in ordered for result in results]
    _check_same(every, split="kind of deals", games="number of deals", track="track")
    if (first := every[0]).split == "other":
        raise ValueError("a score needs the first test deals or validation deals, but these were chosen")
    for results in zip(*ordered, strict=True):
        check_seeds(results, named)
    scores, terms = scaled_wins(ordered), terms_of(every)
    by_deal, rates = (
        scores.mean(axis=1),
        np.mean([[one.win_rate for one in seed] for seed in ordered], axis=0),
    )
    by_game = zip(ordered[0], rates.tolist(), scores.mean(axis=(0, 2)).tolist(), strict=True)
    return SuiteScore(
        agent=" and ".join(dict.fromkeys(result.agent for result in every)),
        split=split,
        track=first.track,
        deals=first.games,
        validation=first.split == "validation",
        score=float(scores.mean()),
        ci95=interval_over_seeds_games_and_deals(scores),
        ci95_these_games=interval_in_these_games(by_deal),
        seeds=tuple(by_deal.mean(axis=1).tolist()),
        games={one.game: GameScore(*scale(one.game), rate, score) for one, rate, score in by_game},
        budget=terms.budget,
        labels=tuple(terms.labels),
        outside_protocol=_departures(ordered, split),
        results=ordered,
        luck_adjusted=_without_luck(ordered),
    )


def interval_in_these_games(by_deal: np.ndarray) -> tuple[float, float]:
    # About the mean, as that test keeps its interval within the range of a difference of two rates.
    mean = float(by_deal.mean())
    low, high = difference_over_seeds_and_deals(by_deal - mean, np.zeros_like(by_deal[:1])).ci95
    return mean + low, mean + high


def suite_score(results: Any, split: str = "test") -> SuiteScore:
    """The score of one seed or of a list of seeds, or that of a published baseline by its name.

    A seed is what `evaluate_suite` returned, the folder that it wrote, or a list with each game's result.
    """
    return score_of(seeds_in(results, split), split)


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
    trained: bool | None = None,
    luck: Luck = False,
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
        trained=trained,
        luck=luck,
    )
    return suite_score(results, split)
