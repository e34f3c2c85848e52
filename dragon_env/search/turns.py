"""Turns: moves that show unseen cards. Between two of them, in a *stretch*, nothing is hidden."""

import numpy as np

from dragon_env.engine.cards import NO_CARD, STOCK_ACTION, TO_FOUNDATION, destination
from dragon_env.engine.chance import shown_card, unseen_counts
from dragon_env.engine.moves import has_move
from dragon_env.engine.position import talon_has_unseen
from dragon_env.engine.shortcuts import look_through_stock, next_action
from dragon_env.jit import Struct, helper, kernel
from dragon_env.states import States, positions_in


@helper
def comes_late(before: Struct, offered: np.ndarray, chosen: int, position: Struct, shortcut: int) -> bool:
    """Whether a shortcut turns a card that it could have turned `before` the `chosen` one was taken.

    That was no worse: the chosen one can still follow, and then with the card known.
    """
    to = destination(shortcut)
    if (
        shortcut == STOCK_ACTION
        or chosen == STOCK_ACTION  # the reserve lands on other cards once these have moved
        or not has_move(offered, shortcut)
        or shown_card(position, shortcut, 0) == NO_CARD
    ):
        return False
    if to == TO_FOUNDATION:
        return next_action(before, shortcut) == shortcut
    return before.top[to] == position.top[to] and destination(chosen) != to


def count_unseen(states: States) -> np.ndarray:
    return unseen_counts(positions_in(states))


@kernel
def _look(positions: np.ndarray) -> None:
    for row in range(len(positions)):
        look_through_stock(positions[row])


def with_stock_seen(states: States) -> States:
    """The same positions, for a player who has looked through the stock."""
    seen = States.concatenate([states])
    _look(positions_in(seen))
    return seen


@kernel
def _find_seen_stocks(positions: np.ndarray, seen: np.ndarray) -> None:
    for row in range(len(positions)):
        seen[row] = not (positions[row].rules.draw and talon_has_unseen(positions[row]))


def stock_is_seen(states: States) -> np.ndarray:
    """Whether a search of a stretch can start: a look through the stock would show nothing new."""
    _find_seen_stocks(positions_in(states), seen := np.empty(len(states), np.bool_))
    return seen
