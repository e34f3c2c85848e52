"""Muon's step, for the square matrices of a network: their momentum, with each singular value set near 1."""

import numpy as np

MATRICES = "mixer", "head", "move_sets", "move_table", "move_hidden"
_MEMORY = 0.95
_DECAY = 0.2  # with less, most units of the policy's head die in a long run


def muon_step(matrices: np.ndarray, means: np.ndarray, gradients: np.ndarray, rate: float) -> None:
    """Change a stack of matrices and their momentum in place."""
    means += (1 - _MEMORY) * (gradients - means)
    change = gradients + _MEMORY * (means - gradients)
    change /= np.linalg.norm(change, axis=(1, 2), keepdims=True) + 1e-12
    for _ in range(5):  # Newton-Schulz steps
        square = change @ change.swapaxes(1, 2)
        change = 3.4445 * change + (2.0315 * square @ square - 4.775 * square) @ change
    matrices -= rate * (change + _DECAY * matrices)
