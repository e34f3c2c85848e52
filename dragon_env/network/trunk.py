"""The trunk and the value, which are all of a judge, forward and backward."""

import math
from pathlib import Path

import numpy as np

from dragon_env.jit import Struct, helper
from dragon_env.jit.vectors import WIDTH, Row, gated, load, repeated, store
from dragon_env.network.features import CARD_PATTERNS, DEFINITION, LINKS, N_PATTERNS, NO_ROW, TABLE_PATTERNS
from dragon_env.network.layers import (
    add_hearing_gradients,
    add_matrix_gradient,
    add_product,
    add_to,
    clear,
    hear,
    relu,
    transpose,
)
from dragon_env.network.weights import Shapes, first_rows, layout_of

SHAPES: Shapes = {
    "patterns": (N_PATTERNS, WIDTH),
    "links": (2, LINKS, WIDTH),
    "mixer": (WIDTH, WIDTH),
    "head": (2, WIDTH, WIDTH),
    "out": (1, WIDTH),
}
LAYOUT = layout_of(DEFINITION, SHAPES)
"""A hash of the features and the shapes, which a judge's weights file carries."""
_, _LINK_WEIGHTS, _MIXER, _HEAD, _OUT, _ = first_rows(SHAPES)

# The work space. A tensor of cards has a row of zeros for the links to no card, and each has a row to spare.
_EMBEDDED, _HEARD, MIXED, HEARD_AGAIN, _POOLED = range(0, 5 * (NO_ROW + 2), NO_ROW + 2)
_TABLE, SUMMARY, _HIDDEN, WORK_ROWS = range(_POOLED + 2, _POOLED + 10, 2)
_POOLING = 1 / 16


def check_layout(path: Path, layout: str | None, expected: str = LAYOUT) -> None:
    """Refuse weights that were trained on other features, which would give wrong values without a sign.

    `layout` is that of the file at `path`, and must be the `expected` one.
    """
    if layout != expected:
        raise ValueError(
            f"{path} is for the feature layout {layout!s:.20}, but this release has {expected}: "
            "use the release that wrote it, or train it again"
        )


@helper
def chance_of(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@helper
def log_odds(sketch: Struct, weights: np.ndarray, work: np.ndarray) -> float:
    """Of a win, from a position's sketch. Every activation stays in `work`."""
    for card in range(sketch.cards):
        row = repeated(0.0)
        for slot in range(CARD_PATTERNS):
            row += load(weights, sketch.patterns[card, slot])
        store(work, _EMBEDDED + card, row)
        store(work, MIXED + card, row)
    hear(sketch, work, _HEARD, _EMBEDDED, weights, _LINK_WEIGHTS)
    add_product(work, MIXED, _HEARD, sketch.cards, weights, _MIXER)
    hear(sketch, work, HEARD_AGAIN, MIXED, weights, _LINK_WEIGHTS + LINKS)
    row = repeated(0.0)
    for card in range(sketch.cards):
        row += load(work, HEARD_AGAIN + card)
    store(work, _POOLED, row * repeated(_POOLING))
    store(work, _TABLE, repeated(0.0))
    add_product(work, _TABLE, _POOLED, 1, weights, _HEAD)
    row = load(work, _TABLE)
    for slot in range(TABLE_PATTERNS):
        row += load(weights, sketch.table[slot])
    store(work, SUMMARY, relu(row))
    store(work, _HIDDEN, repeated(0.0))
    add_product(work, _HIDDEN, SUMMARY, 1, weights, _HEAD + WIDTH)
    row += relu(load(work, _HIDDEN))
    store(work, _TABLE, row)
    store(work, _HIDDEN + 1, row * load(weights, _OUT))
    total = 0.0
    for at in range(WIDTH):
        total += work[_HIDDEN + 1, at]
    return total


@helper
def card_numbers(sketch: Struct, work: np.ndarray, card: int) -> Row:
    """What the trunk tells of a card in play, after `log_odds`."""
    row = sketch.row[card]
    return load(work, MIXED + row) + load(work, HEARD_AGAIN + row)


@helper
def transpose_trunk(weights: np.ndarray, transposed: np.ndarray) -> None:
    transpose(weights, transposed, _MIXER, _OUT)


@helper
def begin_backward(sketch: Struct, back: np.ndarray) -> None:
    """A head may then add to `back` the gradients of `SUMMARY`, and at `MIXED` of `MIXED` + `HEARD_AGAIN`."""
    clear(back, MIXED, sketch.cards)
    clear(back, SUMMARY, 1)


@helper
def backward(
    sketch: Struct,
    of_log_odds: float,
    weights: np.ndarray,
    transposed: np.ndarray,
    work: np.ndarray,
    back: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add the weights' gradient, after `log_odds`. `back` has a row for each of `work`, for its gradient."""
    add_to(gradient, _OUT, repeated(of_log_odds) * load(work, _TABLE))
    row = repeated(of_log_odds) * load(weights, _OUT)
    store(back, _HIDDEN, gated(row, load(work, _HIDDEN)))
    add_matrix_gradient(work, SUMMARY, back, _HIDDEN, 1, gradient, _HEAD + WIDTH)
    add_product(back, SUMMARY, _HIDDEN, 1, transposed, _HEAD + WIDTH)
    row += gated(load(back, SUMMARY), load(work, SUMMARY))
    for slot in range(TABLE_PATTERNS):
        add_to(gradient, sketch.table[slot], row)
    store(back, _TABLE, row)
    add_matrix_gradient(work, _POOLED, back, _TABLE, 1, gradient, _HEAD)
    clear(back, _POOLED, 1)
    add_product(back, _POOLED, _TABLE, 1, transposed, _HEAD)
    row = load(back, _POOLED) * repeated(_POOLING)
    for card in range(sketch.cards):
        store(back, HEARD_AGAIN + card, gated(row + load(back, MIXED + card), load(work, HEARD_AGAIN + card)))
    add_hearing_gradients(sketch, work, back, HEARD_AGAIN, MIXED, weights, gradient, _LINK_WEIGHTS + LINKS)
    add_matrix_gradient(work, _HEARD, back, MIXED, sketch.cards, gradient, _MIXER)
    clear(back, _HEARD, sketch.cards)
    add_product(back, _HEARD, MIXED, sketch.cards, transposed, _MIXER)
    for card in range(sketch.cards):
        store(back, _HEARD + card, gated(load(back, _HEARD + card), load(work, _HEARD + card)))
        store(back, _EMBEDDED + card, load(back, MIXED + card))
    add_hearing_gradients(sketch, work, back, _HEARD, _EMBEDDED, weights, gradient, _LINK_WEIGHTS)
    for card in range(sketch.cards):
        row = load(back, _EMBEDDED + card)
        for slot in range(CARD_PATTERNS):
            add_to(gradient, sketch.patterns[card, slot], row)
