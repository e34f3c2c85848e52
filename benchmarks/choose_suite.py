"""Chooses the suite's games by measurement on validation deals, and prints them.

The suite is fixed for good, so this is the record of how it was chosen. It fails if it now chooses others.
"""

import itertools
import operator
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import NamedTuple

import dragon_env
from dragon_env import VALIDATION_DEALS, Rules, States

SIZES = {"test": 8, "train": 32}
DEALS = VALIDATION_DEALS[:300]

# The criteria.
LEAST_HEURISTIC = 0.10  # of the deals
LEAST_SPAN = 0.35  # from the floor, which is the better of `random` and `first`, to the ceiling
HEURISTIC_SCALED = (0.10, 0.75)  # where the floor is 0 and the ceiling 1
MOST_UNDECIDED = 0.10  # or the ceiling would say more about the solver than about the game
LEAST_DIFFERENCES = 2  # among the six traits, between a test game and any other game of the suite

TRAITS = {
    "building": ("colour", "suit"),
    "empty": ("kings", "any"),
    "groups": ("runs", "heaps"),
    "stock": ("none", "reserve", "draw1", "draw2", "draw3", "draw4"),
    "layout": ("steps", "flat", "narrow"),
    "ranks": ("9", "11", "13"),
}
SHARES = {"steps": (1, 2, 3, 4, 5, 6, 7), "flat": (1,) * 7, "narrow": (1, 1, 1, 1, 1, 0, 0)}
RESERVE = 5
STOCKS = {9: 16, 11: 20, 13: 24}


class Candidate(NamedTuple):
    traits: tuple[str, ...]
    rules: Rules
    nodes: int = 20_000
    """The solver's limit for each deal."""


def _rules(name: str, *args: object, **keywords: object) -> Rules:
    return Rules(name, f"Candidate/{name}-v0", *args, **keywords)  # type: ignore[arg-type]


_YUKON = (1, 6, 7, 8, 9, 10, 11)
KNOWN = {
    "test": {"colour-kings-heaps-none-steps-13": _rules("yukon", _YUKON, False, True)},
    "train": {
        "suit-kings-heaps-none-steps-13": _rules("russian", _YUKON, True, True),
        "suit-kings-heaps-draw1-flat-13": _rules("tasmanian", (4,) * 7, True, True, 1, (0,) * 7),
    },
}
"""By their traits. They are tried first, by the same criteria, but the solver gets more nodes."""


def _shared_out(cards: int, shares: tuple[int, ...]) -> tuple[int, ...]:
    ends = [round(cards * share / sum(shares)) for share in itertools.accumulate(shares, initial=0)]
    sizes = sorted(high - low for low, high in itertools.pairwise(ends))
    return tuple(sizes if shares[0] < shares[-1] else reversed(sizes))


def made_up_games() -> Iterator[Candidate]:
    """Every mix of traits that the engine can deal, but for the main games."""
    main = {astuple(rules)[2:] for rules in dragon_env.GAMES.values()}
    for traits in itertools.product(*TRAITS.values()):
        building, empty, groups, stock, layout, ranks = traits
        left = {"none": 0, "reserve": RESERVE}.get(stock, STOCKS[int(ranks)])
        sizes = _shared_out(4 * int(ranks) - left, SHARES[layout])
        down = [max(size - 1, 0) if groups == "runs" else min(size // 2, 6) for size in sizes]
        if max(down) <= 6:
            draw = int(stock[4:]) if stock.startswith("draw") else 0
            rules = _rules(
                "-".join(traits), sizes, building == "suit", empty == "kings", draw, down, int(ranks)
            )
            if astuple(rules)[2:] not in main:
                yield Candidate(traits, rules)


def _wins(agent: str, rules: Rules) -> float:
    keywords = {"shortcuts": True}
    return dragon_env.evaluate(agent, rules, DEALS, keywords=keywords, workers=1, progress=False).win_rate


def fault(rules: Rules, nodes: int) -> str | None:
    """The first criterion that a game fails. The cheaper measurements come first."""
    dragon_env.register(rules)
    heuristic = _wins("heuristic", rules)
    if heuristic < LEAST_HEURISTIC:
        return f"heuristic wins {heuristic:.0%}"
    floor, (lowest, highest) = max(_wins("random", rules), _wins("first", rules)), HEURISTIC_SCALED
    if 1 - floor < LEAST_SPAN or heuristic - floor > highest * (1 - floor):
        return f"floor {floor:.0%} and heuristic {heuristic:.0%}, too high for any ceiling"
    verdicts = Counter(States.deal(rules, DEALS).solve(nodes))
    ceiling, undecided = verdicts[True] / len(DEALS), verdicts[None] / len(DEALS)
    figures = (
        f"floor {floor:.0%}, heuristic {heuristic:.0%}, ceiling {ceiling:.0%}, undecided {undecided:.0%}"
    )
    span = ceiling - floor
    if span < LEAST_SPAN or undecided > MOST_UNDECIDED or not lowest <= (heuristic - floor) / span <= highest:
        return figures
    print(f"takes  {rules.name}: {figures}", file=sys.stderr)
    return None


def _crowding(candidate: Candidate, chosen: list[Candidate]) -> int:
    """How well its traits are covered already. A trait with more values fills each more slowly."""
    return sum(
        len(values) * sum(other.traits[at] == candidate.traits[at] for other in chosen)
        for at, values in enumerate(TRAITS.values())
    )


def _likeness(candidate: Candidate, held_out: list[Candidate]) -> str | None:
    for other in held_out:
        if sum(map(operator.ne, candidate.traits, other.traits)) < LEAST_DIFFERENCES:
            return f"too like {other.rules.name}"
    return None


def choose() -> dict[str, list[Candidate]]:
    """Fill each split in turn, always trying the game whose traits it has least of."""
    pool, chosen = list(made_up_games()), {split: list[Candidate]() for split in SIZES}
    random.Random(0).shuffle(pool)
    for split, games in chosen.items():
        known = [Candidate(tuple(key.split("-")), rules, 500_000) for key, rules in KNOWN[split].items()]
        while len(games) < SIZES[split]:
            pool.sort(key=lambda candidate: _crowding(candidate, games))
            candidate = (known or pool).pop(0)
            if found := _likeness(candidate, chosen["test"]) or fault(candidate.rules, candidate.nodes):
                print(f"leaves {candidate.rules.name}: {found}", file=sys.stderr)
            else:
                games.append(candidate)
    return chosen


def main() -> None:
    same = True
    for split, games in choose().items():
        named = [
            replace(rules, name=f"suite.{rules.name}", env_id=f"Suite.{rules.name}-v0")
            for _, rules, _ in games
        ]
        print(split, *map(astuple, named), sep="\n")
        same &= named == dragon_env.suite(split)
    sys.exit(0 if same else "These are not the games of dragon_env.suite.")


if __name__ == "__main__":
    main()
