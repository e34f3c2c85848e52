"""Naming one played game on the command line: in a file, or by an agent and a deal."""

import argparse
import contextlib
import secrets
import sys
from pathlib import Path

from dragon_env.cli import options
from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import FIRST_TRAINING_DEAL
from dragon_env.evaluation.agents import Source
from dragon_env.evaluation.evaluate import evaluate
from dragon_env.formats.records import Record
from dragon_env.formats.results import Result, load_played


def _by_shortcuts(result: Result) -> bool:
    return bool(result.by_shortcuts or result.keywords.get("shortcuts"))


def chosen_record(args: argparse.Namespace, default_lost: bool = False) -> tuple[Record, bool]:
    """The game that `add_record_source` lets a user name, and whether it is known to be of shortcuts."""
    if (args.file is None) == (args.agent is None):
        raise ValueError("give either a file, or an --agent")
    if args.file is None:
        if args.index is not None:
            raise ValueError("--index picks a game in a file: for an agent, give --deal")
        deal = FIRST_TRAINING_DEAL + secrets.randbits(32) if args.deal is None else args.deal
        with contextlib.redirect_stdout(sys.stderr):
            source = Source.of(args.agent)
            result = evaluate(source, args.game or source.own_game() or "dragon", [deal], progress=False)
        return result.records[0], _by_shortcuts(result)
    played = load_played(args.file)
    if args.game not in (None, played.game):
        raise ValueError(f"{args.file} holds {played.game}, not {args.game}")
    records = [played] if isinstance(played, Record) else played.records
    shortcuts = not isinstance(played, Record) and _by_shortcuts(played)
    if args.index is not None:
        return records[whole_number(args.index, "--index", 1, len(records)) - 1], shortcuts
    records = [record for record in records if args.deal in (None, record.deal)]
    if not records:
        raise ValueError(f"{args.file} holds no game of deal {args.deal}")
    return next((record for record in records if default_lost and not record.won), records[0]), shortcuts


def add_record_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, nargs="?", help="a game record or a result file")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--deal", type=int, metavar="N", help="the deal, in the file or for the agent (default: random)"
    )
    which.add_argument("--index", type=int, metavar="K", help="the file's K-th game, from 1")
    parser.add_argument("--agent", help=f"in place of a file: {options.AGENT_HELP}")
    options.add_game(parser, default=None)
