"""The choices behind a record. It holds single moves, but an agent may have chosen among shortcuts."""

import copy
from typing import NamedTuple

import numpy as np

from dragon_env.engine.replay import with_autoplay
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.text import RESIGN
from dragon_env.evaluation.play import batch_of_one
from dragon_env.formats.records import Record
from dragon_env.states import States


class Choice(NamedTuple):
    state: States
    offered: np.ndarray
    action: int
    moves_before: int


class _Replay:
    """A record's game so far, in an environment under the keywords that it was played with."""

    def __init__(self, record: Record, keywords: Keywords) -> None:
        self.start, self.keywords = record.start(), keywords
        self.batch: Batch = batch_of_one(keywords, self.start)
        self.choices: list[Choice] = []
        self.moves = self._moves()

    def _moves(self) -> list[int]:
        own = self.batch.line(0) if self.keywords.shortcuts else [choice.action for choice in self.choices]
        return with_autoplay(self.start, own) if self.keywords.autoplay else own

    def offered(self) -> np.ndarray:
        return np.flatnonzero(self.batch.masks()[0] & ~self.batch.slots["over_at_start"])

    def after(self, action: int) -> "_Replay":
        later = copy.copy(self)
        later.choices = [*self.choices, Choice(self.batch.states(), self.offered(), action, len(self.moves))]
        later.batch = copy.deepcopy(self.batch)
        later.batch.step([action])
        later.moves = later._moves()
        return later


def choices_in(record: Record, keywords: Keywords) -> tuple[list[Choice], Choice]:
    """Each action of the agent with the position and the offer that it met, and the end, as a resignation.

    A transcript names the actions. Without one, they are found as those that lead to the record's moves.
    """
    told = None if record.transcript is None else record.transcript.actions()
    # Refused answers take steps too, so the step limit may have stopped the last shortcut half-way.
    may_be_cut = keywords.shortcuts and not record.won
    replays, tried = [_Replay(record, keywords)], set[int]()
    while replays:
        replay = replays.pop()
        done, count = len(replay.moves), len(replay.choices)
        if replay.moves[: len(record.moves)] != record.moves[:done] or done in tried:
            continue
        if done >= len(record.moves):
            if (done == len(record.moves) or may_be_cut) and (told is None or count == len(told)):
                is_cut = done > len(record.moves)
                choices = replay.choices[:-1] if is_cut and told is None else replay.choices
                state = States.of([record.replayed()]) if is_cut else replay.batch.states()
                offered = np.empty(0, np.int64) if is_cut else replay.offered()
                return choices, Choice(state, offered, RESIGN, len(record.moves))
            continue
        tried.add(done)
        actions = replay.offered().tolist()
        if told is not None:
            actions = [action for action in actions if action in told[count : count + 1]]
        elif not keywords.shortcuts:
            actions = [action for action in actions if action == record.moves[done]]
        # The first to be tried is the one that stops soonest, and a line that overshoots is the last.
        replays += sorted(map(replay.after, actions), key=lambda later: -len(later.moves))
    source = "its transcript" if told is not None else "the moves on offer under the result's keywords"
    raise ValueError(f"the moves of {record.title()} do not follow from {source}")
