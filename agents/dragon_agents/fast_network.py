"""The fast learner's network in plain torch."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import Self

from dragon_agents import storage, weights
from dragon_agents.feature_network import FeatureNetwork, check_size, set_sums, summed_rows
from dragon_env import Rules
from dragon_env.judge import SHAPES
from dragon_env.learning import POLICY_SHAPES, Features, Weights
from dragon_env.toolkit import NETWORK, find_rules

COMPILED_WIDTH = POLICY_SHAPES["out"][-1]
POLICY_PREFIX = "network."
"""Of the weights' names in a policy for MaskablePPO."""


class FastNetwork(FeatureNetwork):
    """The network of `fast-ppo`, at any width and on any device.

    `network(observations, masks)` gives logits and values. Its parameters have the compiled network's names.
    To change it, override `trunk`, `value` or `logits`.
    """

    def __init__(self, game: str | Rules | None, width: int = COMPILED_WIDTH) -> None:
        super().__init__(game)
        self.width = width = check_size(width, "width", 1, 1024)

        def rows(name: str, spread: float) -> nn.Parameter:
            return nn.Parameter(torch.randn(*POLICY_SHAPES[name][:-1], width) * spread)

        def matrices(spread: float, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.randn(*shape, width) * spread * math.sqrt(COMPILED_WIDTH / width))

        self.patterns, self.links = rows("patterns", 0.05), rows("links", 0.4)
        self.mixer, self.head, self.out = matrices(0.15, width), matrices(0.15, 2, width), matrices(0.05, 1)
        self.move_patterns = rows("move_patterns", 0.1)
        self.move_sets = matrices(0.08, POLICY_SHAPES["move_sets"][0], width)
        self.move_table, self.move_hidden = matrices(0.1, width), matrices(0.15, width)
        self.move_out = matrices(0.01, 1)

    @classmethod
    def load(cls, source: str | Rules | Path, **keywords: Any) -> Self:
        """With the shipped `fast-ppo` weights of a game, or those of a run of `fast-ppo` or `--policy fast`.

        A subclass gets the `keywords`, and those of its parameters that the file lacks stay as they start.
        """
        game = _game_named(source)
        stored = storage.load(weights.weights_file(game.name, "fast-ppo") if game else storage.locate(source))  # type: ignore[arg-type]
        tensors = stored.tensors(NETWORK, "torch")
        tensors = {name.removeprefix(POLICY_PREFIX): one for name, one in tensors.items()}
        if not tensors.keys() >= POLICY_SHAPES.keys():
            raise ValueError(f"{stored.path} holds no FastNetwork, as fast-ppo or --policy fast trains one")
        network = cls(game or stored.settings.only_game, tensors["out"].shape[-1], **keywords)
        try:
            unknown = network.load_state_dict(tensors, strict=False).unexpected_keys
        except RuntimeError as error:
            raise ValueError(
                f"{stored.path} does not fit: {str(error).splitlines()[1].strip():.200}"
            ) from None
        if unknown:
            raise ValueError(f"{stored.path} has {unknown[0]:.40}, which {cls.__name__} lacks")
        network.identity = stored.header.identity
        if tensors.keys() != network.state_dict().keys():  # so they are only its starting weights
            network._stated = stored.header.identity, ""
        return network

    def hear(self, features: Features, cards: Tensor, weights: Tensor) -> Tensor:
        """One round of message passing: for each card, a weighted sum over the cards that it is linked to."""
        rows = nn.functional.pad(cards, (0, 0, 0, 1))  # a link to no card leads to zeros
        first = torch.arange(len(rows), device=rows.device)[:, None, None] * rows.shape[1]
        links, rows = (features.links + first).flatten(0, 1).T.contiguous(), rows.flatten(0, 1)
        heard = rows.index_select(0, links[0]) * weights[0]
        for link, weight in zip(links[1:], weights[1:], strict=True):
            heard = heard.addcmul(rows.index_select(0, link), weight)
        return heard.relu().view_as(cards)

    def trunk(self, features: Features) -> tuple[Tensor, Tensor]:
        """A row for each card (n, 52, width), and one for the table (n, width)."""
        cards = summed_rows(self.patterns, features.patterns)
        cards = cards + self.hear(features, cards, self.links[0]) @ self.mixer
        heard = self.hear(features, cards, self.links[1])
        table = heard.sum(1) / 16 @ self.head[0] + summed_rows(self.patterns, features.table)
        return (cards + heard) * features.in_play[..., None], table

    def value(self, table: Tensor) -> Tensor:
        """The log odds of a win."""
        return (table + (table.relu() @ self.head[1]).relu()) @ self.out[0]

    def logits(self, features: Features, cards: Tensor, table: Tensor) -> Tensor:
        """One for each entry of `features.actions`."""
        moves = set_sums(cards, features.move_sets) @ self.move_sets.flatten(0, 1)
        moves = moves + (table.relu() @ self.move_table)[:, None]
        moves = (moves + summed_rows(self.move_patterns, features.move_patterns)).relu()
        return (moves + (moves @ self.move_hidden).relu()) @ self.move_out[0]

    def score(self, features: Features) -> tuple[Tensor, Tensor]:
        cards, table = self.trunk(features)
        return self.logits(features, cards, table), self.value(table)

    def _compiled(self, shapes: Mapping[str, tuple[int, ...]]) -> Weights:
        if self.width != COMPILED_WIDTH:
            raise ValueError(f"the compiled network has a width of {COMPILED_WIDTH}, not {self.width}")
        methods = "forward", "features", "score", "hear", "trunk", "value", "logits"
        if changed := [
            name for name in methods if getattr(type(self), name) is not getattr(FastNetwork, name)
        ]:
            raise ValueError(
                f"the compiled network lacks this class's {changed[0]}: play it as a NetworkAgent"
            )
        arrays: dict[str, np.ndarray] = {
            name: getattr(self, name).float().numpy(force=True) for name in shapes
        }
        return Weights(shapes, arrays, self.identity)

    @property
    def weights(self) -> Weights:
        """A copy, for `FastPolicy(game, network.weights)` or a compiled `Network`."""
        return self._compiled(POLICY_SHAPES)

    @property
    def judge_weights(self) -> Weights:
        """A copy of the trunk and the value, for `Judge(game, network.judge_weights)` and so for search."""
        return self._compiled(SHAPES)


def _game_named(source: str | Rules | Path) -> Rules | None:
    try:
        return None if isinstance(source, Path) else find_rules(source)
    except ValueError:
        return None
