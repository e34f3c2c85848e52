"""The functions that JAX traces, and all that they can check before they have values."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.registration import parse_env_id

from dragon_env.engine.arguments import check_choice, whole_number
from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.envs.batch import Batch
from dragon_env.envs.games import parse_games
from dragon_env.envs.keywords import Keywords
from dragon_env.jax.callbacks import as_rows, on_host
from dragon_env.jax.host import OUTCOME, REFUSED, WAIT, Answer, Host
from dragon_env.jax.seals import Sealed
from dragon_env.jax.state import State
from dragon_env.registry import SUITE_ID
from dragon_env.states import States

_MOST_REMEMBERED = 10_000


def make(
    game: str | Rules = "dragon", *, auto_reset: bool = False, keep_final: bool = False, **keywords: Any
) -> "Env":
    """A registered game or the suite's environment, with the keywords that Gymnasium's takes.

    With `auto_reset`, a step that ends a game starts the next. With `keep_final`, `state.final` holds what
    the game showed before such a reset.

    With `repeats="mask"`, a state has room for a position for each step, and grows from 1 kB to as much as
    9 kB. `init(jax.random.key(n))` gives the deal of Gymnasium's `reset(seed=n)`.
    """
    name = SUITE_ID if game == SUITE_ID else find_rules(game).name
    starts, games = keywords.pop("starts", None), keywords.pop("games", None)
    longest = max(rules.step_limit for rules in parse_games(name, games) or [find_rules(name)])
    limit = keywords.pop("max_episode_steps", longest)
    parsed = Keywords.parse(keywords)
    check_choice("auto_reset", auto_reset, (False, True))
    check_choice("keep_final", keep_final, (False, True))
    if parsed.observation == "text":
        raise ValueError('observation="text" is no array, so JAX cannot hold it')
    if parsed.illegal == "raise":
        raise ValueError('illegal="raise" cannot work in traced code: read state.illegal instead')
    model = Batch(name, parsed, 1, limit, starts=starts, games=games)
    return Env(model, limit, bool(auto_reset), bool(keep_final))


def _key_count(model: Batch, limit: Any) -> int:
    """A batch makes room for more remembered positions as it needs it, but JAX's arrays cannot grow."""
    if model.keywords.repeats == "allow" or model.keywords.shortcuts:
        return model.keys.shape[1]
    return 1 + whole_number(limit, 'with repeats="mask", max_episode_steps', 1, _MOST_REMEMBERED)


def _key_words(key: Any, batch: tuple[int, ...]) -> jax.Array:
    words = jax.random.key_data(key)
    if words.shape[:-1] != batch:
        raise ValueError(f"key must have shape {batch}, one for each game, not {words.shape[:-1]}")
    return words


def _action_word(action: Any, batch: tuple[int, ...]) -> jax.Array:
    action = jnp.asarray(action)
    if action.shape != batch or not jnp.issubdtype(action.dtype, jnp.integer):
        raise ValueError(f"action must be integers of shape {batch}, not {action.dtype} of {action.shape}")
    in_range = (action >= 0) & (action <= min(N_ACTIONS - 1, jnp.iinfo(action.dtype).max))
    return jnp.where(in_range, action.astype(jnp.uint32), REFUSED)


class Env:
    """What `make` returns. Its functions take one game, or a batch with the same leading axes throughout.

    It has `num_actions`, `num_players`, `observation_shape`, its `keywords`, and the `Rules` of its `games`.
    """

    num_actions = N_ACTIONS
    num_players = 1

    def __init__(self, model: Batch, limit: Any, auto_reset: bool, keep_final: bool) -> None:
        self.games, self.keywords = model.games, model.keywords.as_dict()
        self._auto_reset, self._key_count = auto_reset, _key_count(model, limit)
        settings = self.keywords | {"max_episode_steps": limit, "auto_reset": auto_reset}
        settings["keep_final"] = keep_final
        self._name = ", ".join(
            [*(one.name for one in self.games), *(f"{k}={v}" for k, v in settings.items())]
        )
        self._host = Host(model, self._name, auto_reset, keep_final)
        # A first step tells the shapes, and compiles the kernels outside JAX's threads.
        games, words = Sealed.zeros(1, self._key_count), np.zeros((1, 3), np.uint32)
        self._host.init(games, words)
        answer = self._host.step(games, words)
        self._one_game, self._one_answer = jax.tree.map(lambda leaf: leaf[0], (games, answer))
        self.observation_shape = jax.tree.map(lambda leaf: leaf.shape, self._one_answer.observation)

    @property
    def id(self) -> str:
        """The game's name, as `make` takes it."""
        return SUITE_ID if self._host.env_id == SUITE_ID else self.games[0].name

    @property
    def version(self) -> str:
        """That of the game's Gymnasium id, such as "v0". It changes only if the games do."""
        return f"v{parse_env_id(self._host.env_id)[2] or 0}"

    def __repr__(self) -> str:
        return f"<dragon_env.jax.Env: {self._name}>"

    def _batch_of(self, state: State) -> tuple[int, ...]:
        """The leading axes of a state, which is checked as far as it can be without its values."""
        if not isinstance(state, State):
            raise ValueError(f"state must be a dragon_env.jax.State, not {type(state).__name__}")
        if state._made_by != self._name:
            raise ValueError(f"this state is of another environment ({state._made_by}), not of {self}")
        batch = jnp.shape(state.terminated)
        for found, wanted in zip(state._games, self._one_game, strict=True):
            if (found.shape, found.dtype) != (batch + wanted.shape, wanted.dtype):
                raise ValueError(
                    f"this state is damaged: it has {found.dtype} of shape {found.shape} "
                    f"in place of {wanted.dtype} of shape {batch + wanted.shape}"
                )
        return batch

    def _state(self, games: Sealed, answer: Answer) -> State:
        """The state that one answer makes, with nothing of earlier steps."""
        outcome = {name: answer.outcome[..., at] for at, name in enumerate(OUTCOME)}
        rewards, game, steps, played = (outcome.pop(name) for name in ("rewards", "game", "steps", "played"))
        return State(
            observation=answer.observation,
            legal_action_mask=answer.mask,
            rewards=rewards[..., None],
            steps=steps.astype(jnp.int32),
            game=game.astype(jnp.int32),
            revealed=answer.revealed,
            final=answer.final,
            current_player=jnp.zeros_like(steps, jnp.int32),
            _step_count=played.astype(jnp.int32),
            _games=games,
            env_id=self.id,
            _made_by=self._name,
            **{name: flag != 0 for name, flag in outcome.items()},
        )

    def init(self, key: jax.Array) -> State:
        """A new game, on the training deal that this key picks, or on one of `starts`."""
        words = jax.random.key_data(key)
        games = jax.tree.map(lambda one: jnp.zeros(words.shape[:-1] + one.shape, one.dtype), self._one_game)
        return self._state(*on_host(self._host.init, self._one_answer, games, words))

    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """The state after an action. The deal holds all chance, so only `auto_reset` reads `key`."""
        batch = self._batch_of(state)
        word, finished = _action_word(action, batch), jnp.logical_or(state.terminated, state.truncated)
        if not self._auto_reset:
            words = jnp.where(finished, WAIT, word)[..., None]
        elif key is None:
            raise ValueError("with auto_reset=True, step needs a key, which picks the next deal")
        else:
            words = jnp.concatenate([word[..., None], _key_words(key, batch)], axis=-1)
        new = self._state(*on_host(self._host.step, self._one_answer, state._games, words))
        played, waited = new._step_count > 0, finished & (not self._auto_reset)
        terminated = new.terminated | (waited & state.terminated)
        # After a reset, `steps` are still the old game's. Ours leaves its flags set, but pgx's clears them.
        is_first = played & (finished | (state._step_count == 0))
        return dataclasses.replace(
            new,
            terminated=terminated,
            truncated=new.truncated | (waited & state.truncated),
            won=jnp.where(waited & ~new.damaged, state.won, new.won),
            illegal=jnp.where(played, new.illegal, state.illegal),
            steps=new.steps + ~is_first * state.steps,
            _step_count=~(terminated & self._auto_reset) * (new._step_count + state._step_count),
        )

    def observe(self, state: State, player_id: Any = None) -> Any:
        """The game's own observation, whatever a wrapper put in the state. There is only the player 0."""
        words = jnp.zeros((*self._batch_of(state), 1), jnp.uint32)
        return on_host(self._host.observe, self._one_answer, state._games, words)[1].observation

    def resample(self, state: State, key: jax.Array) -> State:
        """The same state with its unseen cards dealt anew, with no regard to where they lay."""
        words = _key_words(key, self._batch_of(state))
        if not self.keywords.get("memory", True) and any(rules.draw for rules in self.games):
            raise ValueError("resample would keep the stock cards that memory=False hides, so it would peek")
        new = self._state(*on_host(self._host.resample, self._one_answer, state._games, words))
        return dataclasses.replace(
            state,
            observation=new.observation,
            legal_action_mask=new.legal_action_mask,
            terminated=jnp.logical_or(state.terminated, new.damaged),
            won=jnp.logical_and(state.won, ~new.damaged),
            rewards=jnp.where(new.damaged[..., None], 0, state.rewards),
            damaged=new.damaged,
            revealed=new.revealed,
            final=new.final,
            _games=new._games,
        )

    def from_states(self, states: States) -> State:
        """A batch of games that start from these positions. It cannot be traced."""
        games = Sealed.zeros(len(states) if isinstance(states, States) else 1, self._key_count)
        answer = self._host.from_states(games, states)
        return self._state(*jax.tree.map(jnp.asarray, (games, answer)))

    def to_states(self, state: State) -> States:
        """The positions of a batch, whose leading axes become one. It cannot be traced."""
        batch = self._batch_of(state)
        if len(self.games) > 1:
            raise ValueError(f"States are of one game, but this environment plays {len(self.games)}")
        return self._host.to_states(jax.tree.map(np.ndarray.copy, as_rows(state._games, batch)))
