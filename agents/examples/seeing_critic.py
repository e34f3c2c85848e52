"""Actor-critic where only the critic sees the hidden cards. Usage: python seeing_critic.py [choices]"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import dragon_env

SEED, ENVS, GAMMA = 0, 256, 0.99
KEYWORDS: dict[str, Any] = {"mask": "useful", "repeats": "mask", "shortcuts": True}

envs = gym.make_vec("KlondikeDraw1-v0", ENVS, autoreset_mode="SameStep", critic=True, **KEYWORDS)
torch.manual_seed(SEED)
actor = nn.Sequential(nn.Linear(1510, 64), nn.ReLU(), nn.Linear(64, 417))
# One vector for each value, 0 to 52, of each of the 124 bytes of a compact observation.
critic = nn.Sequential(nn.EmbeddingBag(124 * 53, 32), nn.ReLU(), nn.Linear(32, 1), nn.Flatten(0))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 3e-3)


def policy(observations: np.ndarray, masks: np.ndarray) -> torch.distributions.Categorical:
    logits = actor(torch.as_tensor(observations, dtype=torch.float32))
    return torch.distributions.Categorical(logits=logits.masked_fill(torch.as_tensor(masks == 0), -1e9))


def value(revealed: np.ndarray) -> torch.Tensor:
    return critic(torch.as_tensor(revealed + 53 * np.arange(124)))


observations, info = envs.reset(seed=SEED * ENVS)  # game i gets this + i, so no two seeds share deals
moves = 0
for _ in range(0, int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, ENVS):
    choices, before = policy(observations, info["action_mask"]), value(info["revealed"])
    actions = choices.sample()
    observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
    moves += int(info["steps"].sum() + np.sum(info.get("final_info", {}).get("steps", 0)))
    goes_on = torch.as_tensor(~(terminated | truncated))
    errors = torch.as_tensor(rewards).float() + GAMMA * goes_on * value(info["revealed"]).detach() - before
    advantages = ((errors - errors.mean()) / errors.std()).detach()
    optimizer.zero_grad()
    (errors**2 - advantages * choices.log_prob(actions) - 0.01 * choices.entropy()).mean().backward()
    optimizer.step()


def fair_actor(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return policy(observations, masks).logits.argmax(1).numpy()


deals = dragon_env.VALIDATION_DEALS[:500]
# Nothing in a function shows how it was trained, so we say so.
result = dragon_env.evaluate(
    fair_actor, "klondike1", deals, keywords=KEYWORDS, workers=1, labels=["critic"], budget=moves
)
print(result)
