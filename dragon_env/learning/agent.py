"""The fast learner's policy as an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS, action_of
from dragon_env.engine.rules import Rules
from dragon_env.engine.shortcuts import find_shortcuts
from dragon_env.engine.worlds import observation_bytes, rebuilt
from dragon_env.jit import kernel
from dragon_env.jit.intrinsics import lowest_bit
from dragon_env.network.features import SKETCH, draw_sketch
from dragon_env.network.move_features import MOVE, describe_moves
from dragon_env.network.policy import POLICY_SHAPES, Room, new_room, score_moves
from dragon_env.network.trunk import chance_of, log_odds
from dragon_env.network.weights import Weights
from dragon_env.players.player import Player
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.runs.identity import Identity
from dragon_env.search.meter import spend


@kernel
def _score_each(
    positions: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    notes: tuple[np.ndarray, np.ndarray, np.ndarray],
    room: Room,
    log_chances: np.ndarray,
    values: np.ndarray,
) -> None:
    sketch, shortcuts, moves = notes[0][0], notes[1], notes[2]
    for row in range(len(positions)):
        find_shortcuts(positions[row], shortcuts)
        for to in range(N_DESTINATIONS):
            cards = shortcuts[to]
            while cards:
                card, cards = lowest_bit(cards), cards & cards - 1
                if not masks[row, action_of(card, to)]:
                    shortcuts[to] ^= 1 << card
        draw_sketch(positions[row], False, sketch)
        values[row] = chance_of(log_odds(sketch, weights, room.work))
        count = describe_moves(positions[row], sketch, shortcuts, room.spare, room.spare_moves, moves)
        score_moves(sketch, moves[:count], weights, room)
        for move in range(count):
            log_chances[row, moves[move].action] = room.log_chances[move]


class FastPolicy(ShortcutAgent, Player):
    """Takes the likeliest shortcut, with no search. `weights` has an array for each of `POLICY_SHAPES`.

    With None for its game, it plays any, and reads the rules from each observation.
    """

    _name = "policy"
    batch_size = 1000

    def __init__(self, game: str | Rules | None, weights: Mapping[str, Any]) -> None:
        super().__init__(game)
        self.weights = Weights(POLICY_SHAPES, weights)

    def _identity(self, name: str | None) -> Identity:
        return self.weights.identity.played_by(name)

    def outputs(self, observations: Any, shortcuts: Any) -> tuple[np.ndarray, np.ndarray]:
        """The log probabilities of all actions and the value, for each `compact` observation.

        An action has probability 0 unless it is in its mask and is a shortcut.
        """
        positions = rebuilt(self.rules, observation_bytes(observations))  # with made-up unseen cards
        masks = np.array(shortcuts, np.bool_, order="C")
        if masks.shape != (len(positions), N_ACTIONS):
            raise ValueError(f"masks must have shape ({len(positions)}, {N_ACTIONS}), not {masks.shape}")
        notes = np.zeros(1, SKETCH), np.zeros(N_DESTINATIONS, np.int64), np.zeros(N_ACTIONS, MOVE)
        outputs = np.full(masks.shape, -np.inf, np.float32), np.empty(len(masks))
        _score_each(positions, masks, self.weights.rows, notes, new_room(), *outputs)
        return outputs

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        with self._counting():
            spend(positions=len(observations))
        return self.outputs(observations, shortcuts)[0].argmax(axis=1)
