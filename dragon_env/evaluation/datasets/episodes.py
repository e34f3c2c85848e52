"""Games as arrays. Their actions are played again, many games at once, under the keywords that are stored."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.rules import Rules
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords

_STEPS_AT_ONCE = {"compact": 50_000, "planes": 15_000, "cards": 8_000, "text": 15_000}  # some 30 MB


class Line(NamedTuple):
    """One game, as it was played."""

    deal: int
    actions: list[int]
    meant: list[int] | None = None
    """The teacher's own action at each step, where noise may have replaced it."""
    values: list[list[float]] | None = None
    """The teacher's values of the moves on offer at each step."""


class Episode(NamedTuple):
    deal: int
    arrays: dict[str, np.ndarray]
    """Under Minari's names, with a slash for each level, as in `infos/action_mask`."""


def _named(observations: Any, infos: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    parts = observations.items() if isinstance(observations, dict) else [("", observations)]
    named = {f"observations/{key}".rstrip("/"): array for key, array in parts}
    return named | {f"infos/{key}": array for key, array in infos.items()}


def _replayed(rules: Rules, keywords: Keywords, lines: list[Line]) -> list[dict[str, np.ndarray]]:
    """The longest line comes first, so that the games still in play are always the first rows."""
    lengths = np.array([len(line.actions) for line in lines])
    firsts = (lengths + 1).cumsum() - lengths - 1  # each game's first row; it has one more than actions
    actions = np.concatenate([[*line.actions, 0] for line in lines])
    batch = Batch(rules.name, keywords, len(lines), keeps_lines=False)
    batch.reset(options={"deals": [line.deal for line in lines]})
    seen: dict[str, np.ndarray] = {}
    for name, array in _named(*batch.observe()).items():
        seen[name] = np.empty((len(actions), *array.shape[1:]), array.dtype)
        seen[name][firsts] = array
    rewards, terminations = np.empty(len(actions)), np.empty(len(actions), np.bool_)
    for at in range(lengths[0]):
        if lengths[batch.size - 1] == at:
            batch.keep(np.flatnonzero(lengths > at))
        rows, has_ended = firsts[: batch.size] + at, batch.slots["ended"].copy()
        step = batch.step(actions[rows])
        for row in np.flatnonzero(has_ended | step.infos["illegal"])[:1]:
            raise ValueError(
                f"in deal {lines[row].deal}, action {at + 1} is not on offer under the keywords to store"
            )
        rewards[rows], terminations[rows] = step.rewards, step.terminated
        for name, array in _named(step.observations, step.infos).items():
            seen[name][rows + 1] = array
    truncations = np.zeros(len(actions), np.bool_)
    truncations[firsts + lengths - 1] = ~terminations[firsts + lengths - 1]
    done = {"actions": actions, "rewards": rewards, "terminations": terminations, "truncations": truncations}
    return [
        {name: array[first : end + 1] for name, array in seen.items()}
        | {name: array[first:end] for name, array in done.items()}
        for first, end in zip(firsts.tolist(), (firsts + lengths).tolist(), strict=True)
    ]


def _from_teacher(line: Line, masks: np.ndarray, saw_hidden_cards: bool) -> dict[str, np.ndarray]:
    # Minari's `combine_datasets` drops the metadata that tells of hidden cards too.
    arrays: dict[str, np.ndarray] = {"infos/saw_hidden_cards": np.full(len(masks), saw_hidden_cards)}
    if line.meant is not None:
        arrays["infos/teacher_action"] = np.array([*line.meant, -1])
    if line.values is not None:
        values: np.ndarray = np.full(masks.shape, np.nan, np.float32)
        values[:-1][masks[:-1] != 0] = np.concatenate(line.values)
        arrays["infos/teacher_values"] = values
    return arrays


def _in_groups(lines: Iterable[Line], most_steps: int) -> Iterator[list[Line]]:
    group, steps = [], 0
    for line in lines:
        group.append(line)
        if (steps := steps + len(line.actions) + 1) >= most_steps:
            yield group
            group, steps = [], 0
    if group:
        yield group


def episodes(
    rules: Rules, keywords: Keywords, lines: Iterable[Line], saw_hidden_cards: bool
) -> Iterator[list[Episode]]:
    """An episode for each line, in their order, a few megabytes at a time."""
    for group in _in_groups(lines, _STEPS_AT_ONCE[keywords.observation]):
        by_length = sorted(group, key=lambda line: -len(line.actions))
        found = {
            line.deal: arrays | _from_teacher(line, arrays["infos/action_mask"], saw_hidden_cards)
            for line, arrays in zip(by_length, _replayed(rules, keywords, by_length), strict=True)
        }
        yield [Episode(line.deal, found[line.deal]) for line in group]
