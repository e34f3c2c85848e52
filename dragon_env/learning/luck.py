"""The luck of the cards that a step shows, told from numbers that the trunk has already worked out.

Each unseen card is as likely to show as another. So showing some leaves the mean of the unseen cards' numbers
where it was, on average, whatever the move. Any linear function of its shift can thus be taken out of the
advantages with no bias, and the best one is found by least squares.
"""

import numpy as np

from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import count_bits, lowest_bit
from dragon_env.jit.vectors import WIDTH, new_rows, repeated, store
from dragon_env.network.trunk import card_numbers

_MEMORY, _RIDGE = 0.9, 1e-3


@helper
def note_shown(
    sketch: Struct, work: np.ndarray, before: int, after: int, scale: float, out: np.ndarray
) -> None:
    """Write that shift, from the sets of unseen cards. For one card, it is its numbers less the mean."""
    row = repeated(0.0)
    if after and after != before:
        count, left = count_bits(before), count_bits(after)
        while before:
            card, before = lowest_bit(before), before & before - 1
            share = (count - 1) * (1 / count - (after >> card & 1) / left)
            row += repeated(scale * share) * card_numbers(sketch, work, card)
    store(out, 0, row)


class LuckModel:
    """A step's luck is its row of `note_shown` times the one row of `weights`."""

    def __init__(self) -> None:
        self.weights, self._products = new_rows(1), np.zeros((WIDTH, WIDTH + 1))

    def fit(self, shown: np.ndarray, surprises: np.ndarray) -> None:
        """To a rollout's TD errors, and less to earlier ones, as the trunk changes."""
        pairs = np.column_stack([shown, surprises.astype(np.float32)])[shown[:, 0] != 0]
        # A product by `@` would start threads of its own.
        self._products = _MEMORY * self._products + np.einsum("ni,nj->ij", pairs[:, :WIDTH], pairs)
        squares, sums = np.hsplit(self._products, [WIDTH])
        ridge = _RIDGE * squares.diagonal().mean() + 1e-9
        self.weights[0] = np.linalg.solve(squares + ridge * np.eye(WIDTH), sums)[:, 0]
