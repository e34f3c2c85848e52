"""The network of the agent `no-search`: the fast learner's features, read by many residual blocks."""

from pathlib import Path

import torch
from torch import Tensor, nn
from typing_extensions import Self

from dragon_agents.feature_network import FeatureNetwork, check_size, set_sums, summed_rows
from dragon_env import Rules
from dragon_env.judge import check_layout
from dragon_env.learning import POLICY_LAYOUT, POLICY_SHAPES, Features
from dragon_env.toolkit import NETWORK, read_weights

_OTHERS = POLICY_SHAPES["links"][1] - 1  # a card's first link is to itself
_SETS = POLICY_SHAPES["move_sets"][0]
_FOUNDATION, _TALON = 7, 8


def _table(name: str, width: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(POLICY_SHAPES[name][0], width) / 4)


def _layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _normed(rows: Tensor) -> Tensor:
    return nn.functional.layer_norm(rows, rows.shape[-1:])


class _Embedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.patterns = _table("patterns", width)

    def forward(self, features: Features) -> tuple[Tensor, ...]:
        """The cards' rows and the table's, and the graph that each `_Block` takes."""
        cards, table = (summed_rows(self.patterns, rows) for rows in (features.patterns, features.table))
        if torch.is_autocast_enabled(cards.device.type):
            cards = cards.to(torch.get_autocast_dtype(cards.device.type))
        (size, count), links = features.in_play.shape, features.links[..., 1:].int()
        numbers = torch.arange(size * count, device=links.device, dtype=torch.int32).view(size, count, 1)
        slots = torch.arange(_OTHERS, device=links.device, dtype=torch.int32)
        senders = torch.where(links < count, links + numbers[:, :1], numbers) * _OTHERS + slots
        place, index = features.places.unbind(-1)
        in_line = (place < _FOUNDATION) | (place == _TALON)
        together = (place[:, :, None] == place[:, None]) & in_line[:, None]
        lower, higher = index[:, :, None] > index[:, None], index[:, :, None] < index[:, None]
        order = torch.stack([together & lower, together & higher], 2).flatten(1, 2).to(cards.dtype) / 4
        return cards, table, senders.flatten(), links[..., None] < count, order, features.in_play[..., None]


class _Block(nn.Module):
    """Each card hears the cards that it is linked to, all those below and above it, and the table."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = message = width // 8
        self.say = nn.Linear(width, (_OTHERS + 2) * message, bias=False)
        self.summarise = _layers(2 * width, 2 * width, width)
        self.announce = nn.Linear(width, 2 * width)
        self.hear = nn.Linear(width + (_OTHERS + 4) * message, 2 * width, bias=False)
        self.update = nn.Linear(2 * width, width, bias=False)

    def forward(
        self, cards: Tensor, table: Tensor, senders: Tensor, linked: Tensor, order: Tensor, in_play: Tensor
    ) -> tuple[Tensor, Tensor]:
        own, shape = _normed(cards).to(cards.dtype), cards.shape[:2]
        table = table + self.summarise(torch.cat([_normed(table), (own * in_play).sum(1) / 16], 1))
        to_links, to_line = self.say(own).split([_OTHERS * self.message, 2 * self.message], -1)
        # In single precision, in which the gradient is then added up.
        from_links = to_links.float().reshape(-1, self.message).index_select(0, senders)
        from_links = from_links.view(*shape, _OTHERS, self.message).to(own.dtype) * linked
        heard = torch.cat([own, from_links.flatten(2), (order @ to_line).view(*shape, 4 * self.message)], -1)
        return cards + self.update((self.hear(heard) + self.announce(_normed(table))[:, None]).relu()), table


class _Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.patterns = _table("move_patterns", width)
        self.summarise = _layers(2 * width, 4 * width, width)
        self.describe = _layers((_SETS + 2) * width, 4 * width, width)
        self.compare = _layers(2 * width, 4 * width, width)
        self.conclude = _layers(2 * width, 4 * width, width)
        self.of_move = nn.Parameter(torch.zeros(2, width))
        self.of_table = nn.Parameter(torch.zeros(width))

    def forward(self, cards: Tensor, table: Tensor, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        cards = _normed(cards).to(cards.dtype) * features.in_play[..., None]
        table = table + self.summarise(torch.cat([_normed(table), cards.sum(1) / 16], 1))
        moves, offered = summed_rows(self.patterns, features.move_patterns), features.actions[..., None] >= 0
        beside = (one.to(cards.dtype) for one in (moves, _normed(table)[:, None].expand_as(moves)))
        moves = moves + self.describe(torch.cat([set_sums(cards, features.move_sets), *beside], -1))
        others = (_normed(moves) * offered).sum(1, keepdim=True) / 4
        moves = moves + self.compare(torch.cat([_normed(moves), others.expand_as(moves)], -1))
        table = table + self.conclude(torch.cat([_normed(table), (_normed(moves) * offered).sum(1) / 4], 1))
        # Not as products of matrices, which may be rounded to half precision.
        logits, move_log_odds = (_normed(moves)[:, :, None] * self.of_move).sum(-1).unbind(-1)
        return logits, (_normed(table) * self.of_table).sum(-1), move_log_odds


class DeepNetwork(FeatureNetwork):
    """Called as `FastNetwork` is, but with `depth` blocks of message passing. It has no compiled form."""

    def __init__(self, game: str | Rules | None, width: int = 64, depth: int = 6) -> None:
        super().__init__(game)
        if (width := check_size(width, "width", 8, 1024)) % 8:
            raise ValueError(f"width must be a multiple of 8, not {width}")
        self.embedding = _Embedding(width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(check_size(depth, "depth", 1, 64)))
        self.head = _Head(width)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a file that agents/examples/no_search.py wrote."""
        header, tensors = read_weights(path, "torch")
        if (settings := header.settings).get("learner") != "no-search":
            raise ValueError(f"{path} holds no DeepNetwork, as agents/examples/no_search.py writes one")
        check_layout(Path(path), header.layout, POLICY_LAYOUT)
        try:
            with torch.random.fork_rng([]):
                network = cls(settings["game"], settings["width"], settings["depth"])
            network.load_state_dict({name.removeprefix(NETWORK): one for name, one in tensors.items()})
        except (KeyError, RuntimeError):
            raise ValueError(f"{path} is damaged: its weights do not fit its settings") from None
        network.identity = header.identity
        return network

    def heads(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """What `score` gives, and then for each shortcut its guess of a teacher's value, in log odds."""
        cards, table, *graph = self.embedding(features)
        for block in self.blocks:
            cards, table = block(cards, table, *graph)
        return self.head(cards, table, features)

    def score(self, features: Features) -> tuple[Tensor, Tensor]:
        return self.heads(features)[:2]
