"""One game as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import N_ACTIONS, check_action
from dragon_env.engine.game import Game
from dragon_env.engine.layouts import deck_layout
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords, check_choice
from dragon_env.envs.slots import step_one

RENDER_MODES = ("ansi",)


class SolitaireEnv(gym.Env[np.ndarray, Any]):
    """A game of solitaire. `gym.make` adds the step limit; docs/environment.md lists the keywords."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 4}  # noqa: RUF012

    def __init__(self, game: str = "dragon", render_mode: str | None = None, **keywords: Any) -> None:
        check_choice("render_mode", render_mode, (None, *RENDER_MODES))
        self.render_mode = render_mode
        self._batch = Batch(game, Keywords.parse(keywords))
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
        return observation, reward, over, False, {"action_mask": mask, "is_success": won, "illegal": illegal}

    def action_masks(self) -> np.ndarray:
        """The current mask as booleans, as sb3-contrib asks for it."""
        return self._batch.masks()[0]

    def render(self) -> Any:
        return None if self.render_mode is None else str(self._batch.table(0))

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
