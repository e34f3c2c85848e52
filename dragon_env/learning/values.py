"""Teaching the judge's network the win chances of positions."""

import math

import numpy as np

from dragon_env.jit import helper, kernel
from dragon_env.learning.network import Network
from dragon_env.network.features import SKETCH, draw_sketch
from dragon_env.network.policy import Room
from dragon_env.network.samples import checked_samples
from dragon_env.network.trunk import backward, begin_backward, chance_of, log_odds, transpose_trunk


@helper
def logistic_loss(log_odds: float, target: float) -> float:
    return max(log_odds, 0.0) - log_odds * target + math.log1p(math.exp(-abs(log_odds)))


@kernel
def _add_gradient(
    samples: np.ndarray,
    targets: np.ndarray,
    scale: float,
    weights: np.ndarray,
    sketches: np.ndarray,
    room: Room,
    gradient: np.ndarray,
) -> float:
    sketch, loss = sketches[0], 0.0
    transpose_trunk(weights, room.transposed)
    for at in range(len(samples)):
        draw_sketch(samples[at].position, samples[at].dealing, sketch)
        value = log_odds(sketch, weights, room.work)
        loss += scale * logistic_loss(value, targets[at])
        begin_backward(sketch, room.back)
        of_value = scale * (chance_of(value) - targets[at])
        backward(sketch, of_value, weights, room.transposed, room.work, room.back, gradient)
    return loss


def add_value_gradient(network: Network, samples: np.ndarray, targets: np.ndarray) -> float:
    """Add the gradient of the mean logistic loss on samples of `Judge.self_play`, and return that loss.

    The gradient is for the network's next `step`.
    """
    samples, targets = checked_samples(samples), np.array(targets, np.float32)
    if targets.shape != samples.shape or not len(samples) or not np.isfinite(targets).all():
        raise ValueError("samples must come from Judge.self_play, with a finite target for each")

    def add(thread: int) -> float:
        share = slice(*network.share(len(samples), thread))
        room = np.zeros(1, SKETCH), network.rooms[thread], network.gradients[thread]
        return _add_gradient(samples[share], targets[share], 1 / len(samples), network.rows, *room)

    with network.lock:
        network.count(None, None)  # samples do not tell how many moves it took to find them
        return sum(network.in_rooms(add))
