"""Stable-Baselines3 models as agents: each is shown what it was shown in training, or it is refused."""

import copy
import inspect
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.deals import FIRST_TRAINING_DEAL
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.model_record import ATTRIBUTE, ModelRecord, Surroundings, is_network, policy_digest
from dragon_env.evaluation.scaling import are_ours, has_fractions, was_normalised
from dragon_env.evaluation.training_env import GIVE_WRAP, FrameStack, TrainingEnv, make_filter, plain_shapes
from dragon_env.evaluation.wrapped import Wrap, has_own_masks, stacked, wrapped_game
from dragon_env.extras import needs_extra
from dragon_env.observe.kinds import keywords_of, shapes_of
from dragon_env.runs.identity import Identity, rules_digests

_NORMALISED = (
    "or, if that was VecNormalize, load the model with env=VecNormalize.load(...), and evaluate that"
)
_DECLARED = ("protocol_labels", "training_budget", "fingerprint")
_STOCK = ("stable_baselines3.", "sb3_contrib.")


def _first_surroundings(model: Any) -> Surroundings:
    """A model keeps the action space of its first environment, whatever it is given later."""
    return Surroundings.noted([getattr(getattr(model, "action_space", None), "made_with", {})])


def earlier_identity(model: Any) -> Identity:
    """Who a model is, by all but its present environment."""
    record = ModelRecord.read(getattr(model, ATTRIBUTE, None))
    identity = record.identity_of(model.policy) if record else Identity()
    labels = getattr(getattr(model, "policy", model), "network_labels", ())
    return _first_surroundings(model).added_to(identity.with_labels(*labels))


class Predictor:
    """A model or policy that plays deterministically, with a memory for each game if it has one.

    It plays as in its present environment; with none, as its record says; or else as in its first one.
    """

    batch_size = 1000  # each call of a network costs as much as 100 more positions in it
    asks_for_masks = True  # MaskablePPO calls `action_masks`, and never reads the mask in `info`

    def __init__(self, model: Any, wrap: Wrap | None = None) -> None:
        self._policy = policy = getattr(model, "policy", model)
        env = model.get_env() if hasattr(model, "get_env") else None
        training = None if env is None else TrainingEnv(env)
        record = ModelRecord.read(getattr(model, ATTRIBUTE, None))
        self._record = None if training else record
        self._in = training.surroundings() if training else record or _first_surroundings(model)
        self._space = getattr(training or model, "observation_space", None)
        self._actions = getattr(model, "action_space", None)
        self._last = getattr(model, "_last_obs", None)  # None until it has played in its present environment
        self._identity = earlier_identity(model)
        if training and self._last is not None:
            self._identity = self._in.added_to(self._identity)
        self.assumed: list[str] = []
        """What had to be assumed of its training, in short sentences."""
        self._find_game(model, is_known=bool(self._in.games and (training or record)))
        self._find_keywords(model, is_live=bool(training))
        self.wrap = wrap
        self._lost_statistics: bool | None = False
        if training:
            self.wrap = training.completed(wrap) if wrap else training.own_wrap()
            self._check_statistics(model, training, record)
        elif record and record.is_of(policy):
            if record.wrappers and not (wrap or record.needs_wrap):
                self.assumed.append(f"its wrappers {', '.join(record.wrappers)} change nothing of its play")
        elif isinstance(self._space, gym.Space):
            self._assume(model)
        for name in _DECLARED:
            if (stated := getattr(model, name, getattr(policy, name, None))) is not None:
                setattr(self, name, stated)
        # A whole model holds its environment and its log files, and could not go to a worker.
        self._model = self._policy if model.predict.__module__.startswith(_STOCK) else model
        self._takes = set(inspect.signature(model.predict).parameters)
        self._is_stock = (
            self._model is self._policy
            and is_network(policy)
            and all(
                type(part).__module__.startswith((*_STOCK, "torch.", "dragon_agents."))
                for part in policy.modules()
            )
        )
        self.simulated_moves = self.valued_positions = 0 if self._is_stock else None
        self.start(np.zeros(0))

    def _find_game(self, model: Any, is_known: bool) -> None:
        policy, self.games = self._policy, self._in.rules
        own = None if self._in.many or not self.games else self.games[0]
        self.game, self.rules = own and own.name, own
        for teller in ([] if is_known else [policy]) + [model]:
            if game := getattr(teller, "game", None):
                self.game, self.rules = game, getattr(teller, "rules", None)
        self.rules = getattr(model, "rules", None) or self.rules
        # A policy that knows its game decodes observations by it, also wherever it has trained since.
        if self.game and getattr(policy, "game", self.game) != self.game:
            rules = self.rules or find_rules(self.game)
            if rules_digests([rules])[0] not in (self._identity.trained_on or ()):
                self._policy = copy.copy(policy)
                self._policy.game, self._policy.rules = rules.name, rules

    def _find_keywords(self, model: Any, is_live: bool) -> None:
        trained_with = self._in.keywords | ({} if is_live else getattr(self._policy, "keywords", {}))
        trained_with.pop("repeats", None)  # a loop that training allowed is no reason to lose a game
        # A note names `show_rules` wherever the rules were shown. Without a note, the shapes may tell.
        shown = keywords_of(self._space) | ({"show_rules": False} if self._in.keywords else {})
        self.keywords = {"observation": "planes", **shown, **trained_with}
        if model is not getattr(model, "policy", model):
            self.keywords |= getattr(model, "keywords", {})

    def _assume(self, model: Any) -> None:
        games = "the games of its suite" if self._in.many else self.game or "the game that it is given"
        if model is self._policy or not getattr(model, "game", None):
            self.assumed.append(f"it was last trained in {games}")
        keywords = ", ".join(f"{name}={value}" for name, value in self.keywords.items())
        wrappers = "those of wrap" if self.wrap else "none"
        self.assumed += [f"its keywords were {keywords}", f"its wrappers were {wrappers}"]
        if self._in.normalises:  # it has trained on, so these are not its statistics
            self._lost_statistics, self._in = True, self._in.model_copy(update={"filters": []})

    def _check_statistics(self, model: Any, training: TrainingEnv, record: ModelRecord | None) -> None:
        if training.lacks_statistics and model.num_timesteps:
            raise ValueError(
                "this model has trained, but its VecNormalize is new: "
                "load the model with env=VecNormalize.load(...), and evaluate that"
            )
        if self._last is None and not self._in.normalises:
            is_current = record and record.is_of(model.policy)
            self._lost_statistics = record.normalises if record and is_current else was_normalised(model)
            if self._lost_statistics is None:
                self.assumed.append("no VecNormalize scaled its observations in training")

    @property
    def identity(self) -> Identity:
        """Who plays, by the weights that the model has now."""
        policy = self._policy
        if not is_network(policy):
            return self._identity
        digest = policy_digest(policy, self._in.filters)
        found = self._identity.but(weights_digest=digest, trained=True)
        return found.played_by(
            "policy" if self._is_stock else None, *["critic"] * bool(self.keywords.get("critic"))
        )

    def check(self, rules: Rules, keywords: Keywords) -> None:
        """Refuse broken weights, and inputs that are not those of the training, as far as that shows."""
        for name, weights in self._policy.named_parameters() if is_network(self._policy) else ():
            if not weights.isfinite().all():
                raise ValueError(f"this model's weights are not all finite: {name} holds NaN or infinity")
        if isinstance(self._space, gym.Space) and self.wrap:
            self._check_wrapped(rules, keywords, self.wrap)
        elif isinstance(self._space, gym.Space):
            self._check_bare(rules, keywords)

    def _check_bare(self, rules: Rules, keywords: Keywords) -> None:
        if self._record and self._record.needs_wrap:
            raise ValueError(f"this model was trained through {', '.join(self._in.wrappers)}: {GIVE_WRAP}")
        changed = f"something changed this model's observations in training: {GIVE_WRAP}; {_NORMALISED}"
        if self._lost_statistics:
            raise ValueError(changed)
        trained_on = self.games[0] if self.games and not self._in.many else rules
        spaces = keywords.observation_space(rules), keywords.observation_space(trained_on)
        if self._record and self._in.filters:  # its own space is that from after them
            fits = plain_shapes(spaces[0]) == self._in.shapes
        else:
            fits = self._space in spaces
        if not fits:
            raise ValueError(
                f"this model reads observations of shape {shapes_of(self._space)}, from a space that is not "
                f"that of observation={keywords.observation!r}: give the keywords that it was trained with, "
                f"or {GIVE_WRAP}"
            )
        if self._actions is not None and self._actions != gym.spaces.Discrete(N_ACTIONS):
            raise ValueError(f"this model's actions are {self._actions}, which are not ours: {GIVE_WRAP}")
        is_shown = self._last is not None and not (self._in.filters or len(self.games) > 1)
        if is_shown and not are_ours(self._last, self._space, trained_on):
            raise ValueError(changed)

    def _check_wrapped(self, rules: Rules, keywords: Keywords, wrap: Wrap) -> None:
        env = wrapped_game(rules, keywords, {"deal": FIRST_TRAINING_DEAL}, wrap)[0]
        given, first = env.observation_space, stacked(env.observation_space, [env.reset(seed=0)[0]])
        env.close()
        if record := self._record:
            if plain_shapes(given) != record.shapes or (has_fractions(first) and not record.needs_wrap):
                self._in = self._in.model_copy(update={"filters": []})  # `wrap` does their work
                self._lost_statistics = record.normalises
            if record.needs_wrap:
                self.assumed.append(f"wrap does what {', '.join(record.wrappers)} did in its training")
        if self._in.filters:
            fits = bool(record) or given == self._space
        else:  # a model's space is that from before VecNormalize, for which `wrap` may stand in
            fits = shapes_of(given) == shapes_of(self._space)
        if not fits:
            raise ValueError(
                f"this model was trained on observations from {self._space}, but wrap gives {given}"
            )
        if self._actions is not None and self._actions != env.action_space:
            raise ValueError(f"this model's actions are {self._actions}, but wrap takes {env.action_space}")
        if self._in.own_masks and (not record or record.needs_wrap) and not has_own_masks(env):
            raise ValueError(
                "this model was trained with masks of its own, as from ActionMasker, but wrap has none"
            )
        was_scaled = self._last is not None and not self._in.filters and has_fractions(self._last)
        if (self._lost_statistics or was_scaled) and not has_fractions(first):
            raise ValueError(
                f"this model's observations were scaled in training: scale them in wrap; {_NORMALISED}"
            )

    def start(self, seeds: np.ndarray) -> None:
        self._games = np.arange(len(seeds))
        self._memory: Any = None
        self._filters = list(map(make_filter, self._in.filters))

    def __call__(self, observations: Any, masks: np.ndarray, games: np.ndarray) -> np.ndarray:
        rows, self._games = np.searchsorted(self._games, games), games
        for change in self._filters:
            if isinstance(change, FrameStack):
                change.keep(rows)
            observations = change(observations)
        extra: dict[str, Any] = {"action_masks": masks} if "action_masks" in self._takes else {}
        if self._memory is not None:
            extra["state"] = tuple(part[:, rows] for part in self._memory)
        if self.valued_positions is not None:
            self.valued_positions += len(games)
        answer = self._model.predict(observations, deterministic=True, **extra)
        self._memory = answer[1] if "state" in self._takes else None
        return answer[0]


class SavedModel(SimpleNamespace):
    """The `policy` in a zip, with what the zip tells of its training."""


def load_zip(path: Path) -> SavedModel:
    """From a file that a model's `save` wrote."""
    with needs_extra("train"):
        import torch
        from sb3_contrib.ars.policies import ARSPolicy
        from stable_baselines3.common.save_util import load_from_zip_file
    print(f"Loading {path}: it holds pickles, which can run code. Load only what you trust.", file=sys.stderr)
    unused = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"))  # these break between Pythons
    try:
        facts, weights, _ = load_from_zip_file(path, custom_objects=unused, device="cpu")
        assert facts is not None
        spaces, kind = (facts["observation_space"], facts["action_space"]), facts["policy_class"]
        with torch.random.fork_rng(devices=[]):  # a training that is under way keeps its random numbers
            schedule = [] if issubclass(kind, ARSPolicy) else [lambda _: 0.0]
            policy = kind(*spaces, *schedule, **facts["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # a pickle may raise anything
        raise ValueError(f"{path} is no Stable-Baselines3 model that loads here: {error!r:.200}") from error
    kept = "observation_space", "action_space", "_last_obs", "keywords", ATTRIBUTE, *_DECLARED[:2]
    return SavedModel(
        policy=policy, predict=policy.predict, **{name: facts[name] for name in kept if name in facts}
    )
