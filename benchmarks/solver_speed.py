"""The solver's speed, beside OpenSpiel's steps in the same run. Needs the `bench` extra."""

import argparse
import statistics
import time

from dragon_env import GAMES, VALIDATION_DEALS, Game, solve
from speed import openspiel_speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=GAMES, choices=GAMES)
    parser.add_argument("--deals", type=int, default=300)
    args = parser.parse_args()
    solve(Game("dragon", VALIDATION_DEALS[45]), 20_000)  # long enough to compile every kernel
    print("| game | decided | median ms | mean ms | nodes a second | x OpenSpiel's steps |")
    print("|---|--:|--:|--:|--:|--:|")
    for game in args.games:
        peers, times, solutions = [], [], []
        for count, deal in enumerate(VALIDATION_DEALS[: args.deals]):
            start = time.perf_counter()
            solutions.append(solve(Game(game, deal)))
            times.append(time.perf_counter() - start)
            if count % 50 == 0:
                peers.append(openspiel_speed())
        decided = sum(solution.winnable is not None for solution in solutions)
        rate = sum(solution.nodes for solution in solutions) / sum(times)
        print(
            f"| `{game}` | {decided} of {len(times)} | {statistics.median(times) * 1000:.1f} "
            f"| {statistics.mean(times) * 1000:.1f} | {rate:,.0f} | {rate / statistics.median(peers):.0f} |"
        )


if __name__ == "__main__":
    main()
