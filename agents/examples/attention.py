"""A policy of your own: a transformer over the cards' plain facts. Usage: python attention.py [moves] [game]

Each card is a token. Nothing tells the network which card fits on which: it has to learn that.
"""

import sys
import tempfile
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

import dragon_agents
from dragon_env.toolkit import CARD_COLUMNS

CARDS, TARGETS = 52, 8  # an action is 8 * card + target: one of seven piles, or the foundation
RANK, SUIT, PLACE = (CARD_COLUMNS["cards"].index(name) for name in ("rank", "suit", "place"))
UNDER, TOP = CARD_COLUMNS["links"].index("under"), CARD_COLUMNS["piles"].index("top")


class Attention(nn.Module):
    def __init__(self, observation_space: spaces.Dict, width: int = 32, layers: int = 1, heads: int = 2):
        super().__init__()
        facts, counts = len(CARD_COLUMNS["cards"]), len(CARD_COLUMNS["table"])
        self.card = nn.Linear(facts, width)
        self.identity = nn.Parameter(0.3 * torch.randn(13 + 4, width))  # of each rank, and of each suit
        self.place = nn.Parameter(0.3 * torch.randn(12, width))
        self.table = nn.Linear(counts, width)
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, heads, width, 0.0, batch_first=True, norm_first=True)
                for _ in range(layers)
            )
        )
        self.no_card = nn.Parameter(0.3 * torch.randn(3, width))  # nothing, an unseen card, the foundation
        self.summary = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.move = nn.Sequential(nn.Linear(4 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))
        self.value = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, observations: dict[str, Tensor], masks: Tensor) -> tuple[Tensor, Tensor]:
        cards, number = observations["cards"], torch.arange(CARDS, device=masks.device)
        tokens = self.card(cards.log1p()) + (self.identity[number % 13] + self.identity[13 + number // 13])
        tokens = tokens + nn.functional.embedding(cards[..., PLACE].long(), self.place)
        tokens = self.layers(torch.cat([tokens, self.table(observations["table"].log1p())[:, None]], 1))
        tokens, table = tokens.split([CARDS, 1], 1)
        summary = self.summary(torch.cat([tokens.mean(1), table[:, 0]], 1))

        # A move on offer is scored from its card, the card that it lands on, and the one that it uncovers.
        games, actions = masks.nonzero().unbind(1)
        card, target = actions // TARGETS, actions % TARGETS  # the last action, a draw, has no card
        tops = nn.functional.pad(observations["piles"][..., TOP], (0, 1), value=CARDS + 2)
        unders = nn.functional.pad(observations["links"][..., UNDER], (0, 1), value=CARDS)
        lands_on = torch.where(card < CARDS, tops[games, target], CARDS)
        touched = torch.stack([card, lands_on.long(), unders[games, card].long()], 1)
        rows = torch.cat([tokens, self.no_card.expand(len(tokens), -1, -1)], 1)
        scores = self.move(torch.cat([rows[games[:, None], touched].flatten(1), summary[games]], 1))
        return scores.new_zeros(masks.shape).index_put((games, actions), scores[:, 0]), self.value(summary)


SETTINGS: dict[str, Any] = {
    "policy": Attention,
    "observation": "cards",
    "envs": 64,
    "batch_size": 128,
    "learning_rate": 2e-3,
    "optimizer": "adamw",
    "weight_decay": 0.01,
    "schedule": "cosine",
    "warmup": 0.03,
    "max_grad_norm": 1.0,
}

if __name__ == "__main__":
    budget = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    game = sys.argv[2] if len(sys.argv) > 2 else "dragon"
    settings = dragon_agents.Settings(game, budget=budget, eval_deals=min(budget // 500, 2000), **SETTINGS)
    with tempfile.TemporaryDirectory() as folder:
        best = dragon_agents.train(settings, folder)["best"]
    print(f"The best weights won {best['wins']} of {best['games']} validation deals.")
