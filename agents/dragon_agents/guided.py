"""The planner with a trained policy as its prior."""

from dataclasses import replace

import numpy as np
import torch

from dragon_agents.policy import CardPolicy
from dragon_env.search.planner import Planner


class GuidedPlanner(Planner):
    """Tries only the steps that the policy finds likely, and gives the likelier a head start."""

    batch_size = 10

    def __init__(self, game: str, policy: CardPolicy) -> None:
        super().__init__(game)
        self.policy = policy
        # `trust` is the head start for each nat of the policy's preference, and `_unlikely` is in nats too.
        self._unlikely = 10 if self.rules.draw else 5
        if self.rules.draw:
            self.effort = replace(self.effort, worlds=256, nodes=150, trust=0.005, tie=0.015)
        else:
            self.effort = replace(self.effort, worlds=512, trust=0.003, tie=0.008)

    def head_starts(self, observations: np.ndarray, steps: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            logits = self.policy.log_probabilities(observations, steps).cpu().numpy()
        gaps = logits - logits.max(axis=1, keepdims=True)
        makes_headway = super().head_starts(observations, steps) > -np.inf
        worth_trying = (gaps == 0) | makes_headway & (gaps > -self._unlikely)
        return np.where(worth_trying, self.effort.trust * gaps, -np.inf)
