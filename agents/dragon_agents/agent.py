"""A trained policy as an agent: observations and masks in, actions out."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from dragon_agents import shipped, storage
from dragon_agents.policy import CardPolicy
from dragon_agents.runs import BEST, CHECKPOINT
from dragon_agents.settings import Settings
from dragon_env.engine.cards import N_ACTIONS
from dragon_env.search.stepping import StepAgent


def policy_recipe(settings: Settings) -> tuple[type[MaskableActorCriticPolicy], dict[str, Any]]:
    """The policy's class and its keywords."""
    if settings.policy == "mlp":
        return MaskableActorCriticPolicy, {}
    return CardPolicy, {"game": settings.game, "width": settings.width, "rounds": settings.rounds}


class PolicyAgent:
    """Plays a policy's most likely move."""

    def __init__(self, policy: MaskableActorCriticPolicy, settings: Settings) -> None:
        self.policy = policy
        self.game = settings.game
        self.keywords = asdict(settings.keywords())

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.policy.predict(observations, deterministic=True, action_masks=masks)[0]


class ShortcutAgent(StepAgent):
    """Takes the most likely step of a policy that was trained with shortcuts."""

    def __init__(self, policy: MaskableActorCriticPolicy, settings: Settings) -> None:
        super().__init__(settings.game)
        self.policy = policy
        self.keywords = asdict(settings.keywords())

    def choose(self, observations: np.ndarray, steps: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return self.policy.predict(observations, deterministic=True, action_masks=steps)[0]


def as_agent(policy: MaskableActorCriticPolicy, settings: Settings) -> PolicyAgent | ShortcutAgent:
    return (ShortcutAgent if settings.shortcuts else PolicyAgent)(policy, settings)


def load(source: str | Path) -> PolicyAgent | ShortcutAgent:
    """A shipped agent by name, the one in a weights file, or the best of a training run's folder."""
    path = (
        shipped.weights_file(source)
        if isinstance(source, str) and source in shipped.names()
        else Path(source)
    )
    if path.is_dir():
        path = path / BEST if (path / BEST).exists() else path / CHECKPOINT
    if not path.is_file():
        raise ValueError(
            f"{source} is no training run or weights file, nor one of {', '.join(shipped.names())}"
        )
    stored = storage.load(path)
    policy_class, keywords = policy_recipe(stored.settings)
    observation_space = stored.settings.keywords().observation_space()
    policy = policy_class(observation_space, spaces.Discrete(N_ACTIONS), lambda _: 0.0, **keywords)
    stored.restore(policy)
    return as_agent(policy, stored.settings)
