"""`dragon suite`."""

import argparse
import contextlib
import json
import sys
from typing import Any

from dragon_env.cli import options
from dragon_env.cli.evaluating import add_ways_to_play, chosen_agent, ways_to_play
from dragon_env.engine.suite import SPLITS
from dragon_env.reporting.suite_score import DEALS, evaluate_suite


def _suite(args: argparse.Namespace) -> None:
    """Let an agent play every game of a split of the suite, and give its one score."""
    with contextlib.redirect_stdout(sys.stderr):  # what an agent prints is no part of the score
        found = evaluate_suite(
            chosen_agent(args),
            args.split,
            args.deals,
            validation=args.validation,
            luck=options.chosen_luck(args),
            **ways_to_play(args),
        )
    fields = {name: value for name, value in vars(found).items() if name != "results"}
    fields["luck_adjusted"] = found.luck_adjusted and vars(found.luck_adjusted)
    games = {name: game._asdict() for name, game in found.games.items()}
    print(json.dumps(fields | {"games": games}) if args.json else found)


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "suite", _suite)
    parser.add_argument(
        "--agent", required=True, help="as for dragon eval, but it must play any game, as heuristic does"
    )
    parser.add_argument("--split", choices=SPLITS, default="test", help="the games (default: test)")
    parser.add_argument(
        "--deals", type=int, default=DEALS, metavar="N", help=f"the first N of each game (default: {DEALS:,})"
    )
    add_ways_to_play(parser)
    options.add_luck(parser, "also give the score with the luck taken out")
    options.add_json(parser)
    options.add_job(parser, "a result file for each game into FOLDER/SPLIT", metavar="FOLDER")
