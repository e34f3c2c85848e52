"""The layers of the compiled networks, each with its gradient.

Weights, activations and gradients are arrays of rows, and a tensor is named by the number of its first row.
Forward layers take two rows at once, as that fills the 16 vector registers of AVX2 and spills none. So after
an odd count of rows, one more is worked on. It must exist, and is never read.
"""

import numpy as np

from dragon_env.jit import Struct, helper
from dragon_env.jit.vectors import WIDTH, Row, gated, load, repeated, spread, store
from dragon_env.network.features import LINKS


@helper
def relu(row: Row) -> Row:
    return gated(row, row)


@helper
def add_to(rows: np.ndarray, at: int, row: Row) -> None:
    store(rows, at, load(rows, at) + row)


@helper
def clear(rows: np.ndarray, first: int, count: int) -> None:
    for at in range(first, first + count):
        store(rows, at, repeated(0.0))


@helper
def add_product(rows: np.ndarray, out: int, first: int, count: int, weights: np.ndarray, matrix: int) -> None:
    """To the rows from `out` on, add those from `first` on times a matrix."""
    for at in range(0, count, 2):
        one, two = load(rows, out + at), load(rows, out + at + 1)
        for column in range(WIDTH):
            weight = load(weights, matrix + column)
            one += weight * spread(rows, first + at, column)
            two += weight * spread(rows, first + at + 1, column)
        store(rows, out + at, one)
        store(rows, out + at + 1, two)


@helper
def add_matrix_gradient(
    work: np.ndarray, first: int, back: np.ndarray, out: int, count: int, gradient: np.ndarray, matrix: int
) -> None:
    """Of `add_product`'s matrix. That of its input is `add_product` again, by the transposed matrix."""
    for column in range(0, WIDTH, 2):
        one, two = load(gradient, matrix + column), load(gradient, matrix + column + 1)
        for at in range(count):
            row = load(back, out + at)
            one += row * spread(work, first + at, column)
            two += row * spread(work, first + at, column + 1)
        store(gradient, matrix + column, one)
        store(gradient, matrix + column + 1, two)


@helper
def transpose(weights: np.ndarray, transposed: np.ndarray, first: int, stop: int) -> None:
    """Each matrix between two rows of the weights."""
    for matrix in range(first, stop, WIDTH):
        for row in range(WIDTH):
            for column in range(WIDTH):
                transposed[matrix + column, row] = weights[matrix + row, column]


@helper
def hear(sketch: Struct, work: np.ndarray, out: int, cards: int, weights: np.ndarray, links: int) -> None:
    """A round of message passing: each card takes a weighted sum of the rows that its links name."""
    for card in range(0, sketch.cards, 2):
        one = two = repeated(0.0)
        for link in range(LINKS):
            weight = load(weights, links + link)
            one += weight * load(work, cards + sketch.links[card, link])
            two += weight * load(work, cards + sketch.links[card + 1, link])
        store(work, out + card, relu(one))
        store(work, out + card + 1, relu(two))


@helper
def add_hearing_gradients(
    sketch: Struct,
    work: np.ndarray,
    back: np.ndarray,
    out: int,
    cards: int,
    weights: np.ndarray,
    gradient: np.ndarray,
    links: int,
) -> None:
    """Of `hear`'s input and weights, from that of its sums before the ReLU."""
    for link in range(LINKS):
        weight, of_weight = load(weights, links + link), load(gradient, links + link)
        for card in range(sketch.cards):
            heard, of_sum = cards + sketch.links[card, link], load(back, out + card)
            of_weight += of_sum * load(work, heard)
            add_to(back, heard, of_sum * weight)
        store(gradient, links + link, of_weight)
