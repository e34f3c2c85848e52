"""From a dataset, through a changed `FastNetwork`, to a report. Usage: python changed_network.py ID [deals]

First: dragon dataset klondike3/judge-v0 --game klondike3 --agent judge --keywords shortcuts=true --deals 150
"""

import sys

import minari
import numpy as np
import torch
from torch import Tensor

import dragon_env
from dragon_agents import FastNetwork, NetworkAgent
from dragon_env.learning import Features


class ThirdRound(FastNetwork):
    """The cards hear each other once more before the shortcuts are scored."""

    def __init__(self, game: str, width: int = 32) -> None:
        super().__init__(game, width)
        self.more_links = torch.nn.Parameter(0.1 * torch.randn_like(self.links[0]))

    def trunk(self, features: Features) -> tuple[Tensor, Tensor]:
        cards, table = super().trunk(features)
        return cards + self.hear(features, cards, self.more_links), table


def clone(network: FastNetwork, dataset: minari.MinariDataset, epochs: int = 3) -> None:
    steps = [(game.observations[:-1], game.infos["action_mask"][:-1], game.actions) for game in dataset]
    observations, masks, actions = map(np.concatenate, zip(*steps, strict=True))
    adam = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(epochs):
        for rows in np.array_split(torch.randperm(len(actions)).numpy(), len(actions) // 128 + 1):
            logits, _ = network(observations[rows], masks[rows])
            adam.zero_grad()
            torch.nn.functional.cross_entropy(logits, torch.as_tensor(actions[rows])).backward()
            adam.step()


if __name__ == "__main__":
    dataset = minari.load_dataset(sys.argv[1])
    game, deals = dataset.env_spec.kwargs["game"], dragon_env.VALIDATION_DEALS[: int([*sys.argv, "1000"][2])]
    moves = sum(int(episode.infos["steps"].sum()) for episode in dataset)
    torch.manual_seed(0)
    clone(network := ThirdRound(game), dataset)
    result = dragon_env.evaluate(NetworkAgent(network), game, deals, labels=["teacher"], budget=moves)
    rows = {"third round": [result], "fast-ppo": [dragon_env.evaluate("fast-ppo", game, deals)]}
    for name, effort in {"judge at 0.01": 0.01, "judge at 0.1": 0.1, "judge": 1}.items():
        rows[name] = [dragon_env.evaluate(dragon_env.load_agent("judge", game, effort), game, deals)]
    print(dragon_env.report(rows, baselines=[], out="report"))
