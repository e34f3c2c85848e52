"""The policy's head on the judge's trunk, forward and backward. Only the shortcuts on offer are scored."""

import math
from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS
from dragon_env.engine.position import POSITION
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import lowest_bit
from dragon_env.jit.vectors import WIDTH, gated, load, new_rows, repeated, store, total
from dragon_env.network.layers import add_matrix_gradient, add_product, add_to, clear, relu, transpose
from dragon_env.network.move_features import DEFINITION, MOVE_PATTERNS, N_MOVE_PATTERNS, SETS
from dragon_env.network.trunk import LAYOUT, MIXED, SHAPES, SUMMARY, WORK_ROWS, card_numbers
from dragon_env.network.weights import Shapes, first_rows, layout_of

POLICY_SHAPES: Shapes = {
    **SHAPES,
    "move_patterns": (N_MOVE_PATTERNS, WIDTH),
    "move_sets": (SETS, WIDTH, WIDTH),
    "move_table": (WIDTH, WIDTH),
    "move_hidden": (WIDTH, WIDTH),
    "move_out": (1, WIDTH),
}
POLICY_LAYOUT = layout_of(LAYOUT, DEFINITION, POLICY_SHAPES)
_PATTERNS, _SETS, _TABLE, _HIDDEN, _OUT, _ = first_rows(POLICY_SHAPES)[len(SHAPES) :]

# The work space, after the trunk's. A tensor has a row for each move, and some to spare.
_MOST = N_ACTIONS + 2
_CONTEXT = WORK_ROWS
_FIRST, _SECOND, _SUMS = range(_CONTEXT + 2, _CONTEXT + 2 + 3 * _MOST, _MOST)


class Room(NamedTuple):
    """What one thread works in."""

    work: np.ndarray
    back: np.ndarray
    transposed: np.ndarray
    log_chances: np.ndarray
    """Of each move."""
    of_logits: np.ndarray
    spare: np.ndarray
    spare_moves: np.ndarray


def new_room() -> Room:
    rows = _SUMS + SETS * _MOST
    return Room(
        work=new_rows(rows),
        back=new_rows(rows),
        transposed=new_rows(first_rows(POLICY_SHAPES)[-1]),
        log_chances=np.zeros(N_ACTIONS),
        of_logits=np.zeros(N_ACTIONS),
        spare=np.zeros(1, POSITION),
        spare_moves=np.zeros(N_DESTINATIONS, np.int64),
    )


@helper
def _in_use(moves: np.ndarray, which: int) -> bool:
    cards = 0
    for move in range(len(moves)):
        cards |= moves[move].sets[which]
    return cards != 0


@helper
def score_moves(sketch: Struct, moves: np.ndarray, weights: np.ndarray, room: Room) -> None:
    """Write the log of each move's probability to the room, after the trunk's `log_odds`."""
    work, count = room.work, len(moves)
    clear(work, _CONTEXT, 1)
    add_product(work, _CONTEXT, SUMMARY, 1, weights, _TABLE)
    for move in range(count):
        row = load(work, _CONTEXT)
        for slot in range(MOVE_PATTERNS):
            row += load(weights, _PATTERNS + moves[move].patterns[slot])
        store(work, _FIRST + move, row)
    for which in range(SETS):
        if _in_use(moves, which):
            for move in range(count):
                row, cards = repeated(0.0), moves[move].sets[which]
                while cards:
                    row += card_numbers(sketch, work, lowest_bit(cards))
                    cards &= cards - 1
                store(work, _SUMS + which * _MOST + move, row)
            add_product(work, _FIRST, _SUMS + which * _MOST, count, weights, _SETS + which * WIDTH)
    for move in range(count):
        store(work, _FIRST + move, relu(load(work, _FIRST + move)))
    clear(work, _SECOND, count)
    add_product(work, _SECOND, _FIRST, count, weights, _HIDDEN)
    logits, highest, mass = room.log_chances, -math.inf, 0.0
    for move in range(count):
        row = load(work, _FIRST + move) + relu(load(work, _SECOND + move))
        logits[move] = total(row * load(weights, _OUT))
        highest = max(highest, logits[move])
    for move in range(count):
        mass += math.exp(logits[move] - highest)
    highest += math.log(mass)
    for move in range(count):
        logits[move] -= highest


@helper
def transpose_head(weights: np.ndarray, transposed: np.ndarray) -> None:
    transpose(weights, transposed, _SETS, _OUT)


@helper
def moves_backward(
    sketch: Struct, moves: np.ndarray, weights: np.ndarray, room: Room, gradient: np.ndarray
) -> None:
    """From `room.of_logits`, add the gradients of the head's weights and of what it read of the trunk."""
    work, back, count = room.work, room.back, len(moves)
    for move in range(count):
        of_logit, second = repeated(room.of_logits[move]), load(work, _SECOND + move)
        add_to(gradient, _OUT, of_logit * (load(work, _FIRST + move) + relu(second)))
        row = of_logit * load(weights, _OUT)
        store(back, _FIRST + move, row)
        store(back, _SECOND + move, gated(row, second))
    add_matrix_gradient(work, _FIRST, back, _SECOND, count, gradient, _HIDDEN)
    add_product(back, _FIRST, _SECOND, count, room.transposed, _HIDDEN)
    clear(back, _CONTEXT, 1)
    for move in range(count):
        row = gated(load(back, _FIRST + move), load(work, _FIRST + move))
        store(back, _FIRST + move, row)
        add_to(back, _CONTEXT, row)
        for slot in range(MOVE_PATTERNS):
            add_to(gradient, _PATTERNS + moves[move].patterns[slot], row)
    add_matrix_gradient(work, SUMMARY, back, _CONTEXT, 1, gradient, _TABLE)
    add_product(back, SUMMARY, _CONTEXT, 1, room.transposed, _TABLE)
    for which in range(SETS):
        if _in_use(moves, which):
            matrix = _SETS + which * WIDTH
            add_matrix_gradient(work, _SUMS + which * _MOST, back, _FIRST, count, gradient, matrix)
            clear(back, _SUMS, count)
            add_product(back, _SUMS, _FIRST, count, room.transposed, matrix)
            for move in range(count):
                row, cards = load(back, _SUMS + move), moves[move].sets[which]
                while cards:
                    add_to(back, MIXED + sketch.row[lowest_bit(cards)], row)
                    cards &= cards - 1
