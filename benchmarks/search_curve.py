"""Play the test deals at several efforts, for the figure of wins against search. It resumes.

For example: python benchmarks/search_curve.py "klondike3/best-*", and then python benchmarks/charts.py
"""

import argparse
from fnmatch import fnmatch
from pathlib import Path

import dragon_env
from dragon_env.reporting.publishing import store_baseline

WORK = Path(__file__).parent.parent / "runs" / "search"
STORED = Path(__file__).parent / "results" / "search"
GAMES = ("klondike3", "dragon")
DEALS = {
    ("fast-ppo", 1): 2000,
    ("no-search", 1): 2000,
    ("judge", 0.01): 2000,
    ("judge", 0.1): 2000,
    ("judge", 1): 2000,
    ("best", 0.01): 1000,
    ("best", 0.1): 1000,
    ("planner", 0.02): 1000,
    ("planner", 0.2): 500,
    ("best", 1): 500,
    ("best", 8): 250,
}
"""For each agent and effort, the cheapest first."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("points", nargs="+", help="patterns of GAME/AGENT-EFFORT")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    for (name, effort), deals in DEALS.items():
        for game in GAMES:
            point = f"{game}/{name}-{effort:g}"
            if any(fnmatch(point, pattern) for pattern in args.points):
                if not (out := WORK / f"{point}.json").exists():
                    out.parent.mkdir(parents=True, exist_ok=True)
                    agent = dragon_env.load_agent(name, game, effort)
                    dragon_env.evaluate(agent, game, deals, luck=True, workers=args.workers, out=out)
                store_baseline(name, [result := dragon_env.load_result(out)], out=STORED / f"{point}.json")
                print(result, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
