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
facts = dataset.storage.metadata["dragon"]
print(f"Teacher: {facts['player']}. Saw hidden cards: {facts['saw_hidden_cards']}.")
steps = [(game.observations[:-1], (game.infos or {})["action_mask"][:-1], game.actions) for game in dataset]
observations, masks, actions = map(np.concatenate, zip(*steps, strict=True))

torch.manual_seed(0)
policy = CardPolicy(dataset.observation_space, dataset.action_space, lambda _: 3e-3, game=facts["game"])
for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 5):
    for rows in np.array_split(torch.randperm(len(actions)).numpy(), len(actions) // 128 + 1):
        log_probs = policy.evaluate_actions(observations[rows], torch.as_tensor(actions[rows]), masks[rows])[
            1
        ]
        policy.optimizer.zero_grad()
        (-log_probs.mean()).backward()
        policy.optimizer.step()

deals = dragon_env.VALIDATION_DEALS[:1000]
print(dragon_env.evaluate(policy, facts["game"], deals, keywords=facts["keywords"]))
