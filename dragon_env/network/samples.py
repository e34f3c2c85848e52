"""Checking the samples that a user hands in, as compiled code trusts each byte of a position."""

from typing import Any

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS, NO_CARD, holds
from dragon_env.engine.position import ABSENT, FOUNDATION, UNSEEN, WASTE, deck_cards
from dragon_env.engine.rules import MAX_STOCK
from dragon_env.jit import Struct, helper, kernel
from dragon_env.search.stretch import SAMPLE

_FAULT = -1


@helper
def _in_piles(position: Struct) -> int:
    """The set of the face-up cards, if the piles agree with the view. Otherwise `_FAULT`."""
    view, cards = position.known, 0
    for pile in range(N_PILES):
        card, face_up, down, height = position.top[pile], 0, view.face_down[pile], view.height[pile]
        if not (0 <= down <= height <= N_CARDS and 0 <= card <= NO_CARD):
            return _FAULT
        for index in range(height - 1, down - 1, -1):
            if not 0 <= card < N_CARDS or view.place[card] != pile or view.index[card] != index:
                return _FAULT
            face_up, card = face_up | 1 << card, position.under[card]
        if face_up != position.face_up[pile]:
            return _FAULT
        cards |= face_up
    return cards


@helper
def _is_sound(position: Struct) -> bool:
    view, rules = position.known, position.rules
    size, face_up, in_talon = view.waste_size + view.stock_size, _in_piles(position), 0
    sound = 0 < rules.ranks <= N_RANKS and 0 <= rules.draw <= MAX_STOCK and rules.fitting < 2 * (N_RANKS + 1)
    if not (
        sound and face_up != _FAULT and 0 <= view.waste_size <= size <= (MAX_STOCK if rules.draw else N_PILES)
    ):
        return False
    for index in range(size):
        card = position.talon[index]
        if not 0 <= card < N_CARDS:
            return False
        in_talon |= 1 << card
    at_home = 0
    for suit in range(N_SUITS):
        sound &= 0 <= view.home[suit] <= rules.ranks
        at_home |= (1 << (view.home[suit] & 15)) - 1 << N_RANKS * suit
    for card in range(N_CARDS):
        place = view.place[card]
        if not holds(deck_cards(position), card):
            sound &= place == ABSENT
        elif holds(at_home, card):
            sound &= place == FOUNDATION
        elif holds(in_talon, card):
            sound &= WASTE <= place <= UNSEEN
        else:
            sound &= holds(face_up, card) or place == UNSEEN
    return sound and at_home == position.at_home and in_talon & (at_home | ~deck_cards(position)) == 0


@kernel
def _count_sound(samples: np.ndarray) -> int:
    for at in range(len(samples)):
        if not _is_sound(samples[at].position):
            return at
    return len(samples)


def checked_samples(samples: Any) -> np.ndarray:
    """Samples of `Judge.self_play`, as an array that a kernel can take."""
    if getattr(samples, "dtype", None) != SAMPLE or samples.ndim != 1:
        raise ValueError("samples must come from Judge.self_play")
    samples = np.require(samples, requirements=["C", "W"])
    if (at := _count_sound(samples)) < len(samples):
        raise ValueError(f"sample {at} is damaged: it holds no position, as those from Judge.self_play do")
    return samples
