"""From one tensor observation to another. All three hold the same facts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS
from dragon_env.engine.position import ABSENT, FOUNDATION, N_PLACES, STOCK, VIEW, WASTE
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.worlds import rebuilt
from dragon_env.observe import planes
from dragon_env.observe.kinds import observe


def _compact_of(rows: np.ndarray) -> np.ndarray:
    """The inverse of `write_planes`, with no check."""
    cards = rows[:, : planes.PILES_START].reshape(-1, planes.CARD_PLANES, N_CARDS)
    piles = rows[:, planes.PILES_START : planes.STOCK_START].reshape(-1, N_PILES, planes.PILE_PLANES)
    place = np.where(cards[:, :N_PLACES].any(1), cards[:, :N_PLACES].argmax(1), ABSENT)
    in_the_way = cards[:, planes.UNITS_PLANES : planes.EIGHTS_PLANES].argmax(1)
    in_the_way += 8 * cards[:, planes.EIGHTS_PLANES :].argmax(1)
    face_down = piles[:, :, :-1].argmax(2)
    height = face_down + (cards[:, :N_PILES] > cards[:, None, planes.FACE_DOWN_PLANE]).sum(2)
    waste_size = rows[:, planes.WASTE_START :].argmax(1)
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
    return views.view(np.uint8).reshape(len(rows), VIEW.itemsize)


def as_cards(game: str | Rules, observations: Any) -> Mapping[str, np.ndarray]:
    """The `cards` observations of a batch of `planes` or `compact` ones, which must be of real positions."""
    rules, observations = find_rules(game), np.asarray(observations)
    are_planes = observations.shape[1:] == (planes.PLANES_SIZE,)
    positions = rebuilt(rules, _compact_of(observations) if are_planes else observations, memory=False)
    if are_planes and (faulty := (observe(rules, positions, "planes") != observations).any(1)).any():
        raise ValueError(f"observation {faulty.argmax()} is not the planes of a position of {rules.name}")
    return observe(rules, positions, "cards")
