"""The judge's network, as compiled code. `dragon_agents` has its twin in torch, for the gradients."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from dragon_env.engine.cards import N_CARDS
from dragon_env.jit import Struct, helper
from dragon_env.jit.vectors import WIDTH, Row, load, new_rows, relu, repeated, spread, store
from dragon_env.judge.features import CARD_PATTERNS, DEFINITION, LINKS, N_PATTERNS, NO_ROW, TABLE_PATTERNS

SHAPES = {
    "patterns": (N_PATTERNS, WIDTH),
    "links": (2, LINKS, WIDTH),
    "mixer": (WIDTH, WIDTH),
    "head": (2, WIDTH, WIDTH),
    "out": (1, WIDTH),
}
"""The weights, which compiled code reads as one array of rows, in this order."""
LAYOUT = hashlib.blake2b(repr((DEFINITION, SHAPES)).encode(), digest_size=8).hexdigest()
"""A hash of the features and the shapes, which a judge's weights file carries."""

_LINK_WEIGHTS = N_PATTERNS
_MIXER = _LINK_WEIGHTS + 2 * LINKS
_HEAD = _MIXER + WIDTH
_OUT = _HEAD + 2 * WIDTH

_HEARD = NO_ROW + 1  # the work space holds the cards' rows, a row of zeros, and what each card has heard
_AT_ONCE = 4  # cards, so that each weight is loaded once for all of them


def check_layout(path: Path, layout: str | None, expected: str = LAYOUT) -> None:
    """Refuse weights that were trained on other features, which would give wrong values without a sign."""
    if layout != expected:
        raise ValueError(
            f"{path} is for the feature layout {layout!s:.20}, but this release has {expected}: "
            "use the release that wrote it, or train it again"
        )


def pack(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    rows = new_rows(_OUT + 1)
    np.concatenate([weights[name].reshape(-1, WIDTH) for name in SHAPES], out=rows)
    return rows


def new_work_space() -> np.ndarray:
    return new_rows(_HEARD + N_CARDS)


@helper
def _hear(sketch: Struct, work: np.ndarray, weights: np.ndarray, first_weight: int) -> None:
    for card in range(0, sketch.cards, _AT_ONCE):
        first = second = third = fourth = repeated(0.0)
        for link in range(LINKS):
            weight = load(weights, first_weight + link)
            first += weight * load(work, sketch.links[card, link])
            second += weight * load(work, sketch.links[card + 1, link])
            third += weight * load(work, sketch.links[card + 2, link])
            fourth += weight * load(work, sketch.links[card + 3, link])
        store(work, _HEARD + card, relu(first))
        store(work, _HEARD + card + 1, relu(second))
        store(work, _HEARD + card + 2, relu(third))
        store(work, _HEARD + card + 3, relu(fourth))


@helper
def _mix_in(sketch: Struct, work: np.ndarray, weights: np.ndarray) -> None:
    for card in range(0, sketch.cards, _AT_ONCE):
        first, second = load(work, card), load(work, card + 1)
        third, fourth = load(work, card + 2), load(work, card + 3)
        for at in range(WIDTH):
            weight = load(weights, _MIXER + at)
            first += weight * spread(work, _HEARD + card, at)
            second += weight * spread(work, _HEARD + card + 1, at)
            third += weight * spread(work, _HEARD + card + 2, at)
            fourth += weight * spread(work, _HEARD + card + 3, at)
        store(work, card, first)
        store(work, card + 1, second)
        store(work, card + 2, third)
        store(work, card + 3, fourth)


@helper
def _times_matrix(row: Row, work: np.ndarray, weights: np.ndarray, matrix: int) -> Row:
    store(work, _HEARD, row)
    product = repeated(0.0)
    for at in range(WIDTH):
        product += load(weights, matrix + at) * spread(work, _HEARD, at)
    return product


@helper
def log_odds(sketch: Struct, weights: np.ndarray, work: np.ndarray) -> float:
    """Of a win, from a position's sketch. Rows past its last card are worked on too, and never read."""
    for card in range(sketch.cards):
        row = repeated(0.0)
        for slot in range(CARD_PATTERNS):
            row += load(weights, sketch.patterns[card, slot])
        store(work, card, row)
    for card in range(sketch.cards, NO_ROW):
        store(work, card, repeated(0.0))
    _hear(sketch, work, weights, _LINK_WEIGHTS)
    _mix_in(sketch, work, weights)
    _hear(sketch, work, weights, _LINK_WEIGHTS + LINKS)
    row = repeated(0.0)
    for card in range(sketch.cards):
        row += load(work, _HEARD + card)
    row = _times_matrix(row * repeated(1 / 16), work, weights, _HEAD)
    for slot in range(TABLE_PATTERNS):
        row += load(weights, sketch.table[slot])
    row += relu(_times_matrix(relu(row), work, weights, _HEAD + WIDTH))
    store(work, _HEARD, row * load(weights, _OUT))
    total = 0.0
    for at in range(WIDTH):
        total += work[_HEARD, at]
    return total
