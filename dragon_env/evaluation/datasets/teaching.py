"""An agent's games with what only a dataset needs: its own choices, noise in them, and its values."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.rules import GAMES
from dragon_env.envs.actions import check_actions
from dragon_env.envs.batch import Batch
from dragon_env.evaluation.play import _BatchRound, _new_batch
from dragon_env.evaluation.player import Player
from dragon_env.formats.records import Deal
from dragon_env.judge.advice import chances_of_moves
from dragon_env.judge.judge import Judge
from dragon_env.runs.key import Key


@dataclass(frozen=True)
class Extras:
    """What is asked for beside a game's single moves."""

    shortcuts: bool = False
    noise: float = 0.0
    values: bool = False


def _judge_of(agent: Any) -> Judge | None:
    return judge if isinstance(judge := getattr(agent, "valuer", None), Judge) else None


def check_values(agent: Any) -> None:
    """Refuse an agent that has no value for a move."""
    if hasattr(agent, "move_values"):
        return
    if (judge := _judge_of(agent)) is None:
        raise ValueError(
            "--values needs a teacher that values moves: judge, best, a judge's run, "
            "or an agent with a method move_values(observations, masks)"
        )
    if not judge.calibrated:
        raise ValueError(judge.remedy)


class _Lesson(_BatchRound):
    """Notes, for each game, every action that was not refused."""

    def __init__(self, batch: Batch, agent: Any, extras: Extras) -> None:
        super().__init__(batch)
        self.agent, self.extras = agent, extras
        self.notes: list[dict[str, list[Any]]] = [
            {"chosen": [], "meant": [], "values": []} for _ in range(batch.size)
        ]

    def _begin(self, seed: int) -> np.ndarray:
        seeds = super()._begin(seed)
        # Each game has its own noise, whichever batch it is in.
        self.generators = [np.random.default_rng([one, 1]) for one in seeds.tolist() if self.extras.noise]
        return seeds

    def _with_noise(self, meant: np.ndarray) -> np.ndarray:
        actions = meant.copy()
        for row, game in enumerate(self.games if self.extras.noise else ()):
            if self.generators[game].random() < self.extras.noise:
                actions[row] = self.generators[game].choice(np.flatnonzero(self.masks[row]))
        return actions

    def _values(self) -> list[np.ndarray]:
        """Of the moves on offer in each game, in the order of their actions."""
        observations, masks = self._seen()
        if hasattr(self.agent, "move_values"):
            values = np.asarray(self.agent.move_values(observations, masks), np.float32)
            if values.shape != masks.shape or not np.isfinite(values[masks]).all():
                raise ValueError(f"move_values must give {N_ACTIONS} numbers a game, finite within its mask")
            return [row[mask] for row, mask in zip(values, masks, strict=True)]
        judge, states = self.agent.valuer, self.batch.states()
        return [
            chances_of_moves(judge, states[row], np.flatnonzero(mask), self.keywords.shortcuts)
            for row, mask in enumerate(masks)
        ]

    def _step(self, actions: Any) -> np.ndarray:
        meant = check_actions(actions, self.batch.slots)
        columns: dict[str, Any] = {"meant": meant, "chosen": self._with_noise(meant)}
        if self.extras.values:
            columns["values"] = self._values()
        for row in np.flatnonzero(self.masks[np.arange(len(meant)), columns["chosen"]]):
            for name, column in columns.items():
                self.notes[self.games[row]][name].append(column[row].tolist())
        return super()._step(columns["chosen"])


class Teacher(Player):
    """A `Player` whose outcomes also hold the notes of a lesson."""

    extras = Extras()

    @property
    def key(self) -> Key:
        key = super().key
        return key | {"keywords": key["keywords"] | {"recording": asdict(self.extras)}}

    def __call__(self, deals: Sequence[Deal]) -> list[dict[str, Any]]:
        batch = _new_batch(GAMES[self.game], self.keywords, len(deals))
        batch.reset(options={"deals": [deal.deal for deal in deals]})
        lesson = _Lesson(batch, self.agent, self.extras)
        games = zip(lesson.play(self.agent, self.seed), lesson.notes, strict=True)
        return [attempt._asdict() | {"seconds": 0.0} | notes for attempt, notes in games]
