"""Where a game's answers come from: the journal as far as it goes, and then the model."""

import hashlib
import json
import time
from typing import Any

from dragon_env.jobs.journal import Journal
from dragon_env.language.asking import Ask, call
from dragon_env.language.conversation import Conversation, Message


def _digest(messages: list[Message]) -> str:
    return hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:16]


class Answers:
    """Those of one game. Its entries in the journal are numbered from `first` on."""

    def __init__(self, ask: Ask, history: int | None, journal: Journal | None, first: int) -> None:
        self._ask, self._history, self._journal, self._first = ask, history, journal, first

    def _entry(self, number: int) -> list[Any] | None:
        return self._journal.entry(number) if self._journal else None

    def hear_next(self, conversation: Conversation) -> float:
        """Have the next answer heard. Returns the seconds that its call took."""
        number, messages = self._first + len(conversation.exchanges), conversation.messages(self._history)
        # After a damaged line the game may go another way, and later answers are then to other questions.
        if (stored := self._entry(number)) and stored[0] == _digest(messages):
            conversation.hear(stored[1])
            return stored[2]
        question, began = _digest(messages), time.perf_counter()
        answer = call(self._ask, messages)
        seconds = time.perf_counter() - began
        if self._journal and isinstance(answer, str | None):
            self._journal.add(number, [question, answer, seconds])
        conversation.hear(answer)
        return seconds
