"""`dragon eval` and `dragon verify`."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dragon_env.cli import options
from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.evaluation import checks
from dragon_env.evaluation.agents import Source
from dragon_env.evaluation.evaluate import evaluate
from dragon_env.files import find_own
from dragon_env.formats.deal_files import read_deals
from dragon_env.formats.records import Record
from dragon_env.formats.results import WHEN_LUCK_HOLDS, Result, load_played
from dragon_env.jobs.workers import Workers
from dragon_env.reporting.run_results import results_in, stale_fault
from dragon_env.runs.folder import RunFolder
from dragon_env.statistics import rate_in_words

_FAULTS_SHOWN = 20
_LIMITS_OF_A_REPLAY = "A replay cannot show whether the agent saw hidden cards, or had other attempts."
_LIMITS_OF_LUCK = (
    "The games are not too lucky to be true. A small unfair edge, or one in few games, would pass."
)


def add_ways_to_play(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--validation", action="store_true", help="play validation deals, not test deals")
    options.add_keywords(parser, "show the agent every card: a separate track")
    parser.add_argument(
        "--effort", type=float, default=1.0, metavar="X", help="scales the search of planner, judge or best"
    )
    parser.add_argument("--wrap", metavar="MODULE:FUNCTION", help="wraps an environment as in training")
    parser.add_argument("--illegal-limit", type=int, metavar="N", help="lose a game at N illegal answers")
    parser.add_argument("--seed", type=int, default=0, help="for an agent's own randomness (default: 0)")
    options.add_terms(parser)


def chosen_agent(args: argparse.Namespace) -> Source:
    return Source.of(args.agent)._replace(effort=args.effort)


def ways_to_play(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `evaluate` that those flags and a job's stand for."""
    keywords = options.chosen_keywords(args)
    as_given = ("seed", "workers", "ray", "out", "illegal_limit", "labels", "budget", "trained")
    wrap = find_own(args.wrap) if args.wrap else None
    return {name: getattr(args, name) for name in as_given} | {"keywords": keywords, "wrap": wrap}


def _game_and_deals(args: argparse.Namespace, game: str | None) -> tuple[str, Sequence[Any]]:
    if args.file is None:
        split = VALIDATION_DEALS if args.validation else TEST_DEALS
        count = len(split) if args.deals is None else whole_number(args.deals, "--deals", 1, len(split))
        return game or "dragon", split[:count]
    deals = read_deals(args.file, game)
    return deals[0].game, deals


def _eval(args: argparse.Namespace) -> None:
    """Let an agent play each deal once, and report its wins beside the ceiling."""
    if args.file is not None and args.validation:
        raise ValueError("give either --file or --validation")
    with contextlib.redirect_stdout(sys.stderr):  # what an agent prints is no part of the result
        source, ways = chosen_agent(args), ways_to_play(args)
        game, deals = _game_and_deals(args, args.game or source.own_game(ways["wrap"]))
        result = evaluate(source, game, deals, luck=options.chosen_luck(args), **ways)
    print(result.summary().model_dump_json() if args.json else result)


def _notes(played: Result | Record) -> Iterator[str]:
    """What a reader must know before taking the wins for a score."""
    if isinstance(played, Record) or played.split == "other":
        yield "These are chosen deals, not the first test deals: their wins are no score for the game."
    elif played.split == "validation":
        yield "These are validation deals, which are for tuning."
    if isinstance(played, Result) and played.track == "reveal":
        yield "The agent saw every card: this is the reveal track."


def _verify_file(args: argparse.Namespace, path: Path, run: RunFolder | None, named: bool) -> bool:
    """Print what is found, and return whether the file has a fault."""
    luck, played = options.chosen_luck(args), load_played(path)
    if isinstance(played, Result):
        records, found = played.records, checks.audit(played, luck, Workers(args.workers), progress=True)
    elif luck or args.workers is not None:
        raise ValueError(
            "--luck and --workers are for a result file: for one game, use dragon explain --fair"
        )
    else:
        records, found = [played], checks.Audit(list(filter(None, [checks.record_fault(played)])), [], None)
    faults, adjusted, notes = found.faults, found.luck_adjusted, [*_notes(played), *found.unchecked]
    if run and isinstance(played, Result):
        faults += filter(None, [stale_fault(run, played)])
        notes += ["It does not name its weights, so it may not be of those of the run."] * (
            not played.weights_digest
        )
    if named and not args.json:
        print(f"{path}:")
    wins = sum(record.won for record in records)
    if args.json:
        report = {"verified": not faults, "games": len(records), "wins": wins, "faults": faults}
        more = {
            "file": named and str(path),
            "notes": notes,
            "luck_adjusted": adjusted and adjusted.model_dump(),
        }
        print(json.dumps(report | {name: value for name, value in more.items() if value}))
    elif faults:
        print(f"Not verified. Faults: {len(faults):,}", *faults[:_FAULTS_SHOWN], sep="\n")
    else:
        print(f"Verified: every move is legal, and the wins are {rate_in_words(wins, len(records))}.")
        if adjusted:
            print(f"With the luck taken out: {adjusted}.", WHEN_LUCK_HOLDS, sep="\n")
        print(*notes, _LIMITS_OF_LUCK if adjusted else _LIMITS_OF_A_REPLAY, sep="\n")
    return bool(faults)


def _verify(args: argparse.Namespace) -> int:
    """Replay results, records or the results of runs. This proves the moves legal, not the agent fair."""
    files: list[tuple[Path, RunFolder | None]] = []
    for path in args.paths:
        files += [(file, RunFolder(path)) for file in results_in(path)] if path.is_dir() else [(path, None)]
    faulty = sum(_verify_file(args, *file, named=len(files) > 1 or bool(file[1])) for file in files)
    if len(files) > 1 and not args.json:
        print(f"Verified {len(files) - faulty} of {len(files)} files.")
    return 1 if faulty else 0


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "eval", _eval)
    options.add_game(parser, default=None)
    parser.add_argument("--agent", required=True, help=options.AGENT_HELP)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--deals", type=int, metavar="N", help="the first N deals (default: all 10,000)")
    source.add_argument("--file", type=Path, help="the deals in a file, as dragon solve reads them")
    add_ways_to_play(parser)
    options.add_luck(parser, "also give the win rate with the luck taken out")
    options.add_json(parser)
    options.add_job(parser, "a result file, with every game's moves")

    parser = options.add_command(commands, "verify", _verify)
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a result file, a game record, or a run"
    )
    options.add_luck(parser, "also fail games that are too lucky to be true")
    options.add_workers(parser)
    options.add_json(parser)
