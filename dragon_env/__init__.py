"""Dragon Solitaire and Klondike as Gymnasium environments. Importing the package registers them."""

import importlib
from types import ModuleType

import gymnasium

from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.game import Game
from dragon_env.engine.rules import GAMES

__all__ = ["GAMES", "TEST_DEALS", "VALIDATION_DEALS", "Game"]

for _rules in GAMES.values():
    gymnasium.register(
        _rules.env_id,
        entry_point="dragon_env.envs.single:SolitaireEnv",
        vector_entry_point="dragon_env.envs.vector:SolitaireVectorEnv",
        max_episode_steps=_rules.step_limit,
        kwargs={"game": _rules.name},
    )


def __getattr__(name: str) -> ModuleType:
    if name == "sb3":  # it loads torch, so only on first use
        return importlib.import_module("dragon_env.sb3")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
