"""Masked PPO from top to bottom, on gym.make_vec. Usage: python single_file_ppo.py [single moves]"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import dragon_env

SEED, ENVS, ROLLOUT, GAMMA, LAMBDA, CLIP = 0, 128, 16, 0.995, 0.9, 0.2
KEYWORDS: dict[str, Any] = {"mask": "useful", "repeats": "mask", "autoplay": True, "illegal": "raise"}

envs = gym.make_vec("DragonSolitaire-v0", ENVS, autoreset_mode="SameStep", **KEYWORDS)
torch.manual_seed(SEED)
network = nn.Sequential(nn.Linear(1510, 128), nn.ReLU(), nn.Linear(128, 417 + 1))
optimizer = torch.optim.Adam(network.parameters(), 1e-3)


def judge(observations: np.ndarray, masks: np.ndarray) -> tuple[Any, torch.Tensor]:
    """The distribution over the moves in the mask, and the value."""
    outputs = network(torch.as_tensor(observations, dtype=torch.float32))
    logits = outputs[:, :-1].masked_fill(torch.as_tensor(masks == 0), -1e9)
    return torch.distributions.Categorical(logits=logits), outputs[:, -1]


observations, info = envs.reset(seed=SEED * ENVS)  # game i gets this + i, so no two seeds share deals
moves = 0
while moves < (int(sys.argv[1]) if len(sys.argv) > 1 else 750_000):
    steps, outcomes = [], []
    with torch.no_grad():
        for _ in range(ROLLOUT):
            policy, values = judge(observations, info["action_mask"])
            actions = policy.sample()
            steps.append((observations, info["action_mask"], actions, policy.log_prob(actions), values))
            observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
            # Autoplay's moves count too. A game that has just ended has its last ones in `final_info`.
            moves += int(info["steps"].sum() + np.sum(info.get("final_info", {}).get("steps", 0)))
            outcomes.append((rewards, ~(terminated | truncated), values.numpy()))
        next_values = judge(observations, info["action_mask"])[1].numpy()

    gains = [np.zeros(ENVS)]
    for rewards, goes_on, before in reversed(outcomes):
        gains.append(rewards + GAMMA * goes_on * (next_values + LAMBDA * gains[-1]) - before)
        next_values = before
    advantages = torch.as_tensor(np.concatenate(gains[:0:-1]), dtype=torch.float32)
    columns = list(zip(*steps, strict=True))
    seen, masks = map(np.concatenate, columns[:2])
    taken, old_log_probs, old_values = map(torch.cat, columns[2:])
    returns, advantages = old_values + advantages, (advantages - advantages.mean()) / advantages.std()

    for rows in torch.randperm(len(taken)).chunk(4) + torch.randperm(len(taken)).chunk(4):
        policy, values = judge(seen[rows], masks[rows])
        ratios = (policy.log_prob(taken[rows]) - old_log_probs[rows]).exp()
        gain = torch.min(ratios * advantages[rows], ratios.clamp(1 - CLIP, 1 + CLIP) * advantages[rows])
        optimizer.zero_grad()
        ((values - returns[rows]) ** 2 - gain - 0.01 * policy.entropy()).mean().backward()
        optimizer.step()


def ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return judge(observations, masks)[0].logits.argmax(1).numpy()


print(dragon_env.evaluate(ppo, "dragon", dragon_env.VALIDATION_DEALS[:1000], keywords=KEYWORDS, budget=moves))
