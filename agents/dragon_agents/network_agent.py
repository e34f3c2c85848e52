"""The agent that plays a `FastNetwork`."""

import numpy as np
import torch

from dragon_agents.fast_network import FastNetwork
from dragon_env.toolkit import Identity, ShortcutAgent

_ROWS_IN_CACHE = 64  # positions whose activations fit a processor's cache


class NetworkAgent(ShortcutAgent):
    """Plays the likeliest shortcut of a `FastNetwork`, with no search."""

    batch_size = 1000
    simulated_moves = valued_positions = 0

    def __init__(self, network: FastNetwork) -> None:
        if not isinstance(network, FastNetwork):
            raise ValueError(f"give a FastNetwork, not {network!r:.40}")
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
