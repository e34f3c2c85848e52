"""A trained policy as an agent: observations and masks in, actions out."""

import inspect
from typing import Any, cast

import gymnasium as gym
import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from dragon_agents import names
from dragon_agents.fast_network import FastNetwork
from dragon_agents.feature_policy import FeaturePolicy
from dragon_agents.learner_settings import PPOSettings
from dragon_agents.policy import CardPolicy, FlatPolicy, ModulePolicy
from dragon_agents.storage import Stored
from dragon_agents.torch_storage import digest_of, restore
from dragon_env.toolkit import Identity, ShortcutAgent, find_rules


def policy_recipe(settings: PPOSettings) -> tuple[type[MaskableActorCriticPolicy], dict[str, Any]]:
    """The policy's class and its keywords."""
    if settings.policy == "card":
        return CardPolicy, {"game": settings.only_game} | {
            name: getattr(settings, name) for name in ("width", "rounds", "derived")
        }
    if settings.policy == "mlp":
        return FlatPolicy, {"net_arch": [2 * settings.width] * 2}
    own: Any
    keywords: dict[str, Any]
    if settings.policy == "fast":
        own, keywords = FastNetwork, {"width": settings.width}
    else:
        own, keywords = names.find(settings.policy), dict(settings.policy_keywords or {})
    if not isinstance(own, type) or not issubclass(own, nn.Module):
        raise ValueError(f"{settings.policy} is no torch.nn.Module")
    if issubclass(own, MaskableActorCriticPolicy):
        return own, ({"game": settings.only_game} if issubclass(own, CardPolicy) else {}) | keywords
    try:
        inspect.signature(own).bind(None, **keywords)
    except TypeError as error:
        raise ValueError(
            f"{settings.policy} must take an observation space and policy_keywords: {error}"
        ) from None
    if issubclass(own, FastNetwork):
        if settings.reveal or not (settings.shortcuts and settings.memory):
            raise ValueError(
                f"the policy {settings.policy} needs shortcuts and memory, and cannot use reveal"
            )
        return FeaturePolicy, {"game": settings.only_game, "module": own, "module_keywords": keywords}
    return ModulePolicy, {"module": own, "module_keywords": keywords}


def label(policy: Any, settings: PPOSettings, keywords: dict[str, Any]) -> None:
    """Note on a policy what it was trained for, which is how `evaluate` will play it."""
    policy.game = settings.only_game  # with none, it plays any
    policy.rules, policy.keywords = policy.game and find_rules(policy.game), keywords


class _OfStoredWeights:
    """Says who it is by the weights that its policy has now, as a user may train that further."""

    policy: Any
    stored: Identity
    valued_positions: Any

    def _likeliest(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        self.valued_positions += len(masks) if masks.ndim > 1 else 1
        return self.policy.predict(observations, deterministic=True, action_masks=masks)[0]

    @property
    def identity(self) -> Identity:
        if (digest := digest_of(self.policy)) == self.stored.weights_digest:
            return self.stored.played_by("policy")
        changed = Identity(weights_digest=digest, trained=True).started_from(self.stored)
        return changed.played_by("policy")

    def __getattr__(self, name: str) -> Any:
        if name in ("weights_digest", "training_settings"):
            return getattr(self.identity, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


class PolicyAgent(_OfStoredWeights):
    """Plays a policy's most likely move."""

    simulated_moves = valued_positions = 0

    def __init__(self, policy: Any, stored: Identity) -> None:
        self.stored = stored
        self.policy, self.game, self.keywords = policy, policy.game, dict(policy.keywords)
        if self.game is None:  # a split has many games, and each batch ends in calls with few positions
            self.batch_size = 1000

    def __call__(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        masks = np.asarray(masks, np.bool_)
        if masks.ndim == 1:
            return self._likeliest(observations, masks)
        actions, rows = masks.argmax(1), np.flatnonzero(masks.sum(1) > 1)
        if len(rows):
            if isinstance(observations, dict):
                seen: Any = {key: array[rows] for key, array in observations.items()}
            else:
                seen = np.asarray(observations)[rows]
            actions[rows] = self._likeliest(seen, masks[rows])
        return actions


class ShortcutPolicyAgent(_OfStoredWeights, ShortcutAgent):
    """Takes the most likely shortcut of a policy that was trained with them."""

    simulated_moves = valued_positions = 0

    def __init__(self, policy: Any, stored: Identity) -> None:
        super().__init__(policy.game)
        self.policy, self.stored, self.keywords = policy, stored, dict(policy.keywords)
        if stored.release is None:  # the results of older weights are of one move at a time
            del self.keywords["shortcuts"]

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return self._likeliest(observations, shortcuts)


def stored_agent(stored: Stored) -> PolicyAgent | ShortcutPolicyAgent:
    """The agent of weights that PPO trained."""
    settings = cast(PPOSettings, stored.settings)
    keywords = settings.keywords()
    if settings.policy == "card" and settings.memory and settings.only_game:
        keywords["observation"] = "compact"  # one array is easier to play with, and holds the same
    with gym.make(settings.env_id, **keywords) as env:
        spaces = env.observation_space, env.action_space
    policy_class, policy_keywords = policy_recipe(settings)
    policy: Any = policy_class(*spaces, lambda _: 0.0, **policy_keywords)
    restore(stored, policy)
    label(policy, settings, keywords)
    policy.protocol_labels = stored.header.labels  # for when it is evaluated alone, or trained further
    can_play_out = settings.shortcuts and keywords["observation"] == "compact" and settings.only_game
    return (ShortcutPolicyAgent if can_play_out else PolicyAgent)(policy, stored.header.identity)
