"""One game as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import N_ACTIONS, check_action
from dragon_env.engine.game import Game
from dragon_env.engine.layouts import deck_layout
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.rendering import METADATA, Renderer
from dragon_env.envs.slots import step_one


class SolitaireEnv(gym.Env[np.ndarray, Any]):
    """A game of solitaire. `gym.make` adds the step limit; docs/environment.md lists the keywords."""

    metadata = METADATA

    def __init__(self, game: str = "dragon", render_mode: str | None = None, **keywords: Any) -> None:
        self.render_mode = render_mode
        self._batch = Batch(game, Keywords.parse(keywords))
        self._renderer = Renderer(self._batch, render_mode)
        self.observation_space = self._batch.observation_space
        self.action_space = gym.spaces.Discrete(N_ACTIONS)
        self._numbered = True
        self._played: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start the seed's next deal, or `options["deal"]`, or `options["layout"]`."""
        self._batch.reset([seed], options, option_names=("deal", "layout"))
        super().reset(seed=None if seed is None else int(seed))
        self._numbered = options is None or "layout" not in options
        self._played = []
        self._renderer.refresh()
        observations, masks = self._batch.observe()
        return observations[0], {"action_mask": masks[0], "is_success": False, "illegal": False}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        batch.check_dealt()
        action = check_action(action)
        observation, mask = np.empty(batch.observation_size, np.uint8), np.empty(N_ACTIONS, np.int8)
        reward, over, won, illegal, keys_in_use = step_one(batch.slots, batch.keys, action, observation, mask)
        if not illegal:
            self._played.append(action)
            batch.make_room(keys_in_use)
        elif batch.keywords.illegal == "raise":
            raise ValueError(batch.refusal(0, action))
        self._renderer.refresh()
        return observation, reward, over, False, {"action_mask": mask, "is_success": won, "illegal": illegal}

    def action_masks(self) -> np.ndarray:
        """The current mask as booleans, as sb3-contrib asks for it."""
        return self._batch.masks()[0]

    def render(self) -> Any:
        self._renderer.refresh()
        return self._renderer.render()

    def close(self) -> None:
        self._renderer.close()

    def game(self) -> Game:
        """A copy of the episode so far, with every single move. It holds the unseen cards too."""
        batch = self._batch
        batch.check_dealt()
        slot, rules, reveal = batch.slots[0], batch.rules, batch.keywords.reveal
        if self._numbered:
            game = Game(rules.name, int(slot["deal"]), reveal=reveal)
        else:
            game = Game(rules.name, layout=deck_layout(rules, slot["deck"]), reveal=reveal)
        for action in self._played:
            game.play(action, autoplay=batch.keywords.autoplay)
        return game
