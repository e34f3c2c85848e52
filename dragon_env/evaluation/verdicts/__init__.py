"""The solver's verdicts on each game's test deals: the shipped ones, and how they are made."""

import functools
import json
from pathlib import Path

from dragon_env.engine.deals import TEST_DEALS
from dragon_env.engine.game import Game
from dragon_env.engine.rules import find_rules
from dragon_env.files import write_atomically
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.search.solver import DEFAULT_NODES, solve

FOLDER = Path(__file__).parent
_LETTERS = {True: "W", False: "L", None: "?"}


def verdicts(game: str) -> tuple[bool | None, ...]:
    """Whether each test deal can be won with all cards known, by deal number. None is undecided.

    It is empty for a game with no shipped verdicts, such as one of your own.
    """
    rules = find_rules(game)
    path = FOLDER / f"{rules.name}.json"
    return _read_verdicts(path) if rules.shipped and path.exists() else ()


@functools.cache
def _read_verdicts(path: Path) -> tuple[bool | None, ...]:
    meanings = {letter: verdict for verdict, letter in _LETTERS.items()}
    stored = json.loads(path.read_bytes())
    return tuple(meanings[letter] for letter in "".join(stored["verdicts"]))


def _judge(game: str, nodes: int, deals: range) -> list[str]:
    return [_LETTERS[solve(Game(game, deal), nodes).winnable] for deal in deals]


def write_verdicts(
    game: str, out: Path, workers: Workers, deals: range = TEST_DEALS, nodes: int = DEFAULT_NODES
) -> list[str]:
    """Solve the first test deals, and write a letter for each, a hundred to a line."""
    job = Job(functools.partial(_judge, game, nodes), deals, shard_size=20, settings=(game, nodes))
    with running(job, workers, out, progress=True) as results:
        letters = list(results)
        lines = ["".join(letters[at : at + 100]) for at in range(0, len(letters), 100)]
        stored = {"format": "dragon-verdicts", "version": 1, "game": game, "nodes": nodes, "verdicts": lines}
        write_atomically(out, json.dumps(stored, indent=1) + "\n")
    return letters
