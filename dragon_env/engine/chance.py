"""What chance may do: whole arrangements of the unseen cards, and the cards that one move shows."""

import numpy as np

from dragon_env.engine.cards import N_CARDS
from dragon_env.engine.deals import random_below, shuffle
from dragon_env.engine.worlds import POSSIBLE, complete, fill_holes, list_unseen, swap_unseen, take_view
from dragon_env.jit import kernel
from dragon_env.jit.intrinsics import scratch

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


@kernel
def arrange_outcomes(positions: np.ndarray, numbers: np.ndarray, state: np.uint64, cards: np.ndarray) -> None:
    """Put other unseen cards in the places of a row of `cards`, and write those there.

    A row's number says which of the ordered choices it gets, or is `AT_RANDOM`.
    """
    unseen = scratch()
    for row in range(len(positions)):
        position, shown, number = positions[row], cards[row], numbers[row]
        count = list_unseen(position, unseen)
        for at in range(len(shown)):
            if shown[at] == NOT_SHOWN:
                break
            if number == AT_RANDOM:
                state, skip = random_below(state, count - at)
            else:
                number, skip = number // (count - at), number % (count - at)
            card, displaced = unseen[at + skip], shown[at]
            unseen[at + skip] = unseen[at]
            swap_unseen(position, card, displaced)
            for later in range(at + 1, len(shown)):
                shown[later] = displaced if shown[later] == card else shown[later]
            shown[at] = card
