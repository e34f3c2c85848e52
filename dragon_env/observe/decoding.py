"""From one tensor observation to another. All three hold the same facts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS
from dragon_env.engine.position import ABSENT, COMPACT_SIZE, FOUNDATION, N_PLACES, STOCK, VIEW, WASTE
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.worlds import observation_bytes, rebuilt
from dragon_env.observe import planes
from dragon_env.observe.kinds import (
    empty_observations,
    observation_space,
    rule_codes,
    tell_rules,
    write_arrays,
)

_PLANES_SHAPES = [observation_space("planes", show_rules=shown).shape for shown in (False, True)]


def _compact_of(rows: np.ndarray) -> np.ndarray:
    """The inverse of `write_planes`, with no check."""
    cards = rows[:, : planes.PILES_START].reshape(-1, planes.CARD_PLANES, N_CARDS)
    piles = rows[:, planes.PILES_START : planes.STOCK_START].reshape(-1, N_PILES, planes.PILE_PLANES)
    place = np.where(cards[:, :N_PLACES].any(1), cards[:, :N_PLACES].argmax(1), ABSENT)
    in_the_way = cards[:, planes.UNITS_PLANES : planes.EIGHTS_PLANES].argmax(1)
    in_the_way += 8 * cards[:, planes.EIGHTS_PLANES :].argmax(1)
    face_down = piles[:, :, :-1].argmax(2)
    height = face_down + (cards[:, :N_PILES] > cards[:, None, planes.FACE_DOWN_PLANE]).sum(2)
    waste_size = rows[:, planes.WASTE_START : planes.PLANES_SIZE].argmax(1)
    views = np.empty(len(rows), VIEW)
    views["place"], views["height"], views["face_down"] = place, height, face_down
    views["index"] = np.select(
        [place < N_PILES, place == FOUNDATION, place == WASTE, place == STOCK],
        [
            np.take_along_axis(height, place % N_PILES, 1) - 1 - in_the_way,
            np.arange(N_CARDS) % N_RANKS,
            waste_size[:, None] - 1 - in_the_way,
            waste_size[:, None] + in_the_way,
        ],
    )
    views["home"] = (place == FOUNDATION).reshape(-1, N_SUITS, N_RANKS).sum(2)
    views["stock_size"] = rows[:, planes.STOCK_START : planes.WASTE_START].argmax(1)
    views["waste_size"] = waste_size
    compact, codes = views.view(np.uint8).reshape(len(rows), COMPACT_SIZE), rows[:, planes.PLANES_SIZE :]
    return np.hstack([compact, planes.rules_in_planes(codes)]) if codes.shape[1] else compact


def _observed(observation: str, positions: np.ndarray, told: np.ndarray) -> Any:
    """`told` has a row of rules for each position, or no columns."""
    out = empty_observations(observation, len(positions), show_rules=told.shape[1] > 0)
    write_arrays(positions, out)
    if told.shape[1]:
        tell_rules(rule_codes(observation, told), out)
    return out


def as_cards(game: str | Rules | None, observations: Any) -> Mapping[str, np.ndarray]:
    """The `cards` observations of a batch of `planes` or `compact` ones, which must be of real positions.

    If they tell their rules, so does the result, and `game` may be None for a batch of many games.
    """
    rules, observations = None if game is None else find_rules(game), np.asarray(observations)
    are_planes = observations.shape[1:] in _PLANES_SHAPES
    compact = observation_bytes(_compact_of(observations) if are_planes else observations)
    positions, told = rebuilt(rules, compact, memory=False), compact[:, COMPACT_SIZE:]
    if are_planes and (faulty := (_observed("planes", positions, told) != observations).any(1)).any():
        name = "its game" if rules is None else rules.name
        raise ValueError(f"observation {faulty.argmax()} is not the planes of a position of {name}")
    return _observed("cards", positions, told)
