"""A `FastNetwork` as a policy for MaskablePPO."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from dragon_agents.fast_network import POLICY_PREFIX
from dragon_agents.policy import ModulePolicy


class FeaturePolicy(ModulePolicy):
    """Its `module` takes the game, where that of a `ModulePolicy` takes the observation space."""

    network_labels = ("features",)

    def __init__(self, *args: Any, game: str | None, **kwargs: Any) -> None:
        self.game = game
        super().__init__(*args, **kwargs)

    def _new_network(self) -> nn.Module:
        return self.module(self.game, **self.module_keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"game": self.game}

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """The weights of `fast-ppo` will do too."""
        named = {POLICY_PREFIX + name.removeprefix(POLICY_PREFIX): one for name, one in state_dict.items()}
        return super().load_state_dict(named, *args, **kwargs)
