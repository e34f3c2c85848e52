"""Flags that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dragon_env.engine.rules import SHIPPED
from dragon_env.registry import open_game
from dragon_env.runs.counts import parse_count
from dragon_env.runs.labels import LABELS

AGENT_HELP = (
    "random, first, heuristic, planner, judge, ppo, best, a training run's path, module:attribute, "
    "or a Stable-Baselines3 zip (it can run code)"
)


def count(text: str) -> int:
    try:
        return parse_count(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], Any]
) -> argparse.ArgumentParser:
    """A subcommand whose help is its function's docstring."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def _game_name(text: str) -> str:
    try:
        return open_game(text).name
    except (ValueError, OSError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_game(parser: argparse.ArgumentParser, default: str | None = "dragon") -> None:
    parser.add_argument(
        "--game",
        type=_game_name,
        default=default,
        help=f"{', '.join(SHIPPED)}; one of the suite, such as suite.yukon; "
        "or your own rules, as module:name or FILE.json (default: dragon)",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def add_judge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--judge", type=Path, metavar="RUN", help="a judge of your own, in place of the shipped one"
    )


def add_luck(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--luck", action="store_true", help=purpose)
    add_judge(parser)


def chosen_luck(args: argparse.Namespace) -> bool | Path:
    """The `luck` argument that the flags of `add_luck` stand for."""
    if args.judge is not None and not args.luck:
        raise ValueError("--judge only serves --luck: give that too, or leave it out")
    return args.judge or args.luck


def _keyword(text: str) -> tuple[str, str | bool]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r:.60} is not NAME=VALUE")
    return name, {"true": True, "false": False}.get(value.lower(), value)


def add_keywords(parser: argparse.ArgumentParser, reveal: str) -> None:
    parser.add_argument("--reveal", action="store_true", help=reveal)
    parser.add_argument(
        "--keywords",
        type=_keyword,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="environment keywords in place of the agent's own, such as shortcuts=true",
    )


def chosen_keywords(args: argparse.Namespace, **flags: Any) -> dict[str, Any]:
    """What the flags of `add_keywords` say, with those other `flags` that are set and stand for a keyword."""
    keywords = dict[str, Any]()
    for name, value in args.keywords:
        if keywords.setdefault(name, value) != value:
            raise ValueError(f"--keywords gives {name} twice")
    for name, value in {"reveal": args.reveal, **flags}.items():
        if value and keywords.setdefault(name, value) != value:
            raise ValueError(f"give either --{name} or {name}={keywords[name]}")
    return keywords


def add_terms(parser: argparse.ArgumentParser) -> None:
    """For what cannot be seen of a method that was trained elsewhere."""
    parser.add_argument(
        "--labels",
        nargs="+",
        action="extend",
        default=[],
        choices=LABELS,
        metavar="LABEL",
        help=f"declare the help that the method had: {'; '.join(map(' for '.join, LABELS.items()))}",
    )
    parser.add_argument(
        "--budget", type=count, metavar="MOVES", help="declare the single moves of its training, such as 10M"
    )
    parser.add_argument(
        "--untrained",
        dest="trained",
        action="store_const",
        const=False,
        help="declare that it does not learn",
    )


def add_budget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nodes", type=int, metavar="N", help="limit each search (default: 5,000,000)")
    parser.add_argument("--seconds", type=float, metavar="S", help="limit each search by the clock")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: every core on a long run)"
    )


def add_job(parser: argparse.ArgumentParser, out: str, required: bool = False, metavar: str = "FILE") -> None:
    add_workers(parser)
    parser.add_argument("--ray", nargs="?", const="", metavar="ADDRESS", help="run on a Ray cluster")
    parser.add_argument(
        "--out",
        type=Path,
        metavar=metavar,
        required=required,
        help=f"write {out}; an interrupted run resumes",
    )
