"""What the two ways to train win in Dragon, on validation deals. The same command resumes.

`plain` is the README's first example, and `trainer` is `python train.py --budget 1000000`.
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
from sb3_contrib import MaskablePPO

import dragon_agents
import dragon_env
from dragon_env.toolkit import RunFolder


def plain(seed: int, work: Path) -> Any:
    if not (path := work / f"seed{seed}.zip").exists():
        model = MaskablePPO(dragon_agents.CardPolicy, gym.make("DragonSolitaire-v0"), seed=seed)
        model.learn(50_000).save(path)
    return path


def trainer(seed: int, work: Path) -> Any:
    """The last weights, as the best are chosen on some of the deals that they would be scored on."""
    dragon_agents.train_seeds(dragon_agents.Settings(budget=1_000_000), [seed], work, workers=1)
    return RunFolder.of_seed(work, seed).checkpoint


WAYS = {"plain": (plain, 3, 3000), "trainer": (trainer, 5, 10_000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=WAYS)
    parser.add_argument("--work", type=Path, default=Path("runs/training-wins"), help="where runs are kept")
    args = parser.parse_args()
    train, seeds, count = WAYS[args.way]
    deals = dragon_env.VALIDATION_DEALS[:count]
    results = [
        dragon_env.evaluate(train(seed, args.work / args.way), "dragon", deals, workers=1, progress=False)
        for seed in range(seeds)
    ]
    (row,) = dragon_env.report({args.way: results}, baselines=[]).rows
    each = ", ".join(f"{rate:.1%}" for rate in row.seeds)
    print(f"{row.win_rate:.1%} ({row.low:.1%} to {row.high:.1%}) of {count:,} deals; each seed: {each}")


if __name__ == "__main__":
    main()
