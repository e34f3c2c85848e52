"""A language model as an agent of `evaluate`."""

import contextlib
import hashlib
import json
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from dragon_env.engine.cards import whole_number
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.play import SelfPlaying
from dragon_env.formats.records import Deal, Record
from dragon_env.formats.transcripts import Conversations, count_up
from dragon_env.jobs.journal import Author, Job, Journal, journal_of, progress_bar
from dragon_env.jobs.workers import Workers
from dragon_env.language.asking import Ask, call, is_async, likeness, name_of
from dragon_env.language.conversation import Conversation
from dragon_env.language.instructions import instructions
from dragon_env.language.terms import Terms, default_keywords

_ASYNC_IN_FLIGHT, _MOST_IN_FLIGHT = 8, 1024


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class LanguageAgent(SelfPlaying):
    """What `agent` returns."""

    def __init__(
        self, ask: Ask, name: str | None, history: int | None, in_flight: int, offers: bool, limit: int | None
    ) -> None:
        self.ask, self.is_named, self.__name__ = ask, name is not None, name or name_of(ask)
        self.history, self.in_flight, self.offers, self.answer_limit = history, in_flight, offers, limit
        self.keywords = default_keywords(offers)

    def __call__(self, *observed: Any) -> NoReturn:
        raise ValueError("a language agent plays only in evaluate: for a loop of your own, use an Episode")

    def player(self, name: str, game: str, keywords: Keywords, seed: int, illegal_limit: int | None) -> Any:
        terms = Terms.parse(game, asdict(keywords), self.offers, self.answer_limit, illegal_limit)
        return _Player(self, terms, name, seed)


class _Player:
    """One evaluation. Each game in flight has a thread, so that none waits for another."""

    def __init__(self, model: LanguageAgent, terms: Terms, name: str, seed: int) -> None:
        self.model, self.terms = model, terms
        self.settings = {
            "game": terms.rules.name,
            "agent": name,
            "keywords": terms.keywords.as_dict(),
            "seed": seed,
            "illegal_limit": terms.illegal_limit,
        }
        self._asked: dict[str, Any] = {
            "history": model.history,
            "offers": terms.offers,
            "answer_limit": terms.answer_limit,
        }
        self._journal: Journal | None = None
        self._stopped = threading.Event()

    def _exchange(self, index: int, conversation: Conversation) -> float:
        """Have the next answer heard, from the journal or else from the model. Returns the call's seconds."""
        messages = conversation.messages(self.model.history)
        number, question = (
            index * self.terms.rules.step_limit + len(conversation.exchanges),
            _digest(messages),
        )
        # After a damaged line the game may go another way, and later answers are then to other questions.
        if self._journal and (stored := self._journal.entry(number)) and stored[0] == question:
            conversation.hear(stored[1])
            return stored[2]
        began = time.perf_counter()
        answer = call(self.model.ask, messages)
        seconds = time.perf_counter() - began
        if self._journal and isinstance(answer, str | None):
            self._journal.add(number, [question, answer, seconds])
        conversation.hear(answer)
        return seconds

    def _play(self, index: int, deal: Deal, bar: tqdm) -> dict[str, Any] | None:
        """A game's outcome, or None if a failure elsewhere has stopped the run."""
        try:
            if self._stopped.is_set():
                return None
            conversation, seconds = Conversation(self.terms, deal.start()), 0.0
            while not conversation.ending:
                if self._stopped.is_set():
                    return None
                seconds += self._exchange(index, conversation)
        except BaseException:
            self._stopped.set()
            raise
        bar.update()
        return conversation.attempt()._asdict() | {
            "seconds": seconds,
            "transcript": conversation.transcript(),
        }

    def _play_all(self, deals: Sequence[Deal], progress: bool) -> list[Any]:
        with progress_bar(len(deals), progress) as bar:
            games = range(len(deals)), deals, [bar] * len(deals)
            if self.model.in_flight == 1:
                return list(map(self._play, *games))
            with ThreadPoolExecutor(self.model.in_flight) as threads:
                try:
                    return list(threads.map(self._play, *games))
                finally:  # the calls in flight are paid for, so the pool waits until they are journalled
                    self._stopped.set()

    @contextlib.contextmanager
    def outcomes(
        self, deals: Sequence[Deal], workers: Workers, out: Path | None, progress: bool
    ) -> Iterator[list[Any]]:
        """As `running`, but the journal has an entry for each answer."""
        if out is None:
            yield self._play_all(deals, progress)
            return
        model = self.model
        author = Author(
            lambda: _digest(likeness(model.ask)), lambda stored, again: stored, spot_checked=False
        )
        job = Job(list, deals, 1, self.settings | self._asked | {"model": model.__name__}, author)
        with journal_of(job, out) as self._journal:
            if self._journal.is_by_another_author() and not model.is_named:
                raise ValueError(
                    f"{self._journal.path} holds answers of a function that has changed since. If it still "
                    f"asks the same model, go on with language.agent(..., name={model.__name__!r}); "
                    "if not, remove that file or name another"
                )
            self._journal.rewrite()
            yield self._play_all(deals, progress)

    def figures(self, records: Sequence[Record]) -> dict[str, Any]:
        counts = count_up(record.transcript for record in records if record.transcript)
        asked = ", ".join(f"{name}={value}" for name, value in self._asked.items())
        return {
            "agent_kind": f"language model {self.model.__name__}, {asked}",
            "conversations": Conversations(instructions=instructions(self.terms), **self._asked | counts),
        }


def agent(
    ask: Ask,
    *,
    name: str | None = None,
    history: int | None = 0,
    in_flight: int | None = None,
    offers: bool = True,
    answer_limit: int | None = None,
) -> LanguageAgent:
    """An agent for `evaluate`, from a plain or async function from chat messages to the model's text.

    `history` is the number of earlier exchanges that are sent, or None for all. `in_flight` is the number of
    calls at a time: by default 8 for an async function, and 1 for a plain one. docs/language.md says more.
    """
    if not callable(ask):
        raise ValueError(f"ask must be a function from a list of messages to a string, not {ask!r:.60}")
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise ValueError(f"name must be the model's name, not {name!r:.60}")
    if in_flight is None:
        in_flight = _ASYNC_IN_FLIGHT if is_async(ask) else 1
    return LanguageAgent(
        ask,
        name,
        None if history is None else whole_number(history, "history", 0),
        whole_number(in_flight, "in_flight", 1, _MOST_IN_FLIGHT),
        offers,
        None if answer_limit is None else whole_number(answer_limit, "answer_limit", 1),
    )
