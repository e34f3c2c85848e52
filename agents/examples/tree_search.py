"""A tree search over sampled worlds, guided by the shipped network. Usage: python tree_search.py [deals]"""

import sys

import numpy as np
import torch

import dragon_agents
import dragon_env
from dragon_env import States

GAME = "klondike3"
WORLDS = 24
DEPTH = 1  # choices below each move at the root
LIKELY = 3.0  # a move is tried if its log-probability is within this of the best
TRUST = 0.03  # what one nat of the policy's preference is worth in win rate: it damps the noise of sampling
NODES = 100


class TreeSearch:
    batch_size = 20
    protocol_labels = ("search",)

    def __init__(self) -> None:
        shipped = dragon_agents.load(GAME)
        self.policy, self.training_budget = shipped.policy, shipped.identity.budget
        self.keywords = {"observation": "compact", "shortcuts": True}

    def likely_moves(self, states: States, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, actions, and how far each is behind the policy's favourite."""
        _, first, same = np.unique(states.keys, return_index=True, return_inverse=True)  # many look alike
        with torch.no_grad():
            logits = self.policy.log_probabilities(states[first].observe(), masks[first]).numpy()
        gaps = (logits.max(axis=1, keepdims=True) - logits)[same]
        rows, actions = np.nonzero(masks & (gaps < LIKELY))
        return rows, actions, gaps[rows, actions]

    def wins(self, worlds: States, depth: int) -> np.ndarray:
        """Whether some likely line leads to a leaf that the solver wins at once."""
        if depth == 0 or len(worlds) == 0:
            return worlds.solve(NODES).astype(bool)
        rows, actions, _ = self.likely_moves(worlds, worlds.masks(shortcuts=True))
        won = worlds.won
        np.logical_or.at(won, rows, self.wins(worlds[rows].step(actions, shortcuts=True), depth - 1))
        return won

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        # The same seed for each game, so that its moves do not depend on the others in the batch.
        worlds = States.concatenate(States.sample(GAME, one[None], WORLDS) for one in observations)
        games, actions, gaps = self.likely_moves(worlds[::WORLDS], masks)
        scores = np.full(masks.shape, -np.inf)
        scores[games, actions] = -TRUST * gaps
        has_a_rival = np.bincount(games)[games] > 1
        games, actions = games[has_a_rival], actions[has_a_rival]
        rows = (WORLDS * games[:, None] + np.arange(WORLDS)).ravel()
        after = worlds[rows].step(actions.repeat(WORLDS), shortcuts=True)
        scores[games, actions] += self.wins(after, DEPTH).reshape(-1, WORLDS).mean(axis=1)
        return scores.argmax(axis=1)


if __name__ == "__main__":
    deals = dragon_env.VALIDATION_DEALS[: int(sys.argv[1]) if len(sys.argv) > 1 else 400]
    search, bare = (dragon_env.evaluate(agent, GAME, deals) for agent in (TreeSearch(), "ppo"))
    print(search, bare, dragon_env.compare(search, bare), sep="\n\n")
