"""Play the agents that need no training on the test deals, and store each as a baseline. It resumes.

For example: python benchmarks/fixed_agents.py "*/judge" "klondike3/best" --deals 4000 --luck
"""

import argparse
import functools
from fnmatch import fnmatch
from pathlib import Path

import dragon_env
from dragon_agents import weights
from dragon_env.engine.rules import SHIPPED
from dragon_env.reporting import floors
from dragon_env.reporting.publishing import store_baseline

WORK = Path(__file__).parent.parent / "runs" / "fixed"


def rows() -> list[tuple[str, str]]:
    names = (*floors.PUBLISHED, "heuristic", "fast-ppo", "judge", "planner", "best")
    found = [(game, name) for game in SHIPPED for name in names]
    for name in weights.names():
        found.append((name.removesuffix("-reveal"), "ppo-reveal" if name.endswith("-reveal") else "ppo"))
    return found + [(game, "no-search") for game in weights.names("no-search")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="+", help="patterns of GAME/AGENT")
    parser.add_argument("--deals", type=int, default=len(dragon_env.TEST_DEALS))
    parser.add_argument("--luck", action="store_true")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    chosen = [row for row in rows() if any(fnmatch("/".join(row), pattern) for pattern in args.rows)]
    if not chosen:
        parser.error("no row matches")
    WORK.mkdir(parents=True, exist_ok=True)
    for game, name in chosen:
        agent, keywords = floors.PUBLISHED.get(name, (name, {}))
        out = WORK / f"{game}-{name}-{args.deals}{'-luck' * args.luck}.json"
        if not out.exists():
            play = functools.partial(dragon_env.evaluate, agent, game, keywords=keywords)
            play(1, progress=False)  # so that no compile counts as playing time
            play(args.deals, luck=args.luck, workers=args.workers, out=out)
        store_baseline(name, [result := dragon_env.load_result(out)])
        print(result, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
