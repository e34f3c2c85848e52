"""`dragon report` and `dragon baseline`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from dragon_env.cli import options
from dragon_env.files import check_new
from dragon_env.formats.baselines import load_scored
from dragon_env.reporting.protocol import departures, in_a_sentence
from dragon_env.reporting.publishing import store_baseline
from dragon_env.reporting.report import report


def _by_name(flag: str, lists: list[list[str]] | None) -> dict[str, list[Path]]:
    named: dict[str, list[Path]] = {}
    for name, *paths in lists or []:
        if not paths:
            raise ValueError(f"{flag} takes a name and then a path for each seed, but {name} has none")
        named.setdefault(name, []).extend(map(Path, paths))
    return named


def _report(args: argparse.Namespace) -> None:
    """Turn runs and results into the table and curves of a paper, beside the baselines."""
    if bool(args.paths) == bool(args.row):
        raise ValueError("give either runs and results, or a --row for each method")
    methods, curves = _by_name("--row", args.row) or args.paths, _by_name("--curve", args.curve)
    made = report(methods, baselines=args.baselines, out=args.out, curves=curves)
    print(getattr(made, args.format)(), end="")
    for note in made.notes:
        print(note, file=sys.stderr)


def _baseline(args: argparse.Namespace) -> None:
    """Verify results, one a seed, and store them without their moves: small enough to publish."""
    check_new(args.out)
    path = store_baseline(
        args.name, args.results, args.runs, args.out, args.labels, args.budget, args.trained, args.open_class
    )
    print(f"Wrote {path}")
    if reasons := departures(load_scored(path)):
        print(in_a_sentence(reasons))


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "report", _report)
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="runs and results; seeds of one name share a row"
    )
    parser.add_argument(
        "--row", nargs="+", action="append", metavar=("NAME", "PATH"), help="a method's name, and its seeds"
    )
    parser.add_argument(
        "--curve",
        nargs="+",
        action="append",
        metavar=("NAME", "CSV"),
        help="a row's name, and for each seed a file with the columns moves and win_rate",
    )
    parser.add_argument("--baselines", nargs="*", metavar="NAME", help="those to show (default: all)")
    parser.add_argument(
        "--format", choices=("markdown", "csv", "latex"), default="markdown", help="of the printed table"
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write all three tables, and the curves")

    parser = options.add_command(commands, "baseline", _baseline)
    parser.add_argument("name", help="the name of the row, such as ppo-1m")
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULT", help="on the first test deals")
    parser.add_argument(
        "--runs", nargs="+", type=Path, default=(), metavar="RUN", help="the training run behind each result"
    )
    options.add_terms(parser)
    parser.add_argument("--open-class", action="store_true", help="enter the class of any budget and one run")
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="the file to write")
