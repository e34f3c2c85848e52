"""Behaviour cloning from a Minari dataset. Usage: python clone_behaviour.py ID [epochs]

First record one, with compact observations: dragon dataset dragon/heuristic-v0 --agent heuristic
"""

import sys

import minari
import numpy as np
import torch

import dragon_env
from dragon_agents import CardPolicy

dataset = minari.load_dataset(sys.argv[1])
keywords = dict(dataset.env_spec.kwargs)  # Minari keeps the spec and the infos when it combines datasets
name = keywords.pop("game")
games = list(dataset)
unmarked = [dataset.storage.metadata.get("dragon", {}).get("saw_hidden_cards", "unknown")]
sight = {str(game.infos.get("saw_hidden_cards", unmarked)[0]) for game in games}
print(f"The teacher saw hidden cards: {', '.join(sorted(sight))}.")
steps = [(game.observations[:-1], game.infos["action_mask"][:-1], game.actions) for game in games]
observations, masks, actions = map(np.concatenate, zip(*steps, strict=True))

torch.manual_seed(0)
policy = CardPolicy(dataset.observation_space, dataset.action_space, lambda _: 3e-3, game=name)
for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 5):
    for rows in np.array_split(torch.randperm(len(actions)).numpy(), len(actions) // 128 + 1):
        taken = torch.as_tensor(actions[rows])
        _, log_probs, _ = policy.evaluate_actions(observations[rows], taken, masks[rows])
        policy.optimizer.zero_grad()
        (-log_probs.mean()).backward()
        policy.optimizer.step()

deals = dragon_env.VALIDATION_DEALS[:1000]
print(dragon_env.evaluate(policy, name, deals, keywords=keywords, labels=["teacher"]))
