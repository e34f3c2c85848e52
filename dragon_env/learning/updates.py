"""The gradient of PPO's loss, one step of a rollout at a time, so that its activations stay in the cache."""

import math
from typing import NamedTuple

import numpy as np

from dragon_env.jit import Struct, helper, kernel
from dragon_env.learning.values import logistic_loss
from dragon_env.network.policy import Room, moves_backward, score_moves, transpose_head
from dragon_env.network.trunk import backward, begin_backward, chance_of, log_odds, transpose_trunk


class Loss(NamedTuple):
    """The weights of PPO's loss. The value's loss is the logistic one, as every return is at most 1."""

    clip_range: float = 0.2
    entropy_weight: float = 0.01
    value_weight: float = 2.0


MEASURES = "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction"
_POLICY, _VALUE, _ENTROPY, _DIVERGENCE, _CLIPPED = range(len(MEASURES))


@helper
def _differentiate(step: Struct, loss: Loss, scale: float, room: Room, measures: np.ndarray) -> None:
    """Write the gradient of the clipped objective and the entropy bonus, by each move's logit."""
    change = room.log_chances[step.chosen] - step.log_chance
    ratio, entropy = math.exp(change), 0.0
    clipped = min(max(ratio, 1 - loss.clip_range), 1 + loss.clip_range)
    pull = step.advantage * ratio if step.advantage * ratio <= step.advantage * clipped else 0.0
    for move in range(step.moves):
        room.of_logits[move] = math.exp(room.log_chances[move])
        entropy -= room.of_logits[move] * room.log_chances[move]
    for move in range(step.moves):
        room.of_logits[move] *= scale * (pull + loss.entropy_weight * (room.log_chances[move] + entropy))
    room.of_logits[step.chosen] -= scale * pull
    measures[_POLICY] -= scale * min(step.advantage * ratio, step.advantage * clipped)
    measures[_ENTROPY] -= scale * entropy
    measures[_DIVERGENCE] += scale * (ratio - 1 - change)
    measures[_CLIPPED] += scale * (clipped != ratio)


@kernel
def add_gradient(
    steps: np.ndarray,
    moves: np.ndarray,
    chosen: np.ndarray,
    loss: Loss,
    scales: np.ndarray,
    weights: np.ndarray,
    room: Room,
    gradient: np.ndarray,
    measures: np.ndarray,
) -> None:
    """Add the gradient of the `chosen` steps' loss and add up their `MEASURES`, each step times its scale."""
    transpose_trunk(weights, room.transposed)
    transpose_head(weights, room.transposed)
    for at in chosen:
        step, scale = steps[at], scales[at]
        offered = moves[step.first_move : step.first_move + step.moves]
        value = log_odds(step.sketch, weights, room.work)
        score_moves(step.sketch, offered, weights, room)
        _differentiate(step, loss, scale, room, measures)
        measures[_VALUE] += scale * logistic_loss(value, step.target)
        begin_backward(step.sketch, room.back)
        moves_backward(step.sketch, offered, weights, room, gradient)
        of_value = scale * loss.value_weight * (chance_of(value) - step.target)
        backward(step.sketch, of_value, weights, room.transposed, room.work, room.back, gradient)
