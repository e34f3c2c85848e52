"""The reference of both commands' flags, and of the trainer's settings."""

import argparse
import json
import typing
from pathlib import Path
from typing import Any

from dragon_agents import cli as trainer_cli
from dragon_agents.settings import LEARNERS, Settings, declared
from dragon_env import cli

from .pages import find, link, table, with_links, with_rest

_GAMES = "dragon", "klondike3"  # a default may depend on the game


def parsers() -> dict[str, argparse.ArgumentParser]:
    """By command: each of `dragon`'s, and "train" for `dragon-train`."""
    (commands,) = (one for one in cli._parser()._actions if isinstance(one, argparse._SubParsersAction))
    return {**commands.choices, "train": trainer_cli._parser()[0]}


def _flag(action: argparse.Action) -> str:
    value = action.metavar or ("|".join(map(str, action.choices)) if action.choices else action.dest.upper())
    value = value if isinstance(value, str) else " ".join(value)
    forms: dict[Any, str] = {0: "", "?": f"[{value}]", "+": f"{value} ...", "*": f"[{value} ...]"}
    return f"`{' '.join([*action.option_strings[-1:], forms.get(action.nargs, value)]).strip()}`"


def _help(page: Path, action: argparse.Action) -> str:
    required = "Required: " if action.required and action.option_strings else ""
    return required + with_links(page, (action.help or "") % vars(action))


def _command(page: Path, name: str, parser: argparse.ArgumentParser) -> str:
    settings = declared().keys() - {"game"} if name == "train" else set()
    rows = [
        [_flag(action), _help(page, action)]
        for action in parser._actions
        if action.dest not in {"help", *settings}
    ]
    text = f"{parser.description}\n\n{table(['argument', 'meaning'], rows)}"
    if not settings:
        return f"## `dragon {name}`\n\n{text}"
    return f"## `dragon-train`\n\n{text}\nEach [setting]({link(page, 'settings.md')}) is a flag too.\n"


def _default(name: str, learner: Any) -> str:
    runs = {game: vars(Settings(game, learner=learner)) for game in _GAMES}
    if name not in runs[_GAMES[0]]:
        return ""
    values = {game: f"`{json.dumps(run[name])}`" for game, run in runs.items()}
    if name == "game" or len(set(values.values())) == 1:
        return values[_GAMES[0]]
    return ", ".join(f"{value} in `{game}`" for game, value in values.items())


def _meaning(kind: Any) -> str:
    about = typing.get_args(kind)[-1]
    low, high = (
        next((getattr(one, end) for one in about.metadata if hasattr(one, end)), None) for end in ("ge", "le")
    )
    limits = (
        "" if low is None else f" (at least {low:,})" if high is None else f" ({low:,.10g} to {high:,.10g})"
    )
    choices = [one for part in (kind.__origin__, *typing.get_args(kind.__origin__)) for one in _choices(part)]
    if not all(choice in about.description for choice in choices):
        limits = f" ({', '.join(f'`{choice}`' for choice in choices)})"
    return about.description + limits


def _choices(kind: Any) -> tuple[str, ...]:
    return typing.get_args(kind) if typing.get_origin(kind) is typing.Literal else ()


def fresh_files() -> dict[Path, str]:
    commands, settings = find("commands.md"), find("settings.md")
    rows = [
        [f"`{name}`", _meaning(field.type), *(_default(name, learner) for learner in LEARNERS)]
        for name, field in declared().items()
    ]
    return {
        commands: with_rest(commands, "\n".join(_command(commands, *one) for one in parsers().items())),
        settings: with_rest(settings, table(["setting", "meaning", *(f"`{one}`" for one in LEARNERS)], rows)),
    }
