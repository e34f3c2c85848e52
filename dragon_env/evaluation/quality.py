"""Move quality: the win chance that an agent's choices gave away. docs/evaluating.md gives the method."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.rules import GAMES
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.text import RESIGN
from dragon_env.evaluation.choices import Choice, choices_in
from dragon_env.formats.records import Record
from dragon_env.formats.results import Result
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.judge.advice import SMALLEST_MISTAKE, chances_of_moves
from dragon_env.judge.judge import Judge


@dataclass(frozen=True)
class Blunder:
    game: int
    """Its place in the result, from 1."""
    deal: int | None
    move: int
    """The number of its first single move, from 1."""
    played: str
    better: str
    cost: float | None
    table: str
    """As the player knew it before the move."""

    def __str__(self) -> str:
        deal = "" if self.deal is None else f" (deal {self.deal})"
        cost = "looks like a blunder" if self.cost is None else f"cost {100 * self.cost:.0f} points"
        move = f"Game {self.game}{deal}, move {self.move}"
        return f"{move}: {self.played} {cost}. Better: {self.better}.\n{self.table}"


@dataclass(frozen=True)
class Quality:
    """All figures are in win chance, from 0 to 1. Those for a choice are None if there was none.

    Where the judge's win chances are not known to hold, all but the relative cost are None.
    """

    agent: str
    game: str
    shortcuts: bool
    judge: str
    games: int
    choices: int
    cost: float | None
    """The mean over the choices."""
    cost_ci95: tuple[float, float] | None
    random_cost: float | None
    """What a uniformly random choice would have cost in the same positions."""
    relative_cost: float | None
    """`cost` divided by `random_cost`."""
    relative_ci95: tuple[float, float] | None
    forfeited: float | None
    """The mean over the games of what was left at the end of a lost one. It is part of the costs."""
    costs: list[list[float]] | None
    """For each game, the cost of each choice. Giving up a game that could be won is its last choice."""
    blunders: list[Blunder]

    def __str__(self) -> str:
        def within(interval: tuple[float, float] | None, scale: int) -> str:
            if interval is None:
                return "(too few games for an interval)"
            return f"(95% interval {scale * interval[0]:.2f} to {scale * interval[1]:.2f})"

        among = "shortcuts" if self.shortcuts else "single moves"
        lines = [
            f"{self.agent} on {self.game}: {self.choices:,} choices among {among} in {self.games:,} games",
            f"judge:     {self.judge}",
        ]
        if self.cost is not None and self.random_cost is not None:
            lines.append(f"a choice:  gave away {100 * self.cost:.2f} points {within(self.cost_ci95, 100)}")
            lines.append(f"at random: {100 * self.random_cost:.2f} points in the same positions")
        if self.relative_cost is not None:
            share = f"{self.relative_cost:.2f} of what a random choice gives away"
            lines.append(f"relative:  {share} {within(self.relative_ci95, 1)}")
        if self.forfeited is None:
            lines.append(
                "There are no figures in points, as this judge's win chances are not known to hold here."
            )
        else:
            lines.append(
                f"forfeited: {100 * self.forfeited:.1f} points a game by giving up, which is counted above"
            )
        return "\n\n".join(["\n".join(lines), *map(str, self.blunders)])


def _appraise(judge: Judge, choice: Choice, shortcuts: bool) -> dict[str, Any]:
    """Giving up is worth nothing, so it costs the whole win chance."""
    game, offered = choice.state.game(0), choice.offered
    chances = chances_of_moves(judge, choice.state, offered, shortcuts) if len(offered) else np.zeros(1)
    if choice.action == RESIGN:
        cost, played = judge.estimates(choice.state.observe()).item(), "giving up"
    else:
        cost, played = (
            float(chances.max() - chances[offered == choice.action][0]),
            game.describe(choice.action),
        )
    found = {"cost": cost, "random_cost": float(chances.max() - chances.mean())}
    if cost < SMALLEST_MISTAKE or not len(offered):
        return found
    better = game.describe(int(offered[chances.argmax()]))
    blunder = {"move": choice.moves_before + 1, "played": played, "better": better, "table": str(game)}
    return found | {"blunder": blunder}


def _measure(judge: Judge, keywords: Keywords, records: Sequence[Record]) -> list[dict[str, Any]]:
    measured = []
    for record in records:
        choices, end = choices_in(record, keywords)
        # Only the last choice in a position counts, or going round in a circle would water the costs down.
        last = {one.state.keys.item(): one for one in choices if len(one.offered) > 1}
        real = sorted(last.values(), key=lambda one: one.moves_before)
        appraised = [_appraise(judge, one, keywords.shortcuts) for one in real]
        # Also where no move is on offer, as the agent may have brought about that each one is a repeat.
        giving_up = {"cost": 0.0} if record.won else _appraise(judge, end, keywords.shortcuts)
        appraised += [giving_up] if giving_up["cost"] else []
        measured.append({"choices": appraised, "forfeited": giving_up["cost"]})
    return measured


def _ratio(tops: np.ndarray, bottoms: np.ndarray) -> tuple[float | None, tuple[float, float] | None]:
    """The ratio of two sums over games, and its 95% interval. The choices of one game are not independent."""
    from scipy.stats import t

    if not bottoms.any():
        return None, None
    counted = (tops > 0) | (bottoms > 0)
    tops, bottoms = tops[counted], bottoms[counted]
    ratio = float(tops.sum() / bottoms.sum())
    if len(tops) == 1:
        return ratio, None
    error = (tops - ratio * bottoms).std(ddof=1) / bottoms.mean() / math.sqrt(len(tops))
    half = float(t.ppf(0.975, len(tops) - 1) * error)
    return ratio, (max(ratio - half, 0.0), ratio + half)


def move_quality(
    result: Result,
    games: int | None = None,
    *,
    blunders: int = 3,
    judge: Any = None,
    workers: int | None = None,
    progress: bool = True,
) -> Quality:
    """What the choices in a result's first `games` gave away, by the judge, and the worst `blunders`.

    It gives the number of `choices`, their mean `cost` with `cost_ci95`, and each game's `costs`.
    `random_cost` is what a random choice would have cost in the same positions, and `relative_cost` with
    `relative_ci95` is the ratio of the two. `forfeited` is the part of a game's costs that came from giving
    up. Each of `blunders` has `game`, `deal`, `move`, `played`, `better`, `cost` and `table`. Where the
    judge's win chances are not known to hold, the only cost that is given is the relative one.
    """
    if not hasattr(result, "records"):
        raise ValueError(f"move_quality takes what evaluate or load_result returns, not {result!r:.60}")
    keywords, blunders = Keywords.parse(result.keywords), whole_number(blunders, "blunders", 0)
    if keywords.reveal:
        raise ValueError("the judge values fair play only, and on the reveal track an agent sees every card")
    records = result.records[: None if games is None else whole_number(games, "games", 1, result.games)]
    judge = Judge.load(GAMES[result.game], judge)
    job = Job(functools.partial(_measure, judge, keywords), records, 1, None)
    with running(job, Workers(workers), None, progress) as outcomes:
        measured = list(outcomes)
    by_game = [game["choices"] for game in measured]
    counts = np.array(list(map(len, by_game)))
    costs, random_costs = (
        np.array([sum(choice[name] for choice in choices) for choices in by_game])
        for name in ("cost", "random_cost")
    )
    found = [
        Blunder(number, record.deal, cost=choice["cost"], **choice["blunder"])
        for number, (record, choices) in enumerate(zip(records, by_game, strict=True), 1)
        for choice in choices
        if "blunder" in choice
    ]
    (cost, cost_ci95), (relative, relative_ci95) = _ratio(costs, counts), _ratio(costs, random_costs)
    quality = Quality(
        agent=result.agent,
        game=result.game,
        shortcuts=keywords.shortcuts,
        judge=judge.name,
        games=len(records),
        choices=int(counts.sum()),
        cost=cost,
        cost_ci95=cost_ci95,
        random_cost=_ratio(random_costs, counts)[0],
        relative_cost=relative,
        relative_ci95=relative_ci95,
        forfeited=sum(game["forfeited"] for game in measured) / len(records),
        costs=[[choice["cost"] for choice in choices] for choices in by_game],
        blunders=sorted(found, key=lambda one: -(one.cost or 0))[:blunders],
    )
    if judge.calibrated:
        return quality
    in_points: dict[str, Any] = dict.fromkeys(("cost", "cost_ci95", "random_cost", "forfeited", "costs"))
    return replace(quality, blunders=[replace(one, cost=None) for one in quality.blunders], **in_points)
