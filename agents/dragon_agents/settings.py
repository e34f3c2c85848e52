"""Everything that defines a training run. Each field is a flag, and a key of a settings file."""

import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, JsonValue, TypeAdapter, ValidationError

import dragon_env
from dragon_agents import classes
from dragon_env import GAMES
from dragon_env.toolkit import find_rules, open_game, read_json

LEARNERS = {
    "ppo": "dragon_agents.ppo:PPOLearner",
    "fast-ppo": "dragon_agents.fast_ppo:FastPPOLearner",
    "judge": "dragon_agents.judge_learner:JudgeLearner",
}
POLICIES = ("card", "mlp")
SUITE = "suite"
MAX_SETTINGS_BYTES = 1 << 16
MAX_ROLLOUT = 1 << 20
FIRST_TRAINING_DEAL = 1 << 32

_FOR_TORCH = (
    *("policy", "policy_keywords", "observation", "width", "rounds", "derived"),
    *("autoplay", "memory", "reveal", "optimizer", "weight_decay", "max_grad_norm"),
)
_FOR_PPO = (
    *("reward", "shortcuts", "starts", "rollout_steps", "epochs"),
    *("gamma", "gae_lambda", "clip_range", "entropy_weight", "value_weight"),
)
_FOR_JUDGE = ("nodes", "trace", "outcomes")
_UNUSED_BY = {
    "ppo": (*_FOR_JUDGE, "thinning", "threads"),
    "fast-ppo": (*_FOR_JUDGE, *_FOR_TORCH),
    "judge": (*_FOR_PPO, *_FOR_TORCH, "thinning"),
}
_BY_LEARNER: Any = None
_USUAL = {
    "rollout_steps": 16,
    "batch_size": 512,
    "learning_rate": 3e-3,
    "entropy_weight": 0.01,
    "gae_lambda": 0.9,
    "value_weight": 2.0,
    "eval_every": 100_000,
    "outcomes": 1,
}
_JUDGE = _USUAL | {"outcomes": 24}
_FAST = _USUAL | {"rollout_steps": 32, "batch_size": 1024, "learning_rate": 5e-3, "entropy_weight": 0.02}
# Cards show every few moves, and their luck swamps the advantages, so it leans on the value instead.
_FAST_IN_A_DRAGON = _FAST | {"learning_rate": 2e-3, "gae_lambda": 0.2, "value_weight": 8.0}
_FAST_EVALUATIONS = 10  # in a long run, which would else spend most of its time on them


def is_suite(game: Any) -> bool:
    """Whether `game` stands for all the training games of the suite. A user's game of that name wins."""
    return isinstance(game, str) and game.strip().lower() == SUITE and SUITE not in map(str.lower, GAMES)


def game_name(text: str) -> str:
    """The name under which a run stores a value of `--game`."""
    return SUITE if is_suite(text) else open_game(text).name


def _about(description: str, low: float | None = None, high: float | None = None) -> Any:
    return Field(description=description, ge=low, le=high)


@dataclass(frozen=True)
class Settings:
    """A run's settings. docs/training.md has them as a table."""

    game: Annotated[str, _about("a game's name, suite, a JSON file of rules, or module:name")] = "dragon"
    steps: Annotated[int, _about("steps, or with shortcuts choices; rounded up to rollouts", 1)] = 1_000_000
    seed: Annotated[int, _about("sets the first weights and the training deals", 0)] = 0

    policy: Annotated[Any, _about("card, mlp, or your own as module:Class")] = "card"
    width: Annotated[
        int, _about("numbers that describe a card; the MLP's layers have twice that", 1, 1024)
    ] = 32
    rounds: Annotated[int, _about("times that each card reads its neighbours", 0, 16)] = 1

    reward: Annotated[Literal["progress", "win"] | None, _about("by default win, where wins are common")] = (
        None
    )
    autoplay: Annotated[bool, _about("the environment plays safe cards up")] = True
    reveal: Annotated[bool, _about("show every card")] = False
    shortcuts: Annotated[bool | None, _about("one action is one real choice, where the rest allows it")] = (
        None
    )

    envs: Annotated[int, _about("games played at once", 1)] = 256
    rollout_steps: Annotated[int, _about("steps of each game between updates", 2, MAX_ROLLOUT)] = _BY_LEARNER
    batch_size: Annotated[int, _about("steps in a minibatch", 2, MAX_ROLLOUT)] = _BY_LEARNER
    epochs: Annotated[int, _about("passes over each rollout", 1)] = 1
    learning_rate: Annotated[float, _about("at its highest; see schedule and warmup", 0, 100)] = _BY_LEARNER
    gamma: Annotated[float, _about("the discount", 0, 1)] = 0.998
    gae_lambda: Annotated[float, _about("the lambda of advantage estimation", 0, 1)] = _BY_LEARNER
    clip_range: Annotated[float, _about("PPO's clipping", 0, 100)] = 0.2
    entropy_weight: Annotated[float, _about("weight of the entropy bonus", 0, 100)] = _BY_LEARNER
    value_weight: Annotated[float, _about("weight of the value loss", 0, 100)] = _BY_LEARNER

    eval_every: Annotated[int, _about("steps between evaluations, which write checkpoints", 1)] = _BY_LEARNER
    eval_deals: Annotated[
        int, _about("how many validation deals, from the first on", 1, len(dragon_env.VALIDATION_DEALS))
    ] = 2_000

    budget: Annotated[int | None, _about("in place of steps: single moves, never passed", 1)] = None
    derived: Annotated[bool, _about("the per-card policy also reads the derived features")] = True
    memory: Annotated[bool, _about("the observation remembers the stock")] = True
    starts: Annotated[int | None, _about("train on only this many fixed deals", 1, 1_000_000)] = None
    init: Annotated[str | None, _about("start from these weights: shipped ones, a file or a run")] = None
    observation: Annotated[
        Literal["planes", "compact", "cards"], _about("what your own policy reads: planes, compact or cards")
    ] = "planes"
    policy_keywords: Annotated[
        dict[str, JsonValue] | None, _about("for your own policy's class, as JSON")
    ] = None
    rules: Annotated[dict[str, JsonValue] | None, _about("the rules of a game of your own, as JSON")] = None
    learner: Annotated[Literal["ppo", "fast-ppo", "judge"], _about("ppo, fast-ppo or judge")] = "ppo"
    nodes: Annotated[int, _about("the judge's budget for a stretch of self-play", 1, 2000)] = 32
    trace: Annotated[float, _about("the judge's lambda, from turn to turn", 0, 1)] = 0.5
    thinning: Annotated[
        float, _about("how readily fast-ppo passes over steps of small advantage", 0, 100)
    ] = 2.0
    threads: Annotated[int | None, _about("for fast-ppo and judge; by default one a core", 1, 256)] = None

    schedule: Annotated[
        Literal["linear", "cosine", "constant"], _about("how the learning rate falls to 0, if it does")
    ] = "linear"
    warmup: Annotated[float, _about("the share of the run in which the learning rate rises", 0, 1)] = 0.0
    optimizer: Annotated[Literal["adam", "adamw"], _about("adam or adamw")] = "adam"
    weight_decay: Annotated[float, _about("that of adamw", 0, 100)] = 0.0
    max_grad_norm: Annotated[float, _about("a longer gradient is scaled down to this", 1e-6, 1e9)] = 0.5
    outcomes: Annotated[int, _about("among which the judge measures a turn's luck", 1, 100)] = _BY_LEARNER

    def __post_init__(self) -> None:
        if isinstance(self.policy, type):
            self._set("policy", classes.name_of(self.policy))
        if isinstance(self.game, dragon_env.Rules):
            self._set("game", find_rules(self.game).name)
        left_to_learner = [name for name in _USUAL if getattr(self, name) is _BY_LEARNER]
        for name in (name for name in TYPES if name not in left_to_learner):
            self._set(name, _checked(name, getattr(self, name)))
        self._resolve_game()
        for name in left_to_learner:
            self._set(name, self._learners_defaults()[name])
        if self.shortcuts is None:  # they play safe cards up, and reach into a stock that must be remembered
            self._set("shortcuts", self.learner != "judge" and self.autoplay and self.memory)
        if self.reward is None:
            # Progress pays for wandering through lost games, but it is needed where wins may be too rare.
            wins_are_common = self.shortcuts and self.policy == "card" and self.rules is None
            self._set("reward", "win" if wins_are_common else "progress")
        if not isinstance(self.policy, str) or not (self.policy in POLICIES or ":" in self.policy):
            raise ValueError(
                f"policy must be 'card', 'mlp', a class or 'module:Class', not {self.policy!r:.60}"
            )
        for name, reason in self._idle_settings():
            if getattr(self, name) != _LEFT_OUT[name]:
                raise ValueError(f"{name} has no effect {reason}: leave it out")
        if self.on_suite:
            self._check_suite()
        if self.learner == "fast-ppo" and not self.shortcuts:
            raise ValueError("fast-ppo always plays with shortcuts")
        if self.learner != "judge":
            self._check_rollout(self.envs * self.rollout_steps)

    def _learners_defaults(self) -> dict[str, float]:
        if self.learner != "fast-ppo":
            return _JUDGE if self.learner == "judge" else _USUAL
        rules = GAMES.get(self.game)  # the suite is refused later
        defaults = _FAST_IN_A_DRAGON if rules and rules.same_suit and not rules.draw else _FAST
        return defaults | {"eval_every": max(self.length // _FAST_EVALUATIONS, _FAST["eval_every"])}

    def _check_suite(self) -> None:
        if self.learner != "ppo":
            raise ValueError(f"the {self.learner} learner plays one game: only ppo trains on the suite")
        if self.eval_deals < (games := len(dragon_env.suite("train"))):
            raise ValueError(f"eval_deals must be at least {games}, as the suite's games share them out")

    def _check_rollout(self, steps: int) -> None:
        if steps > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps must be at most {MAX_ROLLOUT}")
        if self.budget is not None and self.budget < steps:
            raise ValueError("budget must hold at least one rollout, of envs times rollout_steps")
        if steps % self.batch_size:
            raise ValueError("batch_size must divide envs times rollout_steps")

    @property
    def length(self) -> int:
        """Of the run: its budget, or else its steps."""
        return self.budget or self.steps

    @property
    def on_suite(self) -> bool:
        """Whether each episode draws one of the suite's training games."""
        return self.game == SUITE and self.rules is None

    @property
    def env_id(self) -> str:
        return "SolitaireSuite-v0" if self.on_suite else find_rules(self.game).env_id

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _resolve_game(self) -> None:
        """A user's own rules become part of the settings, so that they go wherever the run goes."""
        if self.rules is not None:
            rules = dragon_env.Rules.from_dict(self.rules)
            dragon_env.register(rules)
            if find_rules(self.game) != rules:
                raise ValueError(f"the game is {self.game}, but the rules are those of {rules.name}")
        elif is_suite(self.game):
            self._set("game", SUITE)
            return
        else:
            rules = find_rules(self.game)
        self._set("game", rules.name)
        self._set("rules", None if rules.shipped else rules.to_dict())

    def _idle_settings(self) -> Iterator[tuple[str, str]]:
        """The settings that this run would ignore, each with the reason."""
        yield from ((name, f"on the {self.learner} learner") for name in _UNUSED_BY[self.learner])
        if self.optimizer != "adamw":
            yield "weight_decay", "but with the optimizer adamw"
        if self.policy in POLICIES:
            yield from ((name, "but on a policy of your own") for name in ("observation", "policy_keywords"))
        else:
            yield "width", "on a policy of your own, which takes policy_keywords"
        if self.policy != "card":
            yield from ((name, "but on the per-card policy") for name in ("rounds", "derived"))
        if self.budget is not None:
            yield "steps", "beside a budget"
        if self.shortcuts:
            yield "autoplay", "with shortcuts, which play safe cards up themselves"
        if not (self.on_suite or find_rules(self.game).draw):
            yield "memory", f"in {self.game}, which has no stock to draw from"

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Settings":
        for name in values:
            if name not in DEFAULTS:
                raise ValueError(f"unknown setting {name!r}: the settings are {', '.join(DEFAULTS)}")
        rules = values.get("rules")
        return cls(
            **{"game": rules.get("name"), **values} if isinstance(rules, dict) and "name" in rules else values
        )

    def keywords(self) -> dict[str, Any]:
        """The environment keywords that the policy trains under."""
        keywords = {
            "mask": "useful",
            "repeats": "mask",
            "observation": "cards" if self.policy == "card" else self.observation,
            "reward": self.reward,
            "autoplay": self.autoplay and not self.shortcuts,
            "reveal": self.reveal,
            "illegal": "ignore",
        } | ({"show_rules": True} if self.on_suite else {})  # so that its agent gets them in any game
        return keywords | {
            name: getattr(self, name)
            for name in ("shortcuts", "memory")
            if getattr(self, name) != _LEFT_OUT[name]
        }

    def training_deals(self) -> range | None:
        """The fixed deals of `starts`. They are the same for every seed."""
        return None if self.starts is None else range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + self.starts)


DEFAULTS = {field.name: field.default for field in fields(Settings) if field.default is not MISSING}
_LEFT_OUT = DEFAULTS | _USUAL | {"shortcuts": False, "reward": "progress"}
"""What each setting is where it has no effect."""
TYPES: dict[str, Any] = {field.name: field.type for field in fields(Settings)}


@functools.cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(TYPES[name])


def _checked(name: str, value: Any, strict: bool = True) -> Any:
    if isinstance(value, np.generic | os.PathLike):
        value = value.item() if isinstance(value, np.generic) else os.fspath(value)
    try:
        return _adapter(name).validate_python(value, strict=strict)
    except ValidationError as error:
        raise ValueError(f"{name}: {error.errors()[0]['msg']}, not {value!r:.60}") from None


def from_text(name: str, value: Any) -> Any:
    """The value of a setting, as typed after its flag."""
    return _checked(name, value, strict=False)


def read_settings_file(path: Path) -> dict[str, Any]:
    """The values in a settings file."""
    values = read_json(path, MAX_SETTINGS_BYTES)
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold a JSON object of settings")
    return values
