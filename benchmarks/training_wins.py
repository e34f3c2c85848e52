"""What the two ways to train win in Dragon, on validation deals. The same command resumes.

`plain` is the README's first example, and `trainer` is `python train.py --budget 1000000`.
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO

import dragon_agents
import dragon_env
from dragon_env.statistics import mean_rate_interval


def plain(seed: int, work: Path) -> Any:
    if not (path := work / f"seed{seed}.zip").exists():
        model = MaskablePPO(dragon_agents.CardPolicy, gym.make("DragonSolitaire-v0"), seed=seed)
        work.mkdir(parents=True, exist_ok=True)
        model.learn(50_000).save(path)
    return path


def trainer(seed: int, work: Path) -> Any:
    return dragon_agents.train_seeds(dragon_agents.Settings(budget=1_000_000), [seed], work, workers=1)[0]


# The trainer's best weights are scored on the validation deals that had no part in choosing them.
WAYS = {
    "plain": (plain, 3, dragon_env.VALIDATION_DEALS[:3000]),
    "trainer": (trainer, 5, dragon_env.VALIDATION_DEALS[dragon_agents.Settings.eval_deals :]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=WAYS)
    parser.add_argument("--work", type=Path, default=Path("runs/training-wins"), help="where runs are kept")
    args = parser.parse_args()
    train, seeds, deals = WAYS[args.way]
    results = [
        dragon_env.evaluate(train(seed, args.work / args.way), "dragon", deals, workers=1, progress=False)
        for seed in range(seeds)
    ]
    won = np.array([[record.won for record in result.records] for result in results], float)
    (low, high), each = mean_rate_interval(won), ", ".join(f"{rate:.1%}" for rate in won.mean(axis=1))
    print(f"{won.mean():.1%} ({low:.1%} to {high:.1%}) of {len(deals):,} deals; each seed: {each}")


if __name__ == "__main__":
    main()
