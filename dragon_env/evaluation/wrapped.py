"""Playing deals through a user's wrappers, with a single environment for each game."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.game import Game
from dragon_env.engine.rules import Rules
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.play import Attempt, Round, game_seed

Wrap = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(part) for key, part in value.items()}
    return value.copy() if isinstance(value, np.ndarray) else value


class _OneAttempt(gym.Wrapper[Any, Any, Any, Any]):
    """Lies under the user's wrappers. It picks the start, which they are not told, and keeps the score."""

    start_is_fixed = True

    def __init__(self, env: gym.Env[Any, Any], start: dict[str, Any]) -> None:
        super().__init__(env)
        self.opening = env.reset(options=start)
        self.steps = self.illegal = 0
        self.ending: Any = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self.steps and not self.ending:
            raise ValueError("a wrapper reset a game that was under way, but each deal gets one attempt")
        if seed is not None:
            gym.Env.reset(self.unwrapped, seed=int(seed))  # which only seeds `np_random`
        return _copied(self.opening[0]), _copied(self.opening[1])

    def step(self, action: Any) -> Any:
        if self.ending:
            return self.ending
        observation, _, terminated, truncated, info = outcome = self.env.step(action)
        self.steps, self.illegal = self.steps + 1, self.illegal + info["illegal"]
        if terminated or truncated:
            self.ending = observation, 0.0, terminated, truncated, dict(info)
        return outcome


def layers(env: Any) -> Iterator[Any]:
    """An environment's wrappers, from the outermost in."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def has_own_masks(env: Any) -> bool:
    """Whether some wrapper, such as `ActionMasker`, answers `action_masks` in place of the environment."""
    return any(hasattr(layer, "action_masks") for layer in layers(env))


def _freeze(env: Any) -> None:
    """Statistics that went on learning would make each game's inputs depend on its own past."""
    for layer in layers(env):
        if isinstance(layer, gym.wrappers.NormalizeObservation):
            if layer.obs_rms.count < 1:
                raise ValueError(
                    "wrap gives a NormalizeObservation with no statistics: set its obs_rms as in training"
                )
            layer.update_running_mean = False


def _new_env(rules: Rules, keywords: Keywords) -> Any:
    env = gym.make(rules.env_id, disable_env_checker=True, **keywords.as_dict())
    env.reset(seed=0)
    return env.unwrapped


def wrapped_game(
    rules: Rules, keywords: Keywords, start: dict[str, Any], wrap: Wrap, bare: Any = None
) -> tuple[Any, Any]:
    """The wrapped environment of one start, and the score-keeper inside it."""
    attempt = _OneAttempt(gym.wrappers.TimeLimit(bare or _new_env(rules, keywords), rules.step_limit), start)
    env = wrap(attempt)
    if not any(layer is attempt for layer in layers(env)):
        raise ValueError(f"wrap must return the environment that it is given, in wrappers, not {env!r:.80}")
    _freeze(env)
    return env, attempt


def stacked(space: gym.Space[Any], observations: list[Any]) -> Any:
    """Observations as a vector environment hands them over."""
    if isinstance(space, gym.spaces.Dict):
        return {key: stacked(space[key], [one[key] for one in observations]) for key in space}
    if isinstance(space, gym.spaces.Tuple):
        return tuple(stacked(part, [one[at] for one in observations]) for at, part in enumerate(space))
    return tuple(observations) if space.shape is None else np.array(observations, space.dtype)


class WrappedRound(Round):
    """The agent gets its observations and masks from the wrappers, and its actions go through them."""

    def __init__(self, rules: Rules, keywords: Keywords, starts: list[dict[str, Any]], wrap: Wrap) -> None:
        super().__init__(keywords, len(starts))
        self._step_limit, new = rules.step_limit, _new_env(rules, keywords)
        self._envs, self._attempts = zip(
            *(wrapped_game(rules, keywords, one, wrap, new.twin()) for one in starts), strict=True
        )
        self._cut_off = np.zeros(len(starts), np.bool_)

    def play(self, agent: Any, seed: int, illegal_limit: int | None = None) -> list[Attempt]:
        self._asks_for_masks = getattr(agent, "asks_for_masks", False) or has_own_masks(self._envs[0])
        return super().play(agent, seed, illegal_limit)

    def _note(self, game: int, observation: Any, info: dict[str, Any]) -> None:
        asks = self._asks_for_masks or "action_mask" not in info
        mask = self._envs[game].get_wrapper_attr("action_masks")() if asks else info["action_mask"]
        self._latest[game] = observation, mask

    def _begin(self, seed: int) -> np.ndarray:
        seeds = [game_seed(seed, attempt.opening[0]) for attempt in self._attempts]
        self._latest: dict[int, tuple[Any, Any]] = {}
        for game, env in enumerate(self._envs):
            self._note(game, *env.reset(seed=seeds[game]))
        return np.array(seeds, np.uint64)

    def _seen(self) -> tuple[Any, np.ndarray]:
        observations, masks = zip(*(self._latest[game] for game in self.games.tolist()), strict=True)
        return stacked(self._envs[0].observation_space, list(observations)), np.array(masks, np.bool_)

    def _shown(self, row: int) -> Game:
        return self._envs[self.games[row]].unwrapped.shown()

    def _step(self, actions: Any) -> np.ndarray:
        if np.ndim(actions) == 0 or len(actions) != len(self.games):
            raise ValueError(f"the agent must give one action for each of {len(self.games)} games")
        over = np.zeros(len(self.games), np.bool_)
        is_last = self.choices[self.games[0]] >= self._step_limit  # a wrapper may pass no action on
        for row, (game, action) in enumerate(zip(self.games.tolist(), actions, strict=True)):
            observation, _, terminated, truncated, info = self._envs[game].step(action)
            attempt = self._attempts[game]
            if attempt.ending:
                terminated, truncated = attempt.ending[2:4]
            if attempt.illegal:
                self.illegal[game] = attempt.illegal
            if terminated or truncated or is_last:
                over[row], self._cut_off[game] = True, not terminated
            else:
                self._note(game, observation, info)
        return over

    def _attempt(self, game: int) -> Attempt:
        solitaire = self._envs[game].unwrapped
        outcome = self._outcome(game, solitaire.is_won(), solitaire.own_moves(), self._cut_off[game])
        self._envs[game].close()
        return outcome
