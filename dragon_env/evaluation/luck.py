"""Win rates with the luck taken out by a control variate. docs/judge.md gives the method and its limits."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dragon_env.engine.replay import replay
from dragon_env.formats.records import Record
from dragon_env.formats.results import LuckAdjusted
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.judge.judge import Judge, training_states
from dragon_env.judge.luck import luck_of_turns, quick_values
from dragon_env.search.turns import with_stock_seen
from dragon_env.states import States

TOO_LUCKY = 5
"""In standard errors."""
_SHARD = 50
_OTHER_DEALS = 1000  # for each shard, to find what a deal is worth on average


def _measure(judge: Judge, records: Sequence[Record]) -> list[tuple[float, float, float]]:
    """Each game's luck in its turns, the variance of that, and the value of its start."""
    starts = [record.start() for record in records]
    for record, start in zip(records, starts, strict=True):
        played = replay(start, record.moves)
        if played.legal < len(record.moves) or played.won != record.won:
            raise ValueError(f"a game of {record.title()} does not replay as recorded, so it has no luck")
    # The judge sees the stock at the deal, whether or not the player looked: luck still has expectation 0.
    seen, value = with_stock_seen(States.of(starts)), functools.partial(quick_values, judge)
    luck, variance = luck_of_turns(value, seen, [record.moves for record in records])
    return list(zip(luck.tolist(), variance.tolist(), value(seen).tolist(), strict=True))


@functools.lru_cache(maxsize=32)  # every result is measured against the same training deals
def _value_deals(judge: Judge, seed: int) -> np.ndarray:
    return quick_values(judge, training_states(judge.rules, _OTHER_DEALS, np.random.default_rng(seed)))


def measured(
    judge: Judge, records: Sequence[Record], workers: Workers, progress: bool, out: Path | None = None
) -> np.ndarray:
    """The three numbers of `_measure` as rows, with a column for each game. A journal lies beside `out`."""
    games = [
        record.model_copy(update={"transcript": None}) if record.transcript else record for record in records
    ]
    job = Job(functools.partial(_measure, judge), games, _SHARD, judge.name)
    # Each judge and each set of games has a journal of its own, so an earlier one stands in nobody's way.
    stage = out and out.with_name(f"{out.name}.luck-{job.digest(job.settings)[:8]}")
    with running(job, workers, stage, progress) as rows:
        return np.array(list(rows)).T


def _variance_of_mean(luck: np.ndarray, variance: np.ndarray) -> float:
    # The larger of the foreseen and the observed spread, so that a few quiet games raise no alarm.
    return max(variance.mean(), (luck**2).mean()) / len(luck)


def game_scores(
    judge: Judge, runs: Sequence[Sequence[Record]], workers: Workers, progress: bool
) -> np.ndarray:
    """Each game's outcome less its luck, with a row for each run, as they all played the same deals.

    The luck of the deal itself stays in, since it cancels between two runs.
    """
    records = [record for run in runs for record in run]
    luck, variance, _ = measured(judge, records, workers, progress).reshape(3, len(runs), -1)
    for of_run in zip(luck, variance, strict=True):
        if fault := luck_fault(of_run[0].mean(), math.sqrt(_variance_of_mean(*of_run))):
            raise ValueError(fault)
    return np.array([record.won for record in records]).reshape(luck.shape) - luck


def deal_values(judge: Judge, games: int, workers: Workers) -> np.ndarray:
    """Of enough training deals to stand for the average deal beside so many games."""
    seeds = range(max(games // _SHARD, 4))
    return np.concatenate(list(workers.map(functools.partial(_value_deals, judge), seeds)))


def adjust(
    judge: Judge, records: Sequence[Record], workers: Workers, progress: bool, out: Path | None = None
) -> LuckAdjusted:
    """The win rate of a fair agent's games, less their luck. It stands only if there is no `luck_fault`."""
    others = deal_values(judge, len(records), workers)
    return sum_up(judge, records, measured(judge, records, workers, progress, out), others)


def sum_up(judge: Judge, records: Sequence[Record], measures: np.ndarray, others: np.ndarray) -> LuckAdjusted:
    """`measures` are from `measured`, and `others` from `deal_values`."""
    from scipy.stats import t

    games, (luck, variance, starts) = len(records), measures.copy()
    dealt = np.array([record.position is None for record in records])  # no chance chose a start under way
    luck += dealt * (starts - others.mean())
    variance += dealt * others.var()
    error_of_others = dealt.mean() ** 2 * others.var() / len(others)
    wins = np.array([record.won for record in records], float)
    scores = wins - luck
    half = (
        t.ppf(0.975, games - 1) * math.sqrt(scores.var(ddof=1) / games + error_of_others)
        if games > 1
        else math.inf
    )
    low, rate, high = np.clip(scores.mean() + np.array([-half, 0, half]), 0, 1).tolist()
    return LuckAdjusted(
        win_rate=rate,
        ci95=(low, high),
        judge=judge.name,
        luck=luck.mean(),
        luck_error=math.sqrt(_variance_of_mean(luck, variance) + error_of_others),
        variance_ratio=wins.var() / scores.var() if scores.var() else 1.0,
    )


def luck_fault(luck: float, error: float) -> str | None:
    """A fault, if the mean luck of some games is too far from 0 for fair play on unselected deals."""
    if abs(luck) <= TOO_LUCKY * error:
        return None
    how, cause = "unlucky", "The deals were picked by their cards"
    if luck > 0:
        how = "lucky"
        cause += ", or the agent saw hidden cards, had several attempts or was trained on these deals"
    return (
        f"the games are too {how} to be true: luck gave {luck:+.1%}, which is "
        f"{abs(luck) / error:.1f} standard errors. {cause}"
    )
