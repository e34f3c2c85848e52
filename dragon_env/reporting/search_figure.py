"""A report's figure of search: wins against the moves simulated in a game, with a panel for each game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dragon_env.reporting.methods import Method
from dragon_env.reporting.panels import add_legend, new_panels, tidy
from dragon_env.reporting.tables import Row

Scored = Sequence[tuple[Method, Row]]


def _family(method: Method) -> str:
    """What the efforts of one player have in common."""
    result = method.results[0]
    return (
        result.player if result.title != result.agent or result.player == method.name else None
    ) or method.name


def _point(method: Method, row: Row) -> tuple[float, ...]:
    """The moves, and the win rate with its interval: without luck, where one run has that."""
    found = method.results[0].luck_adjusted if len(method.results) == 1 else None
    return row.simulated_moves or 0, *(
        (found.win_rate, *found.ci95) if found else (row.win_rate, row.low, row.high)
    )


def _draw_game(axes: Any, scored: Scored, colours: dict[str, str]) -> None:
    lines, families = [], list(dict.fromkeys(_family(method) for method, _ in scored))
    for family in families:
        points = sorted(_point(method, row) for method, row in scored if _family(method) == family)
        moves, rates, lows, highs = np.array(points).T
        if moves.all():
            lines.append(
                axes.errorbar(moves, rates, [rates - lows, highs - rates], marker="o", color=colours[family])
            )
        else:
            lines.append(axes.axhline(rates[0], color=colours[family], linewidth=1.2, linestyle=":"))
    add_legend(axes, lines, [" ".join(family.split()) for family in families])
    axes.set_title(
        f"{scored[0][0].game}: 95% intervals; dotted lines do not search", loc="left", parse_math=False
    )
    adjusted = any(method.results[0].luck_adjusted for method, _ in scored)
    axes.set(
        xscale="log",
        xlabel="single moves simulated in a game",
        ylabel="deals won" + ", luck taken out where measured" * adjusted,
    )
    tidy(axes)


def search(scored: Scored) -> Figure:
    """A line through the efforts of each player. Methods whose search was not counted are left out."""
    scored = [(method, row) for method, row in scored if row.simulated_moves is not None]
    games = list(dict.fromkeys(row.game for _, row in scored if row.simulated_moves))
    if not games:
        raise ValueError("there is no search to draw: give a result that has simulated_moves")
    figure, panels, colours = new_panels(len(games), (_family(method) for method, _ in scored))
    for axes, game in zip(panels, games, strict=True):
        _draw_game(axes, [pair for pair in scored if pair[1].game == game], colours)
    return figure
