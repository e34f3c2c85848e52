"""What torch networks on the fast learner's features share, and the agent that plays one."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dragon_agents.network import N_ACTIONS, NO_MOVE
from dragon_agents.torch_storage import digest_of
from dragon_env import Rules
from dragon_env.learning import Features, features
from dragon_env.toolkit import Identity, ShortcutAgent, find_rules

_ROWS_IN_CACHE = 64  # positions whose activations fit a processor's cache


def check_size(value: Any, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r:.40}")
    return int(value)


def summed_rows(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows].sum(-2)`."""
    if table.is_cuda:  # where this form compiles, and never waits for the processor
        return nn.functional.embedding(rows.int(), table).sum(-2)
    return nn.functional.embedding_bag(rows.int().flatten(0, -2), table, mode="sum").unflatten(
        0, rows.shape[:-1]
    )


def set_sums(cards: Tensor, move_sets: Tensor) -> Tensor:
    """For each shortcut, the sums of the `cards`' rows over each of its sets, side by side."""
    members = move_sets.flatten(1)[..., None] >> torch.arange(cards.shape[1], device=cards.device) & 1
    return (members.to(cards.dtype) @ cards).unflatten(1, move_sets.shape[1:]).flatten(2)


class FeatureNetwork(nn.Module):
    """A network from `Features` to a policy and a value. With None for its game, it plays any."""

    def __init__(self, game: str | Rules | None) -> None:
        super().__init__()
        self.rules = None if game is None else find_rules(game)
        self.game = self.rules and self.rules.name
        self._stated: tuple[Identity, str] | None = None

    def score(self, features: Features) -> tuple[Tensor, Tensor]:
        """A logit for each entry of `features.actions`, and each position's log odds of a win."""
        raise NotImplementedError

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


class NetworkAgent(ShortcutAgent):
    """Plays the likeliest shortcut of a `FastNetwork` or a `DeepNetwork`, with no search."""

    batch_size = 1000
    simulated_moves = valued_positions = 0

    def __init__(self, network: FeatureNetwork) -> None:
        if not isinstance(network, FeatureNetwork):
            raise ValueError(f"give a FastNetwork or a DeepNetwork, not {network!r:.40}")
        super().__init__(network.rules)
        self.network = network
        self.keywords["shortcuts"] = True

    @property
    def identity(self) -> Identity:
        ours = all(type(one).__module__.startswith("dragon_agents.") for one in (self, self.network))
        return self.network.identity.played_by("policy" if ours else None)

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        size = len(observations) if next(self.network.parameters()).is_cuda else _ROWS_IN_CACHE
        parts = [slice(first, first + size) for first in range(0, len(observations), size)]
        modes = {module: module.training for module in self.network.modules()}
        self.network.eval()
        try:
            with torch.no_grad():
                logits = torch.cat([self.network(observations[rows], shortcuts[rows])[0] for rows in parts])
        finally:
            for module, mode in modes.items():
                module.training = mode
        self.valued_positions += len(observations)
        if logits.isnan().any():  # or the likeliest move would be the first
            raise ValueError("the network's policy is NaN")
        return logits.argmax(1).cpu().numpy()
