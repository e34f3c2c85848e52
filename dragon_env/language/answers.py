"""Where a game's answers come from: the journal as far as it goes, and then the model."""

import copy
import functools
import hashlib
import json
import time
from collections.abc import Iterator
from typing import Any, cast

from dragon_env.envs.phrases import mentioned
from dragon_env.envs.text import AnswerError, meanings
from dragon_env.jobs.journal import Journal
from dragon_env.language.asking import Ask, call
from dragon_env.language.conversation import Conversation, Message, as_text, chat
from dragon_env.older import answers as older


def _digest(messages: list[Message]) -> str:
    return hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:16]


def _meanings_to_try(conversation: Conversation, answer: str) -> Iterator[int | AnswerError | None]:
    """None is today's reading. An earlier reader took a move that was mentioned, or refused."""
    yield None
    yield from meanings(mentioned(answer), conversation.shown())
    for message, kind in older.refusals(answer).items():
        yield AnswerError(message, cast(Any, kind))


class Answers:
    """Those of one game. Its entries in the journal are numbered from `first` on."""

    def __init__(self, ask: Ask, history: int | None, journal: Journal | None, first: int) -> None:
        self._ask, self._history, self._journal, self._first = ask, history, journal, first
        self._entry = functools.lru_cache(2)(journal.entry if journal else lambda number: None)

    def _as_asked(self, conversation: Conversation, question: str) -> str | None:
        """The prompt in today's wording or the earlier one, whichever gives a stored question's digest."""
        if _digest(conversation.messages(self._history)) == question:
            return conversation.prompt
        *earlier, prompt = conversation.texts(self._history)
        messages = chat(older.instructions(conversation.instructions), [*earlier, older.prompt(prompt)])
        return older.prompt(prompt) if _digest(messages) == question else None

    def _taken_for(self, conversation: Conversation, answer: str, question: str) -> int | AnswerError | None:
        """What a stored answer was taken for, as the next question shows. The later answers build on that."""
        for meaning in _meanings_to_try(conversation, answer):
            trial = copy.copy(conversation)
            trial.hear(answer, meaning)
            if self._as_asked(trial, question):
                return meaning
        return None

    def hear_next(self, conversation: Conversation) -> float:
        """Have the next answer heard. Returns the seconds that its call took."""
        number = self._first + len(conversation.exchanges)
        # After a damaged line the game may go another way, and later answers are then to other questions.
        if (stored := self._entry(number)) and (prompt := self._as_asked(conversation, stored[0])):
            conversation.prompt, answer = prompt, as_text(stored[1])
            is_last = len(conversation.exchanges) + 1 == conversation.terms.rules.step_limit
            later = None if is_last else self._entry(number + 1)  # or that would be another game's
            conversation.hear(answer, self._taken_for(conversation, answer, later[0]) if later else None)
            return stored[2]
        messages = conversation.messages(self._history)
        question, began = _digest(messages), time.perf_counter()
        answer = call(self._ask, messages)
        seconds = time.perf_counter() - began
        if self._journal and isinstance(answer, str | None):
            self._journal.add(number, [question, answer, seconds])
        conversation.hear(answer)
        return seconds
