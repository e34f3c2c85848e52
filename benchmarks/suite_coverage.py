"""How often the 95% interval of a suite score holds the true score, in simulated experiments."""

import numpy as np
from scipy.special import ndtri

from dragon_env.reporting.suite_interval import interval_over_seeds_games_and_deals

TRUE_SCORE, FLOOR, SPAN = 0.45, 0.25, 0.6
CASES = [
    (3, 8, 0.0, 0.0),
    (3, 8, 0.02, 0.15),
    (3, 32, 0.02, 0.15),
    (3, 8, 0.1, 0.15),
    (3, 32, 0.1, 0.02),
    (5, 32, 0.1, 0.02),
]
"""Seeds, games, and the standard deviations of the seeds' and of the games' true scores."""


def coverage(seeds: int, games: int, of_seeds: float, of_games: float, deals: int, experiments: int) -> float:
    """A seed suits some games more than others. A deal is easy for all seeds, and partly in all games."""
    normal, hits = np.random.default_rng(0).standard_normal, 0
    for _ in range(experiments):
        true = (
            TRUE_SCORE + of_games * normal(games) + of_seeds * (normal((seeds, 1)) + normal((seeds, games)))
        )
        hardness = np.sqrt(0.1) * normal(deals) + np.sqrt(0.6) * normal((games, deals))
        hardness = hardness + np.sqrt(0.3) * normal((seeds, games, deals))
        won = hardness < ndtri((FLOOR + SPAN * true).clip(0, 1))[..., None]
        low, high = interval_over_seeds_games_and_deals((won - FLOOR) / SPAN)
        hits += low <= TRUE_SCORE <= high
    return hits / experiments


if __name__ == "__main__":
    print(
        "| seeds | games | spread of seeds | spread of games | holds the true score |\n|--:|--:|--:|--:|--:|"
    )
    for case in CASES:
        print("| {} | {} | {} | {} |".format(*case), f"{coverage(*case, deals=1000, experiments=1000):.1%} |")
