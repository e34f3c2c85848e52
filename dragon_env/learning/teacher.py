"""The judge as a teacher: what its search makes of every shortcut, quickly enough to learn from."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from dragon_env.engine.cards import N_ACTIONS, NO_CARD, STOCK_ACTION
from dragon_env.engine.chance import shown_card
from dragon_env.engine.shortcuts import shortcut_length, take_shortcut
from dragon_env.jit import kernel
from dragon_env.jit.vectors import new_rows
from dragon_env.judge.judge import Judge
from dragon_env.learning.network import real_number
from dragon_env.network.features import SKETCH, draw_sketch
from dragon_env.network.trunk import WORK_ROWS, chance_of, log_odds
from dragon_env.search.chances import quick_chances
from dragon_env.search.stretch import _turn_back
from dragon_env.search.turns import stock_is_seen
from dragon_env.states import States, positions_in


class ShortcutValues(NamedTuple):
    values: np.ndarray
    """(n, 417): from 0 to 1 for each shortcut in its mask, and NaN for the other actions."""
    moves: int
    """The single moves that the searches made, which count in a pupil's budget."""


@kernel
def _take_each(
    before: np.ndarray,
    shortcuts: np.ndarray,
    after: np.ndarray,
    weights: np.ndarray,
    sketches: np.ndarray,
    work: np.ndarray,
    values: np.ndarray,
) -> int:
    """Take each shortcut, and value those that show cards before the cards show. Returns the moves."""
    moves = 0
    for row in range(len(before)):
        shortcut, dealing = shortcuts[row], shortcuts[row] == STOCK_ACTION
        moves += shortcut_length(before[row], shortcut)
        if not dealing:
            take_shortcut(after[row], shortcut)
        if dealing or shown_card(before[row], shortcut, 0) != NO_CARD:
            if not dealing:
                _turn_back(after[row], before[row], shortcut)
            draw_sketch(after[row], dealing, sketches[0])
            values[row] = chance_of(log_odds(sketches[0], weights, work))
    return moves


def shortcut_values(
    judge: Judge, observations: Any, masks: Any, nodes: int = 100, haste: float = 0.0
) -> ShortcutValues:
    """A judge's value of each shortcut in the masks of some `compact` observations, with the stock seen.

    One that shows cards gets the network's value of the moment before they show. Any other gets that of the
    best such moment that a search of `nodes` finds after it, less `haste` in log odds for each shortcut on
    the way there. No unseen card is read. Threads may call it side by side.
    """
    states, haste = States.sample(judge.rules, observations), real_number(haste, "haste", 10)
    if (masks := np.asarray(masks, np.bool_)).shape != (len(states), N_ACTIONS):
        raise ValueError(f"masks must have shape ({len(states)}, {N_ACTIONS}), not {masks.shape}")
    if not (seen := stock_is_seen(states)).all():
        raise ValueError(f"observation {seen.argmin()} has unseen cards in its stock: draw through it first")
    rows, shortcuts = np.divmod(np.flatnonzero(masks & states.masks(shortcuts=True)), N_ACTIONS)
    before, after, chances = states[rows], states[rows], np.full(len(rows), np.nan)
    network = judge.weights.rows, np.zeros(1, SKETCH), new_rows(WORK_ROWS)
    moves = _take_each(positions_in(before), shortcuts, positions_in(after), *network, chances)
    searched = after[quiet := np.isnan(chances)]
    found = judge.search(searched, nodes)[:, 0]
    lengths = np.where(found["chance"] > 0, found["length"], 0)
    chances[quiet] = expit(logit(quick_chances(searched, found)) - haste * lengths)
    values = np.full(masks.shape, np.nan, np.float32)
    values[rows, shortcuts] = chances
    return ShortcutValues(values, moves + int(found["moves"].sum()))
