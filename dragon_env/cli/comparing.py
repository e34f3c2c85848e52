"""`dragon compare`."""

import argparse
import json
import os
import statistics
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dragon_env.cli import options
from dragon_env.engine.suite import SPLITS
from dragon_env.evaluation.published import baseline, baseline_names
from dragon_env.evaluation.splits import splits_in
from dragon_env.formats.baselines import Scored
from dragon_env.formats.results import WHEN_LUCK_HOLDS
from dragon_env.reporting.comparison import compare, difference_in_words
from dragon_env.reporting.protocol import terms_of
from dragon_env.reporting.run_results import read_scored
from dragon_env.reporting.suite_score import SuiteScore, suite_score
from dragon_env.runs.folder import RunFolder
from dragon_env.runs.labels import LABELS
from dragon_env.statistics import rate_in_words


def _published(name: str, game: str) -> list[Scored]:
    if name not in (names := baseline_names(game)):
        raise ValueError(f"{name} is neither a file nor a baseline of {game} ({', '.join(names) or 'none'})")
    return list(baseline(game, name))


def _sides(args: argparse.Namespace) -> list[Any]:
    """A list of results for each side, or its score on the suite."""
    if args.against is None and len(args.first) != 2:
        raise ValueError("give two results, or those of one method and then --against and the other's")
    sides = [args.first, args.against] if args.against else [args.first[:1], args.first[1:]]
    if args.split or any(
        splits_in(name) and not RunFolder(name).test.exists() for side in sides for name in side
    ):
        if args.game:
            raise ValueError(f"these are scores on the suite, not results of {args.game}")
        return [suite_score(side, args.split or "test") for side in sides]
    found = {name: read_scored(Path(name)) for side in sides for name in side if os.path.exists(name)}
    game = next((runs[0].game for runs in found.values()), args.game or "dragon")
    if args.game not in (None, game):
        raise ValueError(f"these are results of {game}, not of {args.game}")
    return [[run for name in side for run in found.get(name) or _published(name, game)] for side in sides]


def _side_in_words(name: str, wins: tuple[int, ...], games: int, alone: float) -> str:
    if len(wins) == 1:
        return f"{name}: {rate_in_words(wins[0], games)}; {alone:,.0f} won by it alone"
    rates = [count / games for count in wins]
    return (
        f"{name}: {statistics.mean(rates):.1%} of {games:,} deals, the mean of {len(wins)} seeds "
        f"({', '.join(f'{rate:.1%}' for rate in rates)}; standard deviation {statistics.stdev(rates):.1%})"
    )


def _terms_in_words(side: list[Scored]) -> str:
    terms = terms_of(side)
    moves = "an unknown budget" if terms.budget is None else f"a budget of {terms.budget:,} single moves"
    moves += f", of which it made {terms.training_moves:,}" if terms.fell_short else ""
    training = {True: [moves], False: [], None: ["unknown training, as nothing was declared"]}[terms.trained]
    return ", ".join(training + [LABELS[label] for label in terms.labels])


def _compare(args: argparse.Namespace) -> None:
    """Test whether one side wins more than another, allowing for the deals and, given several, the seeds."""
    first, second = given = _sides(args)
    found = compare(first, second, luck=options.chosen_luck(args), workers=args.workers)
    on_suite = isinstance(first, SuiteScore)
    sides = [[seed[0] for seed in side.results] for side in given] if on_suite else given
    names = [", ".join(dict.fromkeys(run.title for run in side)) for side in sides]
    if args.json:
        fields = {name: value for name, value in asdict(found).items() if value is not None}
        print(json.dumps({"first": names[0], "second": names[1]} | fields))
        return
    alone, form = (found.only_first, found.only_second), "+.3f" if on_suite else "+.1%"
    for at, side in enumerate(sides):
        if on_suite:
            print(f"{names[at]}: scores {given[at].score:.3f} on {given[at].deals:,} deals a game")
        else:
            print(_side_in_words(names[at], found.wins[at], found.games, alone[at]))
        if terms := _terms_in_words(side):
            print(f"  with {terms}")
    paired = f", on the {found.games:,} deals that both played" * on_suite
    print(f"difference: {difference_in_words(found, form)}{paired}")
    is_exact = not on_suite and len(first) == len(second) == 1
    test = "McNemar's exact test" if is_exact else "t test over seeds and deals"
    print(f"{test}: p = {found.p_value:.2g}")
    if adjusted := found.luck_adjusted:
        print(f"with the luck taken out: {difference_in_words(adjusted, form)}, p = {adjusted.p_value:.2g}")
        print(WHEN_LUCK_HOLDS)
    print(found.scope)


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "compare", _compare)
    parser.add_argument(
        "first", nargs="+", metavar="A", help="result files or evaluated runs, one a seed; or a baseline"
    )
    parser.add_argument("--against", nargs="+", metavar="B", help="the other side; two results need none")
    options.add_game(parser, default=None)
    parser.add_argument(
        "--split", choices=SPLITS, help="compare scores on the suite (default: its test games)"
    )
    options.add_luck(parser, "also test with the luck of the cards taken out")
    options.add_workers(parser)
    options.add_json(parser)
