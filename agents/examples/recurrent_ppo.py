"""Masked PPO with a GRU, where the stock is forgotten. Usage: python recurrent_ppo.py [single moves]

Stable-Baselines3 has a masked PPO and a recurrent one, but none that is both.
"""

import copy
import sys
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

import dragon_env
from dragon_agents import CardNetwork
from dragon_env.toolkit import CARD_COLUMNS

GAME, ENVS, ROLLOUT, MINIBATCHES, STATE = "klondike3", 128, 32, 8, 64
RATE, GAMMA, LAMBDA, CLIP = 3e-3, 0.998, 0.9, 0.2
# The GRU reads which card is on the waste, which ones are wanted, and the sizes of stock and waste.
READS = [CARD_COLUMNS["cards"].index(name) for name in ("waste_top", "is_top", "home")]


class Network(nn.Module):
    """The per-card network, whose logits and value a GRU may add to."""

    def __init__(self, recurrent: bool) -> None:
        super().__init__()
        self.cards, self.recurrent = CardNetwork(GAME), recurrent
        self.gru = nn.GRUCell(52 * len(READS) + len(CARD_COLUMNS["table"]), STATE)
        self.head = nn.Linear(STATE, 417 + 1, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(
        self, seen: dict[str, Tensor], masks: Tensor, fresh: Tensor, state: Tensor
    ) -> tuple[Tensor, ...]:
        """All but `state` have the axes (time, game). `fresh` marks a game's first position."""
        logits, values = self.cards(
            {key: part.flatten(0, 1) for key, part in seen.items()}, masks.flatten(0, 1)
        )
        if self.recurrent:
            states = []
            inputs = torch.cat([seen["cards"][..., READS].flatten(2), seen["table"] / 12], 2)
            for now, first in zip(inputs, fresh, strict=True):
                states.append(state := self.gru(now, state * ~first[:, None]))
            more = self.head(torch.cat(states))
            logits, values = logits + more[:, :-1], values + 0.1 * more[:, -1]
        return logits.log_softmax(1), values, state


def one_step(observations: dict[str, np.ndarray], masks: np.ndarray, fresh: np.ndarray) -> tuple[Any, ...]:
    seen = {key: torch.as_tensor(array[None]) for key, array in observations.items()}
    return seen, torch.as_tensor(masks[None] != 0), torch.as_tensor(fresh[None])


class Agent:
    batch_size = 2000
    protocol_labels = ("features",)  # CardNetwork reads the derived ones

    def __init__(self, network: Network, keywords: dict[str, Any], budget: int) -> None:
        self.game, self.network, self.keywords, self.training_budget = GAME, network, keywords, budget

    def start(self, seeds: np.ndarray) -> None:
        self.states = torch.zeros(len(seeds), STATE)

    @torch.no_grad()
    def __call__(
        self, observations: dict[str, np.ndarray], masks: np.ndarray, games: np.ndarray
    ) -> np.ndarray:
        step = one_step(observations, masks, np.zeros(len(games), np.bool_))
        log_probs, _, self.states[games] = self.network(*step, self.states[games])
        return log_probs.argmax(1).numpy()


def train(
    budget: int, seed: int = 0, deals: int = 2000, *, memory: bool = False, recurrent: bool = True
) -> tuple[Agent, list[dict[str, int]]]:
    """The agent that won most validation deals, and each evaluation."""
    torch.manual_seed(seed)
    keywords: dict[str, Any] = {"mask": "useful", "repeats": "mask", "observation": "cards", "autoplay": True}
    network = Network(recurrent)
    best = agent = Agent(network, keywords | {"memory": memory}, budget)
    optimizer = torch.optim.Adam(network.parameters(), eps=1e-5)
    envs = gym.make_vec(dragon_env.GAMES[GAME].env_id, ENVS, autoreset_mode="SameStep", **agent.keywords)
    observations, info = envs.reset(seed=int(np.random.default_rng(seed).integers(2**62)))
    ended, state = np.ones(ENVS, np.bool_), torch.zeros(ENVS, STATE)
    curve: list[dict[str, int]] = []
    used = 0

    def validate() -> None:
        nonlocal best
        chosen = dragon_env.VALIDATION_DEALS[:deals]
        result = dragon_env.evaluate(agent, GAME, chosen, workers=1, progress=False)
        if all(result.wins >= point["wins"] for point in curve):
            best = copy.deepcopy(agent)
        curve.append({"steps": used, "wins": result.wins, "games": result.games})

    while True:
        first_state, steps, outcomes, moves = state, [], [], 0
        with torch.no_grad():
            for _ in range(ROLLOUT):
                step = one_step(observations, info["action_mask"], ended)
                log_probs, values, state = network(*step, state)
                actions = (log_probs - torch.rand_like(log_probs).clamp(min=1e-20).log().neg().log()).argmax(
                    1
                )
                observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
                ended = terminated | truncated
                moves += int(info["steps"].sum() + np.sum(info.get("final_info", {}).get("steps", 0)))
                steps.append((*step, actions[None], log_probs[range(ENVS), actions][None], values[None]))
                outcomes.append((torch.as_tensor(rewards).float(), torch.as_tensor(~ended), values))
            next_values = network(*one_step(observations, info["action_mask"], ended), state)[1]
        if used + moves > budget:  # a rollout that passes the budget is not learned from
            break
        if 5 * used // budget > len(curve):
            validate()

        gains = [torch.zeros(ENVS)]
        for rewards, goes_on, values in reversed(outcomes):
            gains.append(rewards + GAMMA * goes_on * (next_values + LAMBDA * gains[-1]) - values)
            next_values = values
        seen = {key: torch.cat([step[0][key] for step in steps]) for key in observations}
        masks, fresh, *columns = map(torch.cat, list(zip(*steps, strict=True))[1:])
        columns.append(torch.stack(gains[:0:-1]))

        optimizer.param_groups[0]["lr"] = RATE * (1 - used / budget)
        used += moves
        for games in torch.randperm(ENVS).chunk(MINIBATCHES):  # whole stretches of play, for the GRU
            theirs = {key: part[:, games] for key, part in seen.items()}
            log_probs, values, _ = network(theirs, masks[:, games], fresh[:, games], first_state[games])
            taken, old_log_probs, old_values, gain = (column[:, games].flatten() for column in columns)
            ratios = (log_probs[range(len(taken)), taken] - old_log_probs).exp()
            scaled = (gain - gain.mean()) / (gain.std() + 1e-8)
            worth = torch.min(ratios * scaled, ratios.clamp(1 - CLIP, 1 + CLIP) * scaled)
            entropy = -(log_probs.softmax(1) * log_probs).sum(1)
            optimizer.zero_grad()
            (2 * (values - old_values - gain) ** 2 - worth - 0.01 * entropy).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
    validate()
    return best, curve


if __name__ == "__main__":
    budget = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for point in train(budget, deals=min(budget // 500, 2000))[1]:
        print(f"{point['steps']:>9,} moves: {point['wins']} of {point['games']} validation deals won")
