"""Every kind of observation, for an array of positions."""

import math
from collections.abc import Callable, Iterable
from itertools import accumulate, product
from typing import Any

import numpy as np
from gymnasium import spaces

from dragon_env.engine.arguments import check_choice
from dragon_env.engine.cards import N_ACTIONS, N_RANKS
from dragon_env.engine.game import game_at
from dragon_env.engine.position import COMPACT_SIZE, POSITION, UNSEEN, show, show_all, talon_size
from dragon_env.engine.rule_columns import RULE_HIGHS, rule_row, shows_rules
from dragon_env.engine.rules import Rules
from dragon_env.jit import Struct, helper, kernel
from dragon_env.observe.card_columns import CARD_SHAPES, cards_space
from dragon_env.observe.card_rows import write_cards
from dragon_env.observe.planes import PLANES_SIZE, compact_high, rules_as_planes, write_view
from dragon_env.observe.text import position_in_words, text_space

OBSERVATIONS = ("planes", "compact", "cards", "text")
VIEW_SIZES = {"planes": PLANES_SIZE, "compact": COMPACT_SIZE}
"""The observations that are one row of bytes, which `write_view` writes."""
_WHOLE = np.dtype((np.void, POSITION.itemsize))

Observations = Any
"""One for each position: an array, a dict of arrays, or an array of strings."""


def rule_codes(observation: str, rows: np.ndarray) -> np.ndarray:
    """What `rule_row` gave for one game or many, as this kind of observation holds it."""
    return rules_as_planes(rows) if observation == "planes" else rows


_RULE_HIGHS = {kind: rule_codes(kind, RULE_HIGHS) for kind in OBSERVATIONS}


def _box(high: np.ndarray) -> spaces.Box:
    return spaces.Box(np.zeros_like(high), high, dtype=np.uint8)


def observation_space(observation: str, ranks: int = N_RANKS, show_rules: bool = False) -> spaces.Space[Any]:
    """The space of one observation. With `show_rules`, it is the same for decks of all `ranks`."""
    if observation == "text":
        return text_space()
    if observation == "cards":
        return spaces.Dict({**cards_space(), "rules": _box(RULE_HIGHS)}) if show_rules else cards_space()
    is_planes = observation == "planes"
    high = np.ones(PLANES_SIZE, np.uint8) if is_planes else compact_high(show_rules or ranks < N_RANKS)
    return _box(np.concatenate([high, _RULE_HIGHS[observation]]) if show_rules else high)


def shapes_of(space: Any) -> Any:
    return {key: space[key].shape for key in space} if isinstance(space, spaces.Dict) else space.shape


def keywords_of(space: Any) -> dict[str, Any]:
    """The keywords that give arrays of the shapes of `space`, if any do."""
    for observation, show_rules in product(("planes", "compact", "cards"), (False, True)):
        ours = observation_space(observation, show_rules=show_rules)
        if space is not None and shapes_of(space) == shapes_of(ours):
            return {"observation": observation, "show_rules": show_rules}
    return {}


@helper
def _forget_talon(position: Struct) -> None:
    """Leave only the top of the waste known."""
    for index in range(talon_size(position)):
        if index != position.known.waste_size - 1:
            show(position, position.talon[index], UNSEEN, 0)


@kernel
def _change_views(positions: np.ndarray, reveal: bool) -> None:
    for row in range(len(positions)):
        if reveal:
            show_all(positions[row])
        else:
            _forget_talon(positions[row])


@kernel
def _write_views(positions: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(positions)):
        write_view(positions[row].known, out[row])


def copy_positions(positions: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
    """A contiguous copy of some rows. It goes by bytes, as NumPy would go field by field."""
    return np.frombuffer(positions.view(_WHOLE)[rows].copy(), POSITION)


def check_sight(reveal: bool, memory: bool) -> None:
    check_choice("reveal", reveal, (False, True))
    check_choice("memory", memory, (True, False))
    if reveal and not memory:
        raise ValueError("reveal=True shows the cards that memory=False hides: give only one of them")


def check_show_rules(observation: str, rules: Rules, show_rules: bool | None) -> None:
    check_choice("show_rules", show_rules, (None, True, False))
    if observation == "text" and rules.in_suite and not shows_rules(rules, show_rules):
        raise ValueError('observation="text" always tells the rules, so show_rules=False cannot hide them')


def as_shown(positions: np.ndarray, reveal: bool = False, memory: bool = True) -> np.ndarray:
    """Positions that know what a player under these keywords is shown. They are to be read, not played."""
    check_sight(reveal, memory)
    if reveal or not memory:
        positions = copy_positions(positions)
        _change_views(positions, bool(reveal))
    return positions


def _side_by_side(shapes: dict[str, tuple[int, ...]]) -> tuple[list[tuple[str, Any, int]], int]:
    """Each array's key, shape and start, and the size of them all."""
    *starts, size = accumulate(map(math.prod, shapes.values()), initial=0)
    return list(zip(shapes, shapes.values(), starts, strict=True)), size


_CARD_PARTS = _side_by_side(CARD_SHAPES), _side_by_side(CARD_SHAPES | {"rules": RULE_HIGHS.shape})


def empty_observations(
    observation: str,
    count: int,
    empty: Callable[[tuple[int, ...], type], np.ndarray] = np.empty,
    show_rules: bool = False,
) -> Observations:
    if observation == "cards":
        parts, size = _CARD_PARTS[show_rules]
        memory = empty((count * size,), np.uint8)  # one for all, which a step gets faster than eight
        return {
            key: np.ndarray((count, *shape), np.uint8, memory, count * start) for key, shape, start in parts
        }
    if observation == "text":
        return np.empty(count, object)
    return empty((count, VIEW_SIZES[observation] + show_rules * len(_RULE_HIGHS[observation])), np.uint8)


def write_arrays(positions: np.ndarray, out: Observations) -> None:
    """Fill the arrays that `empty_observations` gave, but for their rules."""
    if isinstance(out, dict):
        write_cards(positions, out)
    else:
        _write_views(positions if positions.flags.c_contiguous else copy_positions(positions), out)


def tell_rules(codes: np.ndarray, out: Observations) -> None:
    """Fill in their rules, from what `rule_codes` gave."""
    (out["rules"] if isinstance(out, dict) else out)[:, -codes.shape[-1] :] = codes


def write_texts(
    games: Iterable[Rules], positions: np.ndarray, masks: np.ndarray | None, out: np.ndarray
) -> None:
    """`games` has each position's rules. A text offers the moves of `masks`, or else the legal ones."""
    for row, rules in enumerate(games):
        game = game_at(rules, copy_positions(positions, [row]))
        actions = game.legal_moves() if masks is None else np.flatnonzero(masks[row]).tolist()
        out[row] = position_in_words(rules, game.table, actions)


def take(observations: Observations, rows: Any) -> Observations:
    """`observations[rows]`, for any kind. As in NumPy, a slice or one row is a view."""
    if isinstance(observations, dict):
        return {key: array[rows] for key, array in observations.items()}
    return observations[rows]


def one_of(observations: Observations, row: int) -> Any:
    """One observation, which keeps none of the others alive."""
    if isinstance(observations, dict):
        return {key: array[row].copy() for key, array in observations.items()}
    return observations[row].copy() if observations.ndim > 1 else observations[row]


def put(observations: Observations, rows: np.ndarray, values: Observations) -> None:
    """`observations[rows] = values`, for any kind."""
    if isinstance(observations, dict):
        for key, array in observations.items():
            array[rows] = values[key]
    else:
        observations[rows] = values


def as_batched(observations: Observations) -> Any:
    """Observations as Gymnasium batches them, which for texts is a tuple."""
    return observations if isinstance(observations, dict) or observations.ndim > 1 else tuple(observations)


def observe(
    rules: Rules,
    positions: np.ndarray,
    observation: str = "compact",
    *,
    reveal: bool = False,
    memory: bool = True,
    masks: np.ndarray | None = None,
    show_rules: bool | None = None,
) -> Any:
    """An array, a dict of arrays or a tuple of texts. The positions stay as they are."""
    check_choice("observation", observation, OBSERVATIONS)
    if masks is not None and observation != "text":
        raise ValueError('only observation="text" lists the moves of masks')
    if masks is not None and np.shape(masks) != (len(positions), N_ACTIONS):
        raise ValueError(f"masks must have shape ({len(positions)}, {N_ACTIONS}), not {np.shape(masks)}")
    check_show_rules(observation, rules, show_rules)
    positions, show_rules = as_shown(positions, reveal, memory), shows_rules(rules, show_rules)
    out = empty_observations(observation, len(positions), show_rules=show_rules)
    if observation == "text":
        write_texts([rules] * len(positions), positions, masks, out)
    else:
        write_arrays(positions, out)
        if show_rules:
            tell_rules(rule_codes(observation, rule_row(rules)), out)
    return as_batched(out)
