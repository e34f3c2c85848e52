"""Wrappers for the single environment."""

from typing import Any

import gymnasium as gym

from dragon_env.engine.cards import whole_number
from dragon_env.envs.keywords import deal_option
from dragon_env.envs.single import SolitaireEnv
from dragon_env.search.solver import solve

__all__ = ["WinnableDeals"]

_MOST_SKIPPED = 10_000


class WinnableDeals(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Skips each training deal that the solver does not win within `nodes`, so hard wins are skipped too."""

    def __init__(self, env: gym.Env[Any, Any], nodes: int = 20_000) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, nodes=nodes)
        super().__init__(env)
        if not isinstance(env.unwrapped, SolitaireEnv):
            raise ValueError("WinnableDeals wraps a single solitaire environment, from gym.make")
        self._solitaire = env.unwrapped
        self.nodes = whole_number(nodes, "nodes", 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """A deal or a layout that `options` names is never skipped."""
        for _ in range(_MOST_SKIPPED):
            outputs = self.env.reset(seed=seed, options=options)
            if deal_option(options, ("deal", "layout")) or solve(self._solitaire.game(), self.nodes).winnable:
                return outputs
            seed = None
        raise ValueError(f"{self.nodes} nodes won none of {_MOST_SKIPPED:,} deals: give the solver more")
