"""Behaviour cloning from a Minari dataset. Usage: python clone_behaviour.py ID [epochs]

First record one in shortcuts, which teach far more than single moves, most of which are draws:
dragon dataset klondike3/judge-v0 --game klondike3 --agent judge --keywords shortcuts=true
"""

import sys
from typing import Any

import minari
import numpy as np
import torch

import dragon_env
from dragon_agents import CardPolicy


def clone(dataset: minari.MinariDataset, epochs: int = 3, seed: int = 0) -> CardPolicy:
    """A policy that has learned to make the dataset's choices. Its observations must be `compact`."""
    steps = [(game.observations[:-1], game.infos["action_mask"][:-1], game.actions) for game in dataset]
    observations, masks, actions = map(np.concatenate, zip(*steps, strict=True))
    torch.manual_seed(seed)
    game = dataset.env_spec.kwargs["game"]  # Minari keeps the spec and the infos when it combines datasets
    policy = CardPolicy(dataset.observation_space, dataset.action_space, lambda _: 3e-3, game=game)
    for _ in range(epochs):
        for rows in np.array_split(torch.randperm(len(actions)).numpy(), len(actions) // 128 + 1):
            taken = torch.as_tensor(actions[rows])
            _, log_probs, _ = policy.evaluate_actions(observations[rows], taken, masks[rows])
            policy.optimizer.zero_grad()
            (-log_probs.mean()).backward()
            policy.optimizer.step()
    return policy


def score(policy: CardPolicy, dataset: minari.MinariDataset, deals: range) -> Any:
    """The result under the dataset's keywords. Its budget is the single moves that the teacher made."""
    keywords = dict(dataset.env_spec.kwargs)
    moves = sum(int(game.infos["steps"].sum()) if "steps" in game.infos else len(game) for game in dataset)
    return dragon_env.evaluate(
        policy, keywords.pop("game"), deals, keywords=keywords, labels=["teacher"], budget=moves
    )


if __name__ == "__main__":
    dataset = minari.load_dataset(sys.argv[1])
    unmarked = [dataset.storage.metadata.get("dragon", {}).get("saw_hidden_cards", "unknown")]
    sight = {str(game.infos.get("saw_hidden_cards", unmarked)[0]) for game in dataset}
    print(f"The teacher saw hidden cards: {', '.join(sorted(sight))}.")
    print(score(clone(dataset, *map(int, sys.argv[2:3])), dataset, dragon_env.VALIDATION_DEALS[:1000]))
