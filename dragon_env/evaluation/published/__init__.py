"""The published results that ship with the package: a folder for each game, a file for each baseline."""

from pathlib import Path
from typing import cast

from dragon_env.engine.rules import find_rules
from dragon_env.formats.baselines import Baseline, load_scored

FOLDER = Path(__file__).parent


def baseline_names(game: str) -> list[str]:
    """The names that `baseline` knows for a game."""
    return sorted(path.stem for path in (FOLDER / find_rules(game).name).glob("*.json"))


def baseline(game: str, name: str) -> list[Baseline]:
    """The published results of that name, one for each seed, ready for `compare` and `report`."""
    game, names = find_rules(game).name, baseline_names(game)
    if name not in names:
        known = f"choose from {', '.join(names)}" if names else "it has none"
        raise ValueError(f"{game} has no baseline {name!r:.60}: {known}")
    return cast(list[Baseline], load_scored(FOLDER / game / f"{name}.json"))
