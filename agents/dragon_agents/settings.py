"""What defines a training run, whichever its learner. Each field is a flag, and a key of a settings file."""

import functools
import os
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import Field as Declared
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field, JsonValue, TypeAdapter, ValidationError

import dragon_env
from dragon_agents import names
from dragon_env import GAMES, Rules
from dragon_env.toolkit import find_rules, parse_count

LEARNERS = {
    "ppo": "dragon_agents.learner_settings:PPOSettings",
    "fast-ppo": "dragon_agents.learner_settings:FastPPOSettings",
    "judge": "dragon_agents.learner_settings:JudgeSettings",
}
SUITE = "suite"
MAX_ROLLOUT = 1 << 20
_OFF = {"shortcuts": False, "reward": "progress", "outcomes": 1}  # where that is not the default


def is_suite(game: Any) -> bool:
    """Whether `game` stands for all the training games of the suite. A user's game of that name wins."""
    return isinstance(game, str) and game.strip().lower() == SUITE and SUITE not in map(str.lower, GAMES)


def about(description: str, low: float | None = None, high: float | None = None) -> Any:
    return Field(description=description, ge=low, le=high)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[Whole, BeforeValidator(lambda one: parse_count(one) if isinstance(one, str) else one)]
Code = Annotated[Any, BeforeValidator(lambda one: names.name_of(one) if callable(one) else one)]
Json = dict[str, JsonValue]


@dataclass(frozen=True, init=False)
class Settings:
    """A run's settings, as keywords. docs/settings.md lists them.

    Each `learner` has a subclass with its further settings, and that is what this gives. A setting that would
    have no effect is refused, unless it has its default.

    `steps` is rounded up to whole rollouts. A learning rate that falls would reach 0 one update after the
    last. The deals of `starts` are numbered from 2**32, and are the same for every seed. The policy "mlp" is
    the stock `MlpPolicy` on planes, with two layers. `threads` follows `OMP_NUM_THREADS` if that is set, and
    each of several seeds gets one.
    """

    game: Annotated[str | list[str], about("the game to train on, several games, or suite")] = "dragon"
    steps: Annotated[Count, about("the run's length, in the policy's choices or the judge's turns", 1)] = (
        1_000_000
    )
    seed: Annotated[Whole, about("sets the first weights and the training deals", 0)] = 0
    learner: Annotated[Literal["ppo", "fast-ppo", "judge"], about("the algorithm that trains")] = "ppo"
    budget: Annotated[Count | None, about("in place of steps: the most single moves to learn from", 1)] = None
    init: Annotated[str | None, about("start from these weights: shipped ones, a file or a run")] = None
    rules: Annotated[
        Json | list[Json] | None, about("the rules of your own games, as JSON; filled in from game")
    ] = None
    envs: Annotated[Whole, about("games played at once", 1)] = 256
    batch_size: Annotated[Whole, about("steps in a minibatch", 2, MAX_ROLLOUT)] = 512
    learning_rate: Annotated[float, about("the optimizer's learning rate, at its highest", 0, 100)] = 3e-3
    schedule: Annotated[
        Literal["linear", "cosine", "constant"], about("how the learning rate falls to 0, if it does")
    ] = "linear"
    warmup: Annotated[float, about("the share of the run in which the learning rate rises", 0, 1)] = 0.0
    eval_every: Annotated[Count, about("steps between validations, or with a budget single moves", 1)] = (
        100_000
    )
    eval_deals: Annotated[
        Count, about("how many deals each validation plays", 1, len(dragon_env.VALIDATION_DEALS))
    ] = 2_000

    implementation: ClassVar[str]
    """Its `Learner`, as `module:Class`."""
    of_the_network: ClassVar[tuple[str, ...]] = ()
    """The settings that shape its network and what that sees."""
    of_the_machine: ClassVar[tuple[str, ...]] = ()
    """Those that may differ between its seeds, and on resuming."""
    keeps_last: ClassVar[bool] = False
    """Whether its latest weights stand for a run, and not those that won most."""
    takes_callbacks: ClassVar[bool] = False
    shares_generators: ClassVar[bool] = False
    """Whether it draws from the random generators of the whole process."""

    def __new__(cls, game: Any = "dragon", steps: Any = 1_000_000, seed: Any = 0, **given: Any) -> "Settings":
        given |= {"game": _names(game), "steps": steps, "seed": seed}
        given = {name: checked(name, value) for name, value in given.items() if _is_given(name, value)}
        self = object.__new__(pkgutil.resolve_name(LEARNERS[given.get("learner", cls.learner)]))
        own = {field.name: given.get(field.name, field.default) for field in fields(self)}
        vars(self).update(own)
        vars(self).update(_resolved(self.game, self.rules))
        vars(self).update({name: value for name, value in self._defaults().items() if name not in given})
        others = [(name, f"on the {self.learner} learner") for name in given if name not in own]
        for name, reason in (*others, *self._idle()):
            if name in given and given[name] != _OFF.get(name, declared()[name].default):
                raise ValueError(f"{name} has no effect {reason}: leave it out")
        self._check()
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Settings.parse, (vars(self),)  # which registers a user's rules in another process

    @staticmethod
    def parse(values: Mapping[str, Any]) -> "Settings":
        """From a mapping, in which `rules` may stand for the game."""
        rules = values.get("rules")
        named = {"game": rules["name"]} if isinstance(rules, dict) and "name" in rules else {}
        return Settings(**{**named, **values})

    def _defaults(self) -> dict[str, Any]:
        """Those that are the learner's own, or follow from other settings."""
        return {}

    def _idle(self) -> Iterator[tuple[str, str]]:
        """The learner's settings that this run would ignore, each with the reason."""
        if self.budget is not None:
            yield "steps", "beside a budget"

    def _check(self) -> None:
        if self.eval_deals < (games := len(self.games)):
            raise ValueError(f"eval_deals must be at least {games}, as the games share them out")

    @property
    def hooks(self) -> dict[str, str]:
        """The names of the user's functions that it calls, by their settings."""
        return {}

    @property
    def labels(self) -> list[str]:
        """What help the method has, as docs/benchmark.md asks it to state."""
        return []

    @property
    def unit(self) -> str:
        """What `steps` counts."""
        raise NotImplementedError

    @property
    def length(self) -> int:
        """Of the run: its budget, or else its steps."""
        return self.budget or self.steps

    @property
    def on_suite(self) -> bool:
        """Whether its games are the suite's training games."""
        return self.game == SUITE and self.rules is None

    @property
    def only_game(self) -> str | None:
        """The name of its game. None if it trains on a set of games, and so plays any."""
        return None if self.on_suite or isinstance(self.game, list) else self.game

    @property
    def games(self) -> list[Rules]:
        """Those that it trains on."""
        return dragon_env.suite("train") if self.on_suite else [find_rules(one) for one in _listed(self.game)]


def _listed(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [] if values is None else [values]


def _names(game: Any) -> Any:
    if isinstance(game, list | tuple):
        return list(map(_names, game))
    return find_rules(game).name if isinstance(game, Rules) else game


def _resolved(game: str | list[str], rules: Any) -> dict[str, Any]:
    """A user's own rules become part of the settings, so that they go wherever the run goes."""
    for own in (stated := [Rules.from_dict(one) for one in _listed(rules)]):
        dragon_env.register(own)
    if is_suite(game) and not stated:
        return {"game": SUITE}
    groups = (dragon_env.suite("train") if is_suite(one) else [find_rules(one)] for one in _listed(game))
    games = [one for group in groups for one in group]
    if not games or len(set(games)) < len(games):
        raise ValueError("game must name one or more games, each once")
    if unused := [own.name for own in stated if own not in games]:
        raise ValueError(f"the game is {game}, but the rules are those of {unused[0]}")
    rules = [one.to_dict() for one in games if not one.shipped]
    if isinstance(game, list):
        return {"game": [one.name for one in games], "rules": rules or None}
    return {"game": games[0].name, "rules": rules[0] if rules else None}


@functools.cache
def declared() -> dict[str, Declared[Any]]:
    """The settings of all the learners, by name."""
    return {field.name: field for kind in LEARNERS.values() for field in fields(pkgutil.resolve_name(kind))}


def _is_given(name: str, value: Any) -> bool:
    if name not in declared():
        raise ValueError(f"unknown setting {name!r}: the settings are {', '.join(declared())}")
    return value is not None or name in ("game", "steps", "seed")


@functools.cache
def _adapter(name: str) -> TypeAdapter[Any]:
    kind: Any = declared()[name].type
    return TypeAdapter(kind)


def checked(name: str, value: Any, strict: bool = True) -> Any:
    """The value of a setting. It need not be `strict`ly of its type where it was typed after a flag."""
    if isinstance(value, np.generic | os.PathLike):
        value = value.item() if isinstance(value, np.generic) else os.fspath(value)
    try:
        return _adapter(name).validate_python(value, strict=strict)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error") or f"{fault['msg']}, not {value!r:.60}"
        raise ValueError(f"{name}: {cause}") from None
