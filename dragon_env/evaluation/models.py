"""Stable-Baselines3 models as agents: each is shown what it was shown in training, or it is refused."""

import copy
import inspect
import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.deals import FIRST_TRAINING_DEAL
from dragon_env.engine.rules import GAMES, Rules, find_rules
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.training_env import GIVE_WRAP, FrameStack, TrainingEnv
from dragon_env.evaluation.wrapped import Wrap, has_own_masks, stacked, wrapped_game
from dragon_env.extras import needs_extra
from dragon_env.observe.decoding import as_cards
from dragon_env.observe.kinds import keywords_of, shapes_of
from dragon_env.runs.identity import Identity, rules_digests, tensors_digest
from dragon_env.runs.weights import NETWORK

_NORMALISED = (
    "or, if that was VecNormalize, load the model with env=VecNormalize.load(...), and evaluate that"
)


def _arrays(observations: Any) -> list[np.ndarray]:
    return list(observations.values()) if isinstance(observations, dict) else [observations]


def _has_fractions(observations: Any) -> bool:
    return any((array % 1 != 0).any() for array in _arrays(observations))


def _are_ours(observations: Any, space: Any, rules: Rules) -> bool:
    """Whether our environment could have given this batch."""
    if isinstance(observations, dict):
        return not _has_fractions(observations) and all(
            ((space[key].low <= array) & (array <= space[key].high)).all()
            for key, array in observations.items()
        )
    try:
        as_cards(None if keywords_of(space).get("show_rules") else rules, observations)  # of any games
    except ValueError:
        return False
    return True


def _for_game(policy: Any, game: Any) -> Any:
    """A policy that knows its game decodes observations by it, so it gets a twin for another."""
    if game and getattr(policy, "game", game) != game:
        policy = copy.copy(policy)
        policy.game, policy.rules = game, find_rules(game)
    return policy


class Predictor:
    """A model or policy that plays deterministically, with a memory for each game if it has one."""

    batch_size = 1000  # each call of a network costs as much as 100 more positions in it
    asks_for_masks = True  # MaskablePPO calls `action_masks`, and never reads the mask in `info`

    def __init__(self, model: Any, wrap: Wrap | None = None) -> None:
        policy = _for_game(getattr(model, "policy", model), getattr(model, "game", None))
        env = model.get_env() if hasattr(model, "get_env") else None
        training = None if env is None else TrainingEnv(env)
        self._spaces = (
            getattr(training or model, "observation_space", None),
            getattr(model, "action_space", None),
        )
        self._note = getattr(training.action_space if training else self._spaces[1], "made_with", {})
        self.game = getattr(model, "game", None) or getattr(policy, "game", None) or self._note.get("game")
        self.rules = getattr(model, "rules", None) or getattr(policy, "rules", None)
        self.suite = [rules["name"] for rules in self._note.get("games", ())]
        """The games that its training drew from, if that was in `SolitaireSuite-v0`."""
        for name in ("protocol_labels", "training_budget"):
            if (stated := getattr(model, name, getattr(policy, name, None))) is not None:
                setattr(self, name, stated)
        trained_with = {**self._note.get("keywords", {}), **getattr(policy, "keywords", {})}
        trained_with.pop("repeats", None)  # a loop that training allowed is no reason to lose a game
        # A note names `show_rules` wherever the rules were shown. Without a note, the shapes may tell.
        shown = keywords_of(self._spaces[0]) | ({"show_rules": False} if self._note else {})
        self.keywords = {"observation": "planes", **shown, **trained_with}
        if model is not policy:
            self.keywords |= getattr(model, "keywords", {})
        self.wrap, self._filters = wrap, training.filters if training else []
        if training:
            self.wrap = training.completed(wrap) if wrap else training.own_wrap()
        self._needs_own_masks = bool(training and training.has_own_masks())
        self._last = None if self._filters else getattr(model, "_last_obs", None)
        # Only VecNormalize gives an on-policy model this attribute.
        normalised = getattr(model, "_last_original_obs", None) is not None and hasattr(model, "gae_lambda")
        self._lost_statistics = normalised and self._last is None and not self._filters
        # A whole model holds its environment and its log files, and could not go to a worker.
        is_stock = model.predict.__module__.startswith(("stable_baselines3.", "sb3_contrib."))
        self._model = policy if is_stock else model
        self._takes = set(inspect.signature(model.predict).parameters)
        self._is_stock = is_stock
        self.assumed: list[str] = []
        """What had to be assumed of its training, in short sentences."""
        if not training:
            self.assumed.append(
                "It was trained with no wrappers." if wrap is None else "It was trained in wrap."
            )
        self.start(np.zeros(0))

    @property
    def identity(self) -> Identity:
        """Who plays, by the weights that the model has now."""
        tensors = self._model.state_dict() if hasattr(self._model, "state_dict") else {}
        content = {NETWORK + name: one.detach().cpu().numpy().tobytes() for name, one in tensors.items()}
        games = self._note.get("games") or [self._note[key] for key in self._note.keys() & {"rules"}]
        return Identity(
            weights_digest=tensors_digest(content) if content else None,
            player="policy" if self._is_stock else None,
            labels=["critic"] if self.keywords.get("critic") else [],
            trained=True,
            trained_on=rules_digests(map(Rules.from_dict, games)) or None,
        )

    def check(self, rules: Rules, keywords: Keywords) -> None:
        """Refuse broken weights, and inputs that are not those of the training, as far as that shows."""
        for name, weights in getattr(self._model, "named_parameters", tuple)():
            if not weights.isfinite().all():
                raise ValueError(f"this model's weights are not all finite: {name} holds NaN or infinity")
        if isinstance(self._spaces[0], gym.Space):
            self._check_wrapped(rules, keywords, self.wrap) if self.wrap else self._check_bare(
                rules, keywords
            )

    def _check_bare(self, rules: Rules, keywords: Keywords) -> None:
        space, actions = self._spaces
        trained_on = GAMES.get(self._note.get("game", ""), rules)
        if space not in (keywords.observation_space(rules), keywords.observation_space(trained_on)):
            raise ValueError(
                f"this model reads observations of shape {shapes_of(space)}, from a space that is not "
                f"that of observation={keywords.observation!r}: give the keywords that it was trained with, "
                f"or {GIVE_WRAP}"
            )
        if actions is not None and actions != gym.spaces.Discrete(N_ACTIONS):
            raise ValueError(f"this model's actions are {actions}, which are not ours: {GIVE_WRAP}")
        if self._lost_statistics or not (self._last is None or _are_ours(self._last, space, trained_on)):
            raise ValueError(
                f"something changed this model's observations in training: {GIVE_WRAP}; {_NORMALISED}"
            )

    def _check_wrapped(self, rules: Rules, keywords: Keywords, wrap: Wrap) -> None:
        (space, actions), env = (
            self._spaces,
            wrapped_game(rules, keywords, {"deal": FIRST_TRAINING_DEAL}, wrap)[0],
        )
        given, first = env.observation_space, stacked(env.observation_space, [env.reset(seed=0)[0]])
        env.close()
        # A model's space is that from before VecNormalize, for which `wrap` stands in if no filter does.
        if shapes_of(given) != shapes_of(space) or (self._filters and given != space):
            raise ValueError(f"this model was trained on observations from {space}, but wrap gives {given}")
        if actions is not None and actions != env.action_space:
            raise ValueError(f"this model's actions are {actions}, but wrap takes {env.action_space}")
        if self._needs_own_masks and not has_own_masks(env):
            raise ValueError(
                "this model was trained with masks of its own, as from ActionMasker, but wrap has none"
            )
        unscaled = not _has_fractions(first)
        if unscaled and (self._lost_statistics or (self._last is not None and _has_fractions(self._last))):
            raise ValueError(
                f"this model's observations were scaled in training: scale them in wrap; {_NORMALISED}"
            )

    def _stacks(self) -> list[FrameStack]:
        return [one for one in self._filters if isinstance(one, FrameStack)]

    def start(self, seeds: np.ndarray) -> None:
        self._games = np.arange(len(seeds))
        self._memory: Any = None
        for stack in self._stacks():
            stack.frames = []

    def __call__(self, observations: Any, masks: np.ndarray, games: np.ndarray) -> np.ndarray:
        rows, self._games = np.searchsorted(self._games, games), games
        for stack in self._stacks():
            stack.keep(rows)
        for change in self._filters:
            observations = change(observations)
        extra: dict[str, Any] = {"action_masks": masks} if "action_masks" in self._takes else {}
        if self._memory is not None:
            extra["state"] = tuple(part[:, rows] for part in self._memory)
        answer = self._model.predict(observations, deterministic=True, **extra)
        self._memory = answer[1] if "state" in self._takes else None
        return answer[0]


def load_zip(path: Path) -> Any:
    """The policy in a file that a model's `save` wrote, with what the file tells of its training."""
    with needs_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file
    print(f"Loading {path}: it holds pickles, which can run code. Load only what you trust.", file=sys.stderr)
    unused = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"))  # these break between Pythons
    try:
        facts, weights, _ = load_from_zip_file(path, custom_objects=unused, device="cpu")
        assert facts is not None
        spaces = facts["observation_space"], facts["action_space"]
        policy = facts["policy_class"](*spaces, lambda _: 0.0, **facts["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # a pickle may raise anything
        raise ValueError(f"{path} is no Stable-Baselines3 model that loads here: {error!r:.200}") from error
    for name in ("_last_obs", "protocol_labels", "training_budget"):
        setattr(policy, name, facts.get(name))
    policy.keywords = {**getattr(policy, "keywords", {}), **facts.get("keywords", {})}
    return policy
