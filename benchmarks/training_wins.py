"""What the faster settings of training_speed.py cost in wins: the last weights, on all validation deals.

The same command resumes.
"""

import argparse
from pathlib import Path

import dragon_agents
import dragon_env
from dragon_agents import runs
from training_speed import DRAGON_RUNS

SEEDS, BUDGET = range(4), 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/training-wins"), help="where runs are kept")
    work = parser.parse_args().work
    print("| run | mean wins | 95% interval | each seed |\n|---|--:|--:|---|")
    for name, changes in DRAGON_RUNS.items():
        settings = dragon_agents.Settings(budget=BUDGET, eval_every=BUDGET // 2, eval_deals=200, **changes)
        dragon_agents.train_seeds(settings, SEEDS, work / name)
        agents = [dragon_agents.load(runs.seed_folder(work / name, seed) / runs.CHECKPOINT) for seed in SEEDS]
        results = [
            dragon_env.evaluate(agent, "dragon", dragon_env.VALIDATION_DEALS, workers=1, progress=False)
            for agent in agents
        ]
        (row,) = dragon_env.report({name: results}, baselines=[]).rows
        each = ", ".join(f"{rate:.1%}" for rate in row.seeds)
        print(f"| {name} | {row.win_rate:.1%} | {row.low:.1%} to {row.high:.1%} | {each} |", flush=True)


if __name__ == "__main__":
    main()
