"""`dragon advise`, `dragon explain` and `dragon quality`."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dragon_env.cli import options
from dragon_env.cli.played import add_record_source, chosen_record
from dragon_env.engine.game import Game
from dragon_env.evaluation.quality import move_quality
from dragon_env.formats.deal_files import read_games
from dragon_env.formats.results import load_result
from dragon_env.judge.advice import advise, review
from dragon_env.judge.judge import Judge
from dragon_env.search.post_mortem import explain


def _advise(args: argparse.Namespace) -> None:
    """Rank the moves of a position by their win chance, from what the player can know."""
    games = read_games(args.file, args.game) if args.file else [Game(args.game or "dragon", args.deal)]
    if len(games) > 1:
        raise ValueError(f"{args.file} holds {len(games):,} positions, and advice is for one")
    (game,) = games
    advice = advise(game, judge := Judge.load(game.rules, args.judge))
    if args.json:
        print(*(json.dumps(asdict(one) | {"judge": judge.name}) + "\n" for one in advice), sep="", end="")
        return
    print(game.rules.name, game, sep="\n", end="\n\n")
    for place, one in enumerate(advice, 1):
        print(f"{place:>5}." if one.win_chance is None else f"{one.win_chance:>6.1%}", one.text, sep="  ")
    if not advice:
        print("The game is won." if game.won else "No useful move is left.")
    else:
        print(
            f"\nBy {judge.title}." if judge.calibrated else f"\nThe moves are only ranked, as {judge.remedy}"
        )


def _explain(args: argparse.Namespace) -> None:
    """Name the move that lost a game: by default, a result file's first loss."""
    if args.fair and (args.nodes is not None or args.seconds is not None):
        raise ValueError("--nodes and --seconds limit the solver, which --fair does not use")
    if args.judge and not args.fair:
        raise ValueError("--judge goes with --fair")
    record, shortcuts = chosen_record(args, default_lost=True)
    game, shortcuts = record.replayed(), shortcuts or args.shortcuts
    judge = Judge.load(game.rules, args.judge) if args.fair else None
    found: Any = (
        review(game, judge, shortcuts=shortcuts)
        if judge
        else explain(game, args.nodes, args.seconds, shortcuts=shortcuts)
    )
    if args.json:
        print(json.dumps(record.model_dump(mode="json", include={"game", "deal"}) | asdict(found)))
        return
    mistakes = found.mistakes if args.fair else []
    print(
        f"{record.title()}, by {judge.title}" if judge else record.title(),
        found.text,
        *(one.text for one in mistakes),
        sep="\n",
    )
    if move := next((one.move for one in mistakes), None) if args.fair else found.move:
        game = record.replayed(reveal=not args.fair)
        while len(game.moves) >= move:
            game.undo()
        print(f"\nBefore move {move}:\n{game}")


def _quality(args: argparse.Namespace) -> None:
    """Give the win chance that the choices in a result gave away, and the worst blunders."""
    result = load_result(args.file)
    found = move_quality(result, args.games, blunders=args.blunders, judge=args.judge, workers=args.workers)
    print(json.dumps(asdict(found)) if args.json else found)
    if found.forfeited is None and not args.json:
        print(f"\nNote that {Judge.load(result.game, args.judge).remedy}")


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "advise", _advise)
    options.add_game(parser, default=None)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--file", type=Path, help="a game record, or a position in any form that solve reads")
    source.add_argument("--deal", type=int, metavar="N", help="a deal number, before its first move")
    options.add_judge(parser)
    options.add_json(parser)

    parser = options.add_command(commands, "explain", _explain)
    add_record_source(parser)
    parser.add_argument(
        "--fair", action="store_true", help="judge by what the player could know, and name the luck"
    )
    parser.add_argument(
        "--shortcuts", action="store_true", help="answer in shortcuts (default: if the agent played them)"
    )
    options.add_judge(parser)
    options.add_budget(parser)
    options.add_json(parser)

    parser = options.add_command(commands, "quality", _quality)
    parser.add_argument("file", type=Path, help="a result file")
    parser.add_argument("--games", type=int, metavar="N", help="only the first N games (default: all)")
    parser.add_argument("--blunders", type=int, default=3, metavar="N", help="how many to show (default: 3)")
    options.add_judge(parser)
    options.add_workers(parser)
    options.add_json(parser)
