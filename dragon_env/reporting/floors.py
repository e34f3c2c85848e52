"""Floors: what `random` and `first` win when they are offered the same moves as a method was."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from dragon_env.engine.deals import VALIDATION_DEALS
from dragon_env.engine.rules import GAMES, Rules
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.evaluate import evaluate
from dragon_env.evaluation.published import baseline, baseline_names
from dragon_env.formats.results import Summary

AGENTS = ("random", "first")
PUBLISHED: dict[str, tuple[str, Any]] = {
    agent + suffix: (agent, keywords)
    for suffix, keywords in {
        "": {},
        "-autoplay": {"autoplay": True},
        "-shortcuts": {"shortcuts": True},
    }.items()
    for agent in AGENTS
} | {"random-repeats": ("random", {"repeats": "allow"})}
"""The name of each baseline that is a floor, with its agent and keywords."""
FURTHER = PUBLISHED.keys() - {"random"}
"""Those that a table of methods needs no row for, as it has a column for the floor."""
_DECIDING = ("mask", "repeats", "autoplay", "shortcuts", "memory", "reveal")


class Floor(NamedTuple):
    win_rate: float
    agent: str


def _offers(keywords: Mapping[str, Any]) -> Keywords:
    """Those keywords that decide which moves are on offer."""
    deciding = {name: keywords[name] for name in _DECIDING if name in keywords}
    return Keywords.parse(deciding | {"observation": "compact"})


@functools.lru_cache(maxsize=256)
def _floor(agent: str, rules: Rules, offers: Keywords, split: str, games: int) -> Floor:
    for name in baseline_names(rules.name) if split == "test" else ():
        if name in PUBLISHED and PUBLISHED[name][0] == agent:
            run = baseline(rules.name, name)[0]
            if _offers(run.keywords) == offers and run.games >= games:
                return Floor(float(run.won[:games].mean()), agent)
    deals = games if split == "test" else VALIDATION_DEALS[:games]
    played = evaluate(agent, rules, deals, keywords=offers.as_dict(), workers=1, progress=False)
    return Floor(played.win_rate, agent)


def floor_of(result: Summary) -> Floor | None:
    """The higher of the two on a result's deals, unless those were chosen. What is not stored is played."""
    if result.split == "other":
        return None
    offers = _offers(result.keywords | ({"shortcuts": True} if result.by_shortcuts else {}))
    return max(_floor(agent, GAMES[result.game], offers, result.split, result.games) for agent in AGENTS)
