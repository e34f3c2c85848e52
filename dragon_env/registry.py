"""Making a game known, to this package and to Gymnasium."""

from pathlib import Path

import gymnasium

from dragon_env.engine.rules import GAMES, IN_SUITE, SHIPPED, Rules, find_rules
from dragon_env.engine.suite import suite
from dragon_env.files import find_own, read_json

SUITE_ID = "SolitaireSuite-v0"
"""The environment in which each episode draws its game."""
_MAX_RULES_BYTES = 1 << 16


def _spellings(rules: Rules) -> set[str]:
    return {rules.name.lower(), rules.env_id.lower()}


def _tell_gymnasium(env_id: str, game: str, step_limit: int | None) -> None:
    gymnasium.register(
        env_id,
        entry_point="dragon_env.envs.single:SolitaireEnv",
        vector_entry_point="dragon_env.envs.vector:SolitaireVectorEnv",
        max_episode_steps=step_limit,
        kwargs={"game": game},
    )


def register(rules: Rules) -> None:
    """Make `rules` a game like the shipped ones. A name keeps its meaning, as results and weights use it."""
    if not isinstance(rules, Rules):
        raise ValueError(f"register takes a Rules, not {type(rules).__name__}")
    if GAMES.get(rules.name) == rules:
        return
    for other in (*GAMES.values(), *IN_SUITE.values()):
        for taken in _spellings(rules) & _spellings(other):
            raise ValueError(f"{taken!r} already names other rules, so choose another name and id: {other}")
    if rules.env_id in gymnasium.registry:
        raise ValueError(f"Gymnasium already has an environment {rules.env_id!r}: choose another id")
    try:
        _tell_gymnasium(rules.env_id, rules.name, rules.step_limit)
    except gymnasium.error.Error as error:
        raise ValueError(f"Gymnasium refuses the id {rules.env_id!r}: {error}") from None
    GAMES[rules.name] = rules


def open_game(text: str) -> Rules:
    """The registered rules that a value of `--game` stands for.

    That is a game's name, its Gymnasium id, a JSON file of rules, or `module:name`. The module is imported,
    and `name` is a `Rules` in it or a game that it registers.
    """
    if text.lower().endswith(".json"):
        rules = Rules.from_dict(read_json(Path(text), _MAX_RULES_BYTES))
    elif ":" in text:
        module, _, name = text.partition(":")
        found = getattr(find_own(f"{module}:"), name, None)
        rules = found if isinstance(found, Rules) else find_rules(name)
    else:
        return find_rules(text)
    register(rules)
    return rules


for _rules in (*SHIPPED.values(), *suite("train"), *suite("test")):
    _tell_gymnasium(_rules.env_id, _rules.name, _rules.step_limit)
_tell_gymnasium(SUITE_ID, SUITE_ID, None)  # it cuts each game off at that game's own limit
