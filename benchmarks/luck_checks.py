"""What docs/judge.md says of luck: that the adjusted rate is right, and which cheats `verify` catches."""

import argparse
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dragon_env import TEST_DEALS, VALIDATION_DEALS, States, evaluate, load_agent, suite
from dragon_env.engine.deals import FIRST_TRAINING_DEAL
from dragon_env.evaluation.luck import TOO_LUCKY, adjust, deal_values, measured, sum_up
from dragon_env.formats.records import Record
from dragon_env.jobs.workers import Workers
from dragon_env.judge import Judge
from dragon_env.statistics import rate_in_words

MANY, FEW, SMALL_RUN, SUSPECT, IN_SUITE = 100_000, 3000, 50, 500, 400


def _play(name: str, game: str, deals: Sequence[int], workers: Workers, seed: int = 0) -> list[Record]:
    agent: Any = load_agent(name, game)
    agent.batch_size = 5000
    return evaluate(agent, game, deals, seed=seed, workers=workers.count, progress=False).records


def coverage(game: str, workers: Workers) -> None:
    judge = Judge.load(game)
    others, fewer_others = (deal_values(judge, games, workers) for games in (FEW, SMALL_RUN))
    for name in ("random", "heuristic", "ppo"):
        many = _play(name, game, range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + MANY), workers)
        wins, records = sum(record.won for record in many), _play(name, game, VALIDATION_DEALS[:FEW], workers)
        measures = measured(judge, records, workers, False)
        runs = (slice(start, start + SMALL_RUN) for start in range(0, FEW, SMALL_RUN))
        intervals = [sum_up(judge, records[run], measures[:, run], fewer_others).ci95 for run in runs]
        whole = sum_up(judge, records, measures, others)
        covered = sum(low <= wins / MANY <= high for low, high in intervals)
        print(f"{name}: {rate_in_words(wins, MANY)}, covered by {covered} of {len(intervals)} small runs.")
        print(f"  Of {FEW:,} other deals: {whole}", flush=True)


def cheats(game: str, workers: Workers) -> None:
    deals = np.array(VALIDATION_DEALS[: 4 * SUSPECT])
    winnable = deals[States.deal(game, deals).solve(100_000).astype(bool)][:SUSPECT].tolist()
    attempts = [_play("random", game, deals.tolist(), workers, seed) for seed in range(3)]
    suspects = {
        "heuristic on winnable deals": _play("heuristic", game, winnable, workers),
        "random's best of three": [
            max(tries, key=lambda one: one.won) for tries in zip(*attempts, strict=True)
        ],
    }
    if game == "dragon":
        suspects["ppo-reveal"] = _play("ppo-reveal", game, deals[:SUSPECT].tolist(), workers)
    for name, records in suspects.items():
        found = adjust(Judge.load(game), records, workers, False)
        errors = found.luck / found.luck_error
        enough = math.ceil(len(records) * (TOO_LUCKY / errors) ** 2)
        print(f"{name}: {errors:.1f} standard errors in {len(records):,} games, so {TOO_LUCKY} in {enough:,}")


def in_the_suite(_game: str, workers: Workers) -> None:
    """The variance ratio of the general judge, on the games of the agent `judge`."""
    ratios = []
    for rules in suite("test"):
        records, judge = _play("judge", rules.name, TEST_DEALS[:IN_SUITE], workers), Judge.load(rules)
        measures = measured(judge, records, workers, False)
        ratios.append(sum_up(judge, records, measures, measures[2]).variance_ratio)  # no mean changes it
        print(f"{rules.name}: {ratios[-1]:.1f}", flush=True)
    print(f"the median: {np.median(ratios):.1f}")


def main() -> None:
    checks = {check.__name__: check for check in (coverage, cheats, in_the_suite)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--game", default="dragon")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    checks[args.check](args.game, Workers(args.workers))


if __name__ == "__main__":
    main()
