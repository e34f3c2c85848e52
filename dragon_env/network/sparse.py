"""For a judge's network in a framework of your own: its inputs, and its sparse operation both ways."""

from typing import NamedTuple

import numpy as np

from dragon_env.jit import kernel
from dragon_env.jit.vectors import WIDTH, load, repeated, store
from dragon_env.network.features import CARD_PATTERNS, LINKS, NO_ROW, SKETCH, TABLE_PATTERNS, draw_sketch
from dragon_env.network.samples import checked_samples


class Inputs(NamedTuple):
    """A batch of samples, with a row for each card in play. A link past the last row leads to no card."""

    patterns: np.ndarray
    links: np.ndarray
    owners: np.ndarray
    """The sample that each row belongs to."""
    tables: np.ndarray
    """The patterns of each sample as a whole."""


@kernel
def _describe(samples: np.ndarray, sketches: np.ndarray, out: Inputs) -> int:
    sketch, rows = sketches[0], 0
    for owner in range(len(samples)):
        draw_sketch(samples[owner].position, samples[owner].dealing, sketch)
        for card in range(sketch.cards):
            out.owners[rows + card] = owner
            for slot in range(CARD_PATTERNS):
                out.patterns[rows + card, slot] = sketch.patterns[card, slot]
            for link in range(LINKS):
                row = sketch.links[card, link]
                out.links[rows + card, link] = len(out.owners) if row == NO_ROW else rows + row
        for slot in range(TABLE_PATTERNS):
            out.tables[owner, slot] = sketch.table[slot]
        rows += sketch.cards
    return rows


def inputs(samples: np.ndarray) -> Inputs:
    """What the network reads of the samples that `Judge.self_play` gives, for a copy in another framework.

    That is `patterns`, `links`, `owners` and `tables`.
    """
    samples = checked_samples(samples)
    most = len(samples) * NO_ROW
    out = Inputs(
        np.empty((most, CARD_PATTERNS), np.uint32),
        np.empty((most, LINKS), np.uint32),
        np.empty(most, np.int64),
        np.empty((len(samples), TABLE_PATTERNS), np.uint32),
    )
    rows = _describe(samples, np.zeros(1, SKETCH), out)
    return Inputs(out.patterns[:rows], np.minimum(out.links[:rows], rows), out.owners[:rows], out.tables)


@kernel
def _sums(rows: np.ndarray, links: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(links)):
        total = repeated(0.0)
        for link in range(len(weights)):
            total += load(rows, links[at, link]) * load(weights, link)
        store(out, at, total)


@kernel
def _spread(
    rows: np.ndarray,
    links: np.ndarray,
    weights: np.ndarray,
    of_sums: np.ndarray,
    of_rows: np.ndarray,
    of_weights: np.ndarray,
) -> None:
    for at in range(len(links)):
        gradient = load(of_sums, at)
        for link in range(len(weights)):
            row = links[at, link]
            store(of_rows, row, load(of_rows, row) + gradient * load(weights, link))
            store(of_weights, link, load(of_weights, link) + gradient * load(rows, row))


def _checked(links: np.ndarray, rows: np.ndarray, weights: np.ndarray, *others: np.ndarray) -> None:
    arrays = rows, weights, *others
    if not all(
        one.dtype == np.float32 and one.shape[1:] == (WIDTH,) and one.flags.c_contiguous for one in arrays
    ):
        raise ValueError(f"rows and weights must be contiguous float32 arrays of {WIDTH} columns")
    if links.dtype != np.uint32 or links.shape[1:] != (len(weights),) or links.max(initial=0) >= len(rows):
        raise ValueError("links must be uint32 row numbers, with a column for each row of weights")
    if any(len(one) != len(links) + 1 for one in others):
        raise ValueError("the gradient must have the shape of the sums")


def linked_sums(rows: np.ndarray, links: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The network's one sparse operation.

    It gives `(rows[links] * weights).sum(axis=1)`, and then a row of zeros for the links to no card.
    """
    _checked(links, rows, weights)
    out = np.empty((len(links) + 1, WIDTH), np.float32)
    out[-1] = 0
    _sums(rows, links, weights, out)
    return out


def linked_gradients(
    rows: np.ndarray, links: np.ndarray, weights: np.ndarray, of_sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of `rows` and `weights`, from that of `linked_sums`."""
    _checked(links, rows, weights, of_sums)
    gradients = np.zeros_like(rows), np.zeros_like(weights)
    _spread(rows, links, weights, of_sums, *gradients)
    return gradients
