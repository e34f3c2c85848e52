"""Your own agent in the benchmark. Usage: python own_agent.py [deals]

From this folder, it also runs as: dragon eval --agent own_agent:RandomTurner --untrained
"""

import sys

import numpy as np

import dragon_env

CARDS, TARGETS = np.divmod(np.arange(416), 8)


class RandomTurner:
    """Plays a card up or turns one over if it can, and otherwise moves at random."""

    def __init__(self) -> None:
        self.keywords = {"observation": "compact"}

    def start(self, seeds: np.ndarray) -> None:
        self.generators = [np.random.default_rng(seed) for seed in seeds]

    def __call__(self, observations: np.ndarray, masks: np.ndarray, games: np.ndarray) -> np.ndarray:
        places, indexes, face_down = observations[:, :52], observations[:, 52:104], observations[:, 111:118]
        below = np.take_along_axis(face_down, places.clip(max=6), axis=1)
        turns_a_card = (places < 7) & (indexes == below) & (below > 0)
        scores = np.array([self.generators[game].random(417) for game in games])
        scores[:, :416] += 1 + turns_a_card[:, CARDS] + 2 * (TARGETS == 7) - 2 * (places[:, CARDS] == 7)
        return np.where(masks, scores, -np.inf).argmax(axis=1)


if __name__ == "__main__":
    deals = dragon_env.VALIDATION_DEALS[: int(sys.argv[1]) if len(sys.argv) > 1 else 2000]
    mine = dragon_env.evaluate(RandomTurner(), "dragon", deals, trained=False)
    theirs = dragon_env.evaluate("random", "dragon", deals)
    print(mine, theirs, dragon_env.compare(mine, theirs), sep="\n\n")
