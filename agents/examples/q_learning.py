"""Masked Q-learning from top to bottom. Usage: python q_learning.py [single moves] [game]

Many games at once take the place of a replay buffer, and the targets are those of Peng's Q(lambda).
"""

import copy
import sys
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import dragon_env
from dragon_agents import CardNetwork

ENVS, ROLLOUT, MINIBATCHES, EPOCHS, RATE, GAMMA, LAMBDA = 64, 16, 4, 2, 2e-3, 0.998, 0.8
KEYWORDS: dict[str, Any] = {"mask": "useful", "repeats": "mask", "observation": "cards", "shortcuts": True}


class QAgent:
    batch_size = 2000
    training_budget = 0
    protocol_labels = ("features",)  # CardNetwork reads the derived ones

    def __init__(self, game: str) -> None:
        self.game, self.keywords, self.network = game, KEYWORDS, CardNetwork(game)

    def q(self, observations: dict[str, np.ndarray], masks: np.ndarray) -> torch.Tensor:
        """A position's value, plus what each move gains on the mean move. Masked moves are far below."""
        offered = torch.as_tensor(masks != 0)
        gains, values = self.network({key: torch.as_tensor(a) for key, a in observations.items()}, offered)
        mean = (gains * offered).sum(1) / offered.sum(1).clamp(min=1)
        return values[:, None] + 0.1 * (gains - mean[:, None])

    @torch.no_grad()
    def __call__(self, observations: dict[str, np.ndarray], masks: np.ndarray) -> np.ndarray:
        return self.q(observations, masks).argmax(1).numpy()


def train(game: str, budget: int, seed: int = 0, deals: int = 2000) -> tuple[QAgent, list[dict[str, int]]]:
    """The agent that won most validation deals, and each evaluation."""
    torch.manual_seed(seed)
    rng, agent = np.random.default_rng(seed), QAgent(game)
    agent.training_budget = budget
    optimizer = torch.optim.Adam(agent.network.parameters())
    envs = gym.make_vec(dragon_env.GAMES[game].env_id, ENVS, autoreset_mode="SameStep", **KEYWORDS)
    observations, info = envs.reset(seed=int(rng.integers(2**62)))
    used, best = 0, agent
    curve: list[dict[str, int]] = []
    for goal in np.linspace(0, budget, 11)[1:]:
        while True:
            left, steps, outcomes, taken = 1 - used / budget, [], [], 0
            for _ in range(ROLLOUT):
                masks = info["action_mask"]
                with torch.no_grad():
                    values, greedy = agent.q(observations, masks).max(1)
                explores = rng.random(ENVS) < 0.02 + 0.3 * left**4
                actions = np.where(explores, (rng.random(masks.shape) * masks).argmax(1), greedy)
                steps.append((observations, masks, actions))
                observations, rewards, terminated, truncated, info = envs.step(actions)
                outcomes.append((rewards, ~(terminated | truncated), values.numpy()))
                taken += int(info["steps"].sum() + np.sum(info.get("final_info", {}).get("steps", 0)))
            if spent := used + taken > budget:  # a rollout that passes the budget is not learned from
                break
            used += taken

            with torch.no_grad():
                next_values = agent.q(observations, info["action_mask"]).amax(1).numpy()
            returns = [next_values]
            for rewards, goes_on, before in reversed(outcomes):
                returns.append(
                    rewards + GAMMA * goes_on * (LAMBDA * returns[-1] + (1 - LAMBDA) * next_values)
                )
                next_values = before
            targets = torch.as_tensor(np.concatenate(returns[:0:-1]), dtype=torch.float32)
            seen = {key: np.concatenate([step[0][key] for step in steps]) for key in observations}
            masks, actions = (np.concatenate([step[column] for step in steps]) for column in (1, 2))

            optimizer.param_groups[0]["lr"] = RATE * left
            for _ in range(EPOCHS):
                for rows in np.split(rng.permutation(len(actions)), MINIBATCHES):
                    q = agent.q({key: array[rows] for key, array in seen.items()}, masks[rows])
                    optimizer.zero_grad()
                    (q[np.arange(len(rows)), actions[rows]] - targets[rows]).square().mean().backward()
                    optimizer.step()
            if used >= goal:
                break
        result = dragon_env.evaluate(
            agent, game, dragon_env.VALIDATION_DEALS[:deals], workers=1, progress=False
        )
        if all(result.wins >= point["wins"] for point in curve):
            best = copy.deepcopy(agent)
        curve.append({"steps": used, "wins": result.wins, "games": result.games})
        if spent:
            break
    return best, curve


if __name__ == "__main__":
    budget = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for point in train(
        sys.argv[2] if len(sys.argv) > 2 else "dragon", budget, deals=min(budget // 500, 2000)
    )[1]:
        print(f"{point['steps']:>9,} moves: {point['wins']} of {point['games']} validation deals won")
