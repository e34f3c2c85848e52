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
from dragon_agents.network import N_ACTIONS, NO_MOVE
from dragon_agents.torch_storage import digest_of
from dragon_env import Rules
from dragon_env.judge import SHAPES
from dragon_env.learning import POLICY_SHAPES, Features, Weights, features
from dragon_env.toolkit import NETWORK, Identity, find_rules

COMPILED_WIDTH = POLICY_SHAPES["out"][-1]
POLICY_PREFIX = "network."
"""Of the weights' names in a policy for MaskablePPO."""


def _summed_rows(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows].sum(-2)`."""
    if table.is_cuda:  # where this form compiles, and never waits for the processor
        return nn.functional.embedding(rows.int(), table).sum(-2)
    return nn.functional.embedding_bag(rows.int().flatten(0, -2), table, mode="sum").unflatten(
        0, rows.shape[:-1]
    )


def _set_sums(cards: Tensor, move_sets: Tensor) -> Tensor:
    """For each shortcut, the sums of the `cards`' rows over each of its sets, side by side."""
    members = move_sets.flatten(1)[..., None] >> torch.arange(cards.shape[1], device=cards.device) & 1
    return (members.to(cards.dtype) @ cards).unflatten(1, move_sets.shape[1:]).flatten(2)


class FastNetwork(nn.Module):
    """The network of `fast-ppo`, at any width and on any device.

    `network(observations, masks)` gives logits and values. Its parameters have the compiled network's names.
    To change it, override `trunk`, `value` or `logits`. With None for its game, it plays any.
    """

    def __init__(self, game: str | Rules | None, width: int = COMPILED_WIDTH) -> None:
        super().__init__()
        if isinstance(width, bool) or not isinstance(width, int | np.integer) or not 1 <= width <= 1024:
            raise ValueError(f"width must be a whole number from 1 to 1024, not {width!r:.40}")
        self.rules = None if game is None else find_rules(game)
        self.game, self.width = self.rules and self.rules.name, int(width)
        self._stated: tuple[Identity, str] | None = None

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
    def load(cls, source: str | Rules | Path, shipped: str | None = None, **keywords: Any) -> Self:
        """With a game's shipped weights, or with those of a run of `fast-ppo` or `--policy fast`.

        For a game, `shipped` names the agent: "fast-ppo" by default, or "no-search". A subclass gets the
        `keywords`, and those of its parameters that the file lacks stay as they start.
        """
        game = _game_named(source)
        if shipped not in ((None, "fast-ppo", "no-search") if game else (None,)):
            raise ValueError(f"shipped must be 'fast-ppo' or 'no-search', beside a game: not {shipped!r:.40}")
        path = weights.weights_file(game.name, shipped or "fast-ppo") if game else storage.locate(source)  # type: ignore[arg-type]
        stored = storage.load(path)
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
        cards = _summed_rows(self.patterns, features.patterns)
        cards = cards + self.hear(features, cards, self.links[0]) @ self.mixer
        heard = self.hear(features, cards, self.links[1])
        table = heard.sum(1) / 16 @ self.head[0] + _summed_rows(self.patterns, features.table)
        return (cards + heard) * features.in_play[..., None], table

    def value(self, table: Tensor) -> Tensor:
        """The log odds of a win."""
        return (table + (table.relu() @ self.head[1]).relu()) @ self.out[0]

    def logits(self, features: Features, cards: Tensor, table: Tensor) -> Tensor:
        """One for each entry of `features.actions`."""
        moves = _set_sums(cards, features.move_sets) @ self.move_sets.flatten(0, 1)
        moves = moves + (table.relu() @ self.move_table)[:, None]
        moves = (moves + _summed_rows(self.move_patterns, features.move_patterns)).relu()
        return (moves + (moves @ self.move_hidden).relu()) @ self.move_out[0]

    def score(self, features: Features) -> tuple[Tensor, Tensor]:
        """A logit for each entry of `features.actions`, and each position's log odds of a win."""
        cards, table = self.trunk(features)
        return self.logits(features, cards, table), self.value(table)

    def features(self, observations: Any, masks: Any) -> Features:
        """`dragon_env.learning.features`, as tensors on this network's device."""
        given = (
            one.detach().cpu().numpy() if isinstance(one, Tensor) else one for one in (observations, masks)
        )
        device = next(self.parameters()).device
        return Features(*(torch.from_numpy(one).to(device) for one in features(self.rules, *given)))

    def forward(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """Logits (n, 417) and win chances (n,), for `compact` observations and masks of shortcuts.

        The logits are log probabilities. An action that is no shortcut in its mask has probability 0.
        """
        features = self.features(observations, masks)
        logits, log_odds = self.score(features)
        unused = features.actions < 0
        logits = logits.masked_fill(unused, -torch.inf).nan_to_num(torch.nan, torch.inf).log_softmax(1)
        spread = logits.new_full((len(logits), N_ACTIONS + 1), NO_MOVE)
        columns = features.actions.long().masked_fill(unused, N_ACTIONS)
        return spread.scatter(1, columns, logits.clamp(min=NO_MOVE / 2))[:, :N_ACTIONS], log_odds.sigmoid()

    @property
    def identity(self) -> Identity:
        """Of its weights as they are now. Set it after your own training, to state that training's facts."""
        digest = digest_of(self)
        if self._stated is not None and self._stated[1] == digest:
            return self._stated[0].but(weights_digest=self._stated[0].weights_digest or digest)
        changed = Identity(weights_digest=digest, trained=True).with_labels("features")
        return changed if self._stated is None else changed.started_from(self._stated[0])

    @identity.setter
    def identity(self, identity: Identity) -> None:
        self._stated = identity.with_labels("features"), digest_of(self)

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
