"""What chance may do: whole arrangements of the unseen cards, and the cards that one move shows."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, NO_CARD, STOCK_ACTION, moved_card
from dragon_env.engine.deals import random_below, shuffle
from dragon_env.engine.moves import waste_after_draw
from dragon_env.engine.position import UNSEEN, reserve_size, unseen_set
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.engine.worlds import POSSIBLE, complete, fill_holes, list_unseen, swap_unseen, take_view
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import count_bits, scratch

NOT_SHOWN = -1
AT_RANDOM = -1


@kernel
def sample_rows(
    template: np.ndarray, observations: np.ndarray, state: np.uint64, worlds: np.ndarray
) -> tuple[int, int]:
    """Shuffle the unseen cards into the unseen places, for a row of `worlds` to each observation.

    Returns the first row with a fault, and that fault.
    """
    position, line, unseen, guesses = template[0], scratch(), scratch(), scratch()
    for row in range(len(observations)):
        fault, holes = take_view(position, observations[row], line)
        count = list_unseen(position, unseen)
        for column in range(0 if fault else worlds.shape[1]):
            for at in range(N_CARDS):
                guesses[at] = unseen[at]
            state = shuffle(guesses, count, state)
            fill_holes(position, line, holes, guesses)
            if column == 0:
                fault = complete(position, line, holes, True)
            worlds[row, column] = position
        if fault:
            return row, fault
    return 0, POSSIBLE


def unseen_counts(positions: np.ndarray) -> np.ndarray:
    return np.count_nonzero(positions["known"]["place"] == UNSEEN, axis=1)


@helper
def shown_card(position: Struct, shortcut: int, number: int) -> int:
    """The unseen card that a move or a shortcut shows as its `number`th, from 0, or `NO_CARD`."""
    view = position.known
    if shortcut == STOCK_ACTION:
        end = waste_after_draw(position, view.waste_size) if position.rules.draw else reserve_size(position)
        for at in range(view.waste_size, end):
            number -= view.place[position.talon[at]] == UNSEEN
            if number < 0:
                return position.talon[at]
    elif number == 0 and view.place[moved_card(shortcut)] < N_PILES:
        under = position.under[moved_card(shortcut)]
        if under != NO_CARD and view.place[under] == UNSEEN:
            return under
    return NO_CARD


@helper
def count_outcomes(position: Struct, shortcut: int) -> float:
    """The ordered choices of the cards that a shortcut shows. A long draw has too many for an integer."""
    unseen, outcomes = count_bits(unseen_set(position)), 1.0
    for at in range(unseen):
        if shown_card(position, shortcut, at) == NO_CARD:
            break
        outcomes *= unseen - at
    return outcomes


@helper
def arrange_outcome(position: Struct, shortcut: int, number: int, state: np.uint64) -> np.uint64:
    """Put the cards of one outcome where a shortcut will show them, and return the next random `state`.

    `number` is below `count_outcomes`, or `AT_RANDOM`.
    """
    unseen = scratch()
    count = list_unseen(position, unseen)
    for at in range(count):
        displaced = shown_card(position, shortcut, at)
        if displaced == NO_CARD:
            break
        if number == AT_RANDOM:
            state, skip = random_below(state, count - at)
        else:
            number, skip = number // (count - at), number % (count - at)
        swap_unseen(position, unseen[at + skip], displaced)
        unseen[at + skip] = unseen[at]
    return state


@kernel
def count_rows(positions: np.ndarray, shortcuts: np.ndarray, outcomes: np.ndarray) -> None:
    for row in range(len(positions)):
        shows = shortcuts[row] != NO_SHORTCUT
        outcomes[row] = count_outcomes(positions[row], shortcuts[row]) if shows else 1.0


@kernel
def arrange_rows(
    positions: np.ndarray, shortcuts: np.ndarray, numbers: np.ndarray, state: np.uint64, cards: np.ndarray
) -> None:
    """Arrange an outcome in each position, and write the cards that will show over a row of `NOT_SHOWN`."""
    for row in range(len(positions)):
        if shortcuts[row] != NO_SHORTCUT:
            state = arrange_outcome(positions[row], shortcuts[row], numbers[row], state)
            for at in range(cards.shape[1]):
                card = shown_card(positions[row], shortcuts[row], at)
                cards[row, at] = NOT_SHOWN if card == NO_CARD else card
