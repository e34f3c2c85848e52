"""The checks on actions before a kernel sees them, and why an action is not in the mask."""

import traceback
import warnings
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS, STOCK_ACTION
from dragon_env.engine.game import Game, offered_actions
from dragon_env.engine.words import refusal, why_illegal
from dragon_env.envs.keywords import Keywords

_WARNED, _REFUSALS_BETWEEN_LOOKS = -1, 50


def check_actions(actions: Any, slots: np.ndarray) -> np.ndarray:
    """A copy, which nothing can change after the check, with an action from 0 to 416 for each slot."""
    actions = np.asarray(actions)
    if actions.shape != slots.shape:
        raise ValueError(f"actions must have shape {slots.shape}, not {actions.shape}")
    if actions.dtype.kind not in "iu":
        raise ValueError(f"actions must be integers, not {actions.dtype}")
    checked = actions.astype(np.int64)
    unsigned = checked.view(np.uint64)  # so that a negative action is huge
    if unsigned[unsigned.argmax()] >= N_ACTIONS:
        checked = np.where(slots["ended"], 0, checked)  # the action after an ending is ignored
        for row in np.flatnonzero(checked.view(np.uint64) >= N_ACTIONS)[:1]:
            whole_number(actions[row], f"the action of environment {row}", 0, N_ACTIONS - 1)
    return checked


def count_refusal(count: int) -> int:
    """An environment's next count of steps with a refused action. It warns once of an unmasked evaluation."""
    if count == _WARNED:
        return count
    callers = () if count % _REFUSALS_BETWEEN_LOOKS else traceback.walk_stack(None)
    if all(frame.f_globals.get("__name__") != "stable_baselines3.common.evaluation" for frame, _ in callers):
        return count + 1
    warnings.warn(
        "Stable-Baselines3's evaluate_policy and EvalCallback pass no action masks, so this model's moves "
        "are refused and its score means nothing. Use dragon_env.evaluate, dragon_env.sb3.WinRateCallback, "
        "or sb3_contrib's MaskableEvalCallback",
        stacklevel=1,  # one place, so that Python shows it once for all environments
    )
    return _WARNED


def reason_masked(game: Game, keywords: Keywords, action: int) -> str:
    """Why an action is outside the mask of a game under way, which knows only what the player is shown."""
    table, draws_blind = game.table, action == STOCK_ACTION and not keywords.memory
    if keywords.shortcuts:
        return "it is not one of the shortcuts on offer"
    if action in game.legal_moves():
        if keywords.mask == "useful" and not draws_blind and action not in game.useful_moves():
            return 'no win needs it, so mask="useful" drops it'
        if keywords.autoplay and action not in offered_actions(game, autoplay=True):
            return "with autoplay=True, a safe card cannot be taken back"
        return 'it goes back to an earlier position, so repeats="mask" drops it'
    if not keywords.memory and action // N_DESTINATIONS in set(game.rules.deck) - table.seen:
        return "that card does not lie open"
    return why_illegal(game.rules, table, action)


def why_masked(game: Game, keywords: Keywords, action: int, is_over: bool) -> str:
    """The whole message for such an action."""
    reason = "the game is over" if is_over else reason_masked(game, keywords, action)
    return refusal(game.rules, game.table, action, reason)
