"""One game as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import N_ACTIONS, check_action
from dragon_env.engine.game import Game, game_at
from dragon_env.engine.layouts import deck_layout
from dragon_env.envs.actions import count_refusal
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.outputs import info_of
from dragon_env.envs.rendering import METADATA, Renderer
from dragon_env.envs.slots import FROM_DEAL, FROM_DECK, FROM_POSITION, step_one, write_rows
from dragon_env.envs.specs import PlainSpec, own_seed
from dragon_env.envs.starts import SINGLE_OPTIONS
from dragon_env.observe.kinds import as_shown, copy_positions, take
from dragon_env.older import pickles
from dragon_env.states import States

_ONLY_ROW = np.arange(1)


def _shallow(space: Any) -> Any:
    """A space that can be seeded or given other parts without changing this one."""
    twin = object.__new__(type(space))
    vars(twin).update(vars(space))
    if isinstance(space, gym.spaces.Dict):
        twin.spaces = {key: _shallow(part) for key, part in space.spaces.items()}
    return twin


class SolitaireEnv(PlainSpec, gym.Env[Any, Any]):
    """A game of solitaire. `gym.make` adds the step limit; docs/environment.md lists the keywords."""

    metadata = METADATA
    # Under `show_rules`, what every step of an episode repeats: an observation to write over, and its game.
    _with_rules: np.ndarray
    _game_info: dict[str, int]
    steps_made = 0
    """The single moves and refused actions of all its episodes."""
    _refusals = 0

    def __init__(
        self,
        game: str = "dragon",
        render_mode: str | None = None,
        *,
        starts: Any = None,
        games: Any = None,
        **keywords: Any,
    ) -> None:
        self.render_mode = render_mode
        self._batch = Batch(game, Keywords.parse(keywords), starts=starts, games=games)
        self._renderer = Renderer(self._batch, render_mode)
        self.observation_space = self._batch.observation_space
        self.action_space = self._batch.action_space()
        self._first: Any = None  # the game at an episode's start, if that is a position
        self._played: list[int] = []

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(pickles.single_state(state, FROM_DECK))

    def twin(self) -> "SolitaireEnv":
        """Another such environment, made far more quickly. It renders nothing, and must be reset."""
        twin, batch = object.__new__(SolitaireEnv), self._batch.twin()
        spaces = {name: _shallow(vars(self)[name]) for name in ("observation_space", "action_space")}
        vars(twin).update(
            vars(self), **spaces, _batch=batch, _renderer=Renderer(batch, None), _played=[], _np_random=None
        )
        return twin

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the seed's next deal, or the one that an option names: `deal`, `layout` or `states`."""
        batch = self._batch
        starts = None if options is None else batch.parse_options(options, SINGLE_OPTIONS)
        deal_seed = own_seed(self) if seed is None and not batch.dealt else seed
        starts = batch.begin(_ONLY_ROW, starts, {} if deal_seed is None else {0: deal_seed})
        if seed is not None:
            super().reset(seed=int(seed))
        self._played = []
        if starts.source == FROM_POSITION:
            position = copy_positions(starts.values, batch.slots["start"])
            self._first = game_at(batch.rules_of(0), as_shown(position, batch.keywords.reveal))
        self._renderer.refresh()
        if not batch.outputs.is_plain:
            observations, infos = batch.observe()
            if batch.outputs.needs_one_kernel:
                self._with_rules = observations[0].copy()
                self._game_info = {"game": int(infos["game"][0])} if "game" in infos else {}
            return take(observations, 0), info_of(infos, 0)
        observations, masks = (
            np.empty((1, batch.outputs.view_size), np.uint8),
            np.empty((1, N_ACTIONS), np.int8),
        )
        write_rows(batch.slots, _ONLY_ROW, _ONLY_ROW, observations, masks)
        info = {"action_mask": masks[0], "is_success": False, "illegal": False}
        return observations[0], info | {"steps": 0} if batch.keywords.tells_steps else info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        if not batch.dealt:
            batch.check_dealt()
        action = check_action(batch.read(0, action) if isinstance(action, str) else action)
        outputs, mask = batch.outputs, np.empty(N_ACTIONS, np.int8)
        if not outputs.needs_one_kernel:
            return self._step_as_batch(action)
        observation = np.empty(outputs.view_size, np.uint8) if outputs.is_plain else self._with_rules.copy()
        batch.make_room()
        reward, over, cut_off, won, illegal, steps, batch.keys_in_use = step_one(
            batch.slots, batch.keys, action, observation, mask
        )
        self.steps_made += steps
        if not illegal:
            self._played.append(action)
        elif batch.keywords.illegal == "raise":
            raise ValueError(batch.refusal(0, action))
        else:
            self._refusals = count_refusal(self._refusals)
        self._renderer.refresh()
        info = {"action_mask": mask, "is_success": won, "illegal": illegal}
        if batch.keywords.autoplay:
            info["steps"] = steps
        return observation, reward, over, cut_off, info if outputs.is_plain else info | self._game_info

    def _step_as_batch(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        if batch.keywords.illegal == "raise" and not self.action_masks()[action]:
            raise ValueError(batch.refusal(0, action))
        batch.slots["ended"] = False  # only `reset` starts the next episode
        observations, rewards, terminated, truncated, infos = batch.step([action])
        info = info_of(infos, 0)
        self.steps_made += info.get("steps", 1)
        if info["illegal"]:
            self._refusals = count_refusal(self._refusals)
        else:
            self._played.append(action)
        self._renderer.refresh()
        return take(observations, 0), rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> np.ndarray:
        """The current mask as booleans, as sb3-contrib asks for it."""
        return self._batch.masks()[0]

    def render(self) -> Any:
        self._renderer.refresh()
        return self._renderer.render()

    def close(self) -> None:
        self._renderer.close()

    @property
    def made_with(self) -> dict[str, Any]:
        """Its games and keywords, as plain values."""
        return self._batch.made_with()

    def set_starts(self, pool: Any) -> None:
        """Let later games start from `pool`, which is what the keyword `starts` takes. None lifts it."""
        self._batch.set_starts(pool)

    def states(self) -> States:
        """The position now, as `States` of one. It holds the unseen cards too."""
        return self._batch.states(0)

    def shown(self) -> Game:
        """The position, as far as the player is shown it. It is for reading moves, not for playing them."""
        return self._batch.shown_game(0)

    def own_moves(self) -> list[int]:
        """The single moves of the episode so far, without those of autoplay."""
        if self._batch.keywords.shortcuts:
            return self._batch.line(0)
        return [] if self._batch.slots["over_at_start"][0] else self._played.copy()

    def is_won(self) -> bool:
        return bool(self._batch.slots["progress"][0] == 1)

    def game(self) -> Game:
        """A copy of the episode so far, with every single move. It holds the unseen cards too."""
        batch = self._batch
        batch.check_dealt()
        slot, rules, reveal = batch.slots[0], batch.rules_of(0), batch.keywords.reveal
        if slot["source"] == FROM_DEAL:
            game = Game(rules.name, int(slot["deal"]), reveal=reveal)
        elif slot["source"] == FROM_DECK:
            game = Game(rules.name, layout=deck_layout(rules, slot["deck"]), reveal=reveal)
        else:
            game = self._first.copy()
        for action in self.own_moves():
            game.play(action, autoplay=batch.keywords.autoplay)
        return game
