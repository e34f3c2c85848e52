"""Perfect fair play on each test deal of a small game: the shipped values, and how they are made."""

import functools
import json
from pathlib import Path

from dragon_env.engine.deals import TEST_DEALS
from dragon_env.engine.game import Game
from dragon_env.engine.rules import find_rules
from dragon_env.files import write_atomically
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.search.optimum import fair_optimum

FOLDER = Path(__file__).with_name("fair_optima")
_DIGITS = 6


@functools.cache
def optima(game: str) -> tuple[float, ...]:
    """The win chance of perfect fair play from each test deal, by deal number; empty where none ship."""
    rules = find_rules(game)
    path = FOLDER / f"{rules.name}.json"
    return tuple(json.loads(path.read_bytes())["optima"]) if rules.shipped and path.exists() else ()


def _solve(game: str, deals: range) -> list[float]:
    return [round(fair_optimum(Game(game, deal)), _DIGITS) for deal in deals]


def write_optima(game: str, out: Path, workers: Workers, deals: range = TEST_DEALS) -> list[float]:
    """Remake a file of `FOLDER`. An interrupted run resumes."""
    with running(
        Job(functools.partial(_solve, game), deals, 50, game), workers, out, progress=True
    ) as results:
        values = list(results)
        stored = {"format": "dragon-optima", "version": 1, "game": game, "optima": values}
        write_atomically(out, json.dumps(stored, separators=(",", ":")) + "\n")
    return values
