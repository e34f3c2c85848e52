"""What the fast learner's network reads, as arrays of fixed shapes, for a network in any framework."""

from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_CARDS, N_DESTINATIONS, NO_CARD, action_of
from dragon_env.engine.position import POSITION, STOCK, WASTE
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.shortcuts import NO_SHORTCUT, find_shortcuts
from dragon_env.engine.worlds import rebuilt
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import count_bits, lowest_bit, scratch
from dragon_env.network.features import CARD_PATTERNS, LINKS, NO_ROW, SKETCH, TABLE_PATTERNS, draw_sketch
from dragon_env.network.move_features import MOVE, MOVE_PATTERNS, SETS, describe_moves


class Features(NamedTuple):
    """A batch of `n` positions, with up to `m` shortcuts each. Its fields may be arrays or tensors.

    A *pattern* is a few facts, packed into the number of a row of an embedding table.
    """

    in_play: Any
    """(n, 52), by card: whether it is off the foundations. Ignore the patterns and links of the others."""
    patterns: Any
    """(n, 52, 8): each card's rows of the table `patterns`."""
    links: Any
    """(n, 52, 11): the cards that each is related to, the first being itself. 52 is no card."""
    places: Any
    """(n, 52, 2): each card's place and index, as in `compact`, but with the stock as part of the waste."""
    table: Any
    """(n, 10): the rows of `patterns` for the position as a whole."""
    actions: Any
    """(n, m): the shortcuts on offer, filled up with -1."""
    move_patterns: Any
    """(n, m, 6): each shortcut's rows of the table `move_patterns`."""
    move_sets: Any
    """(n, m, 8): the sets of cards that each shortcut concerns, with a bit for each card."""


@kernel
def _find_offers(positions: np.ndarray, masks: np.ndarray, offers: np.ndarray) -> int:
    """Write the shortcuts that each mask allows. Returns the most that a position has."""
    most = 0
    for row in range(len(positions)):
        shortcuts, count = offers[row], 0
        find_shortcuts(positions[row], shortcuts)
        for to in range(N_DESTINATIONS):
            cards = shortcuts[to]
            while cards:
                card, cards = lowest_bit(cards), cards & cards - 1
                if not masks[row, action_of(card, to)]:
                    shortcuts[to] ^= 1 << card
            count += count_bits(shortcuts[to])
        most = max(most, count)
    return most


@helper
def _write_cards(position: Struct, sketch: Struct, out: Features, row: int) -> None:
    card_of = scratch()
    for card in range(N_CARDS + 1):
        card_of[sketch.row[card]] = card
    patterns, links, places = out.patterns[row], out.links[row], out.places[row]
    for card in range(N_CARDS):
        at, place = sketch.row[card], position.known.place[card]
        out.in_play[row, card] = at != NO_ROW
        places[card, 0], places[card, 1] = WASTE if place == STOCK else place, position.known.index[card]
        if at == NO_ROW:
            for slot in range(CARD_PATTERNS):  # all different, as a GPU is slow to add up one row's gradient
                patterns[card, slot] = card * CARD_PATTERNS + slot
            for link in range(LINKS):
                links[card, link] = NO_CARD
        else:
            for slot in range(CARD_PATTERNS):
                patterns[card, slot] = sketch.patterns[at, slot]
            for link in range(LINKS):
                links[card, link] = card_of[sketch.links[at, link]]
    for slot in range(TABLE_PATTERNS):
        out.table[row, slot] = sketch.table[slot]


@kernel
def _describe_each(
    positions: np.ndarray,
    offers: np.ndarray,
    notes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    out: Features,
) -> None:
    sketch, spare, spare_moves, moves = notes[0][0], notes[1], notes[2], notes[3]
    for row in range(len(positions)):
        draw_sketch(positions[row], False, sketch)
        _write_cards(positions[row], sketch, out, row)
        for at in range(describe_moves(positions[row], sketch, offers[row], spare, spare_moves, moves)):
            out.actions[row, at] = moves[at].action
            for slot in range(MOVE_PATTERNS):
                out.move_patterns[row, at, slot] = moves[at].patterns[slot]
            for which in range(SETS):
                out.move_sets[row, at, which] = moves[at].sets[which]


def features(game: str | Rules | None, observations: Any, masks: Any) -> Features:
    """The `Features` of `compact` observations, with those actions of their masks that are shortcuts.

    With None for the game, each observation must tell its rules. Threads may call it side by side.
    """
    positions = rebuilt(game and find_rules(game), observations)  # type: ignore[arg-type]
    masks, size = np.array(masks, np.bool_, order="C"), len(positions)
    if masks.shape != (size, N_ACTIONS):
        raise ValueError(f"masks must have shape ({size}, {N_ACTIONS}), not {masks.shape}")
    offers = np.empty((size, N_DESTINATIONS), np.int64)
    most = max(_find_offers(positions, masks, offers), 1)
    out = Features(
        in_play=np.empty((size, N_CARDS), np.bool_),
        patterns=np.empty((size, N_CARDS, CARD_PATTERNS), np.int16),
        links=np.empty((size, N_CARDS, LINKS), np.int8),
        places=np.empty((size, N_CARDS, 2), np.int8),
        table=np.empty((size, TABLE_PATTERNS), np.int16),
        actions=np.full((size, most), NO_SHORTCUT, np.int16),
        move_patterns=np.zeros((size, most, MOVE_PATTERNS), np.int16),
        move_sets=np.zeros((size, most, SETS), np.int64),
    )
    spare = np.zeros(1, POSITION), np.zeros(N_DESTINATIONS, np.int64)
    _describe_each(positions, offers, (np.zeros(1, SKETCH), *spare, np.zeros(most, MOVE)), out)
    return out
