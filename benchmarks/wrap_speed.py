"""What `evaluate(wrap=...)` costs, as a multiple of the same evaluation with no wrapper."""

import argparse
import time
from typing import Any

import gymnasium as gym
import numpy as np

import dragon_env


def first_move(observations: Any, masks: np.ndarray) -> np.ndarray:
    return masks.argmax(axis=1)


CASES: dict[str, tuple[Any, str, dict[str, Any]]] = {
    "first move, dragon": (first_move, "dragon", {}),
    "first move, klondike3": (first_move, "klondike3", {}),
    "first move, klondike3, cards and shortcuts": (
        first_move,
        "klondike3",
        {"observation": "cards", "shortcuts": True},
    ),
    "heuristic, klondike3": ("heuristic", "klondike3", {}),
}
WRAPS = {"lambda env: env": lambda env: env, "gym.Wrapper": gym.Wrapper}


def seconds(agent: Any, game: str, keywords: dict[str, Any], deals: int, wrap: Any) -> float:
    """Of the processor, in the quickest of three runs."""
    times = []
    for _ in range(3):
        began = time.process_time()
        chosen = dragon_env.VALIDATION_DEALS[:deals]
        dragon_env.evaluate(agent, game, chosen, keywords=keywords, wrap=wrap, workers=1, progress=False)
        times.append(time.process_time() - began)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=1000)
    deals = parser.parse_args().deals
    print(f"| agent | no wrapper | {' | '.join(WRAPS)} |\n|---|--:|--:|--:|")
    for name, case in CASES.items():
        bare = seconds(*case, deals, None)
        ratios = (f"{seconds(*case, deals, wrap) / bare:.1f}" for wrap in WRAPS.values())
        print(f"| {name} | {bare * 1e6 / deals:.0f} µs a game | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
