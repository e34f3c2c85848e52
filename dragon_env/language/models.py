"""A language model as an agent of `evaluate`."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from dragon_env.engine.arguments import whole_number
from dragon_env.evaluation.play import SelfPlaying
from dragon_env.evaluation.player import Player
from dragon_env.formats.records import Deal, Record
from dragon_env.formats.transcripts import Conversations, count_up
from dragon_env.jobs.journal import Job, Journal, journal_of, progress_bar
from dragon_env.jobs.workers import Workers
from dragon_env.language.answers import Answers
from dragon_env.language.asking import Ask, is_async, name_of
from dragon_env.language.conversation import Conversation
from dragon_env.language.instructions import instructions
from dragon_env.language.terms import Terms, default_keywords
from dragon_env.runs.identity import Identity

_ASYNC_IN_FLIGHT, _MOST_IN_FLIGHT = 8, 1024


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

    @property
    def player(self) -> Any:
        return _Player

    @property
    def identity(self) -> Identity:
        return Identity(fingerprint=self.__name__ if self.is_named else None)


class _Player(Player):
    """One evaluation. Each game in flight has a thread, so that none waits for another."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.model = model = self.agent
        self.terms = terms = Terms.parse(
            self.game, asdict(self.keywords), model.offers, model.answer_limit, self.illegal_limit
        )
        self.keywords, self.illegal_limit = terms.keywords, terms.illegal_limit
        self._asked = {"history": model.history, "offers": terms.offers, "answer_limit": terms.answer_limit}
        self.identity = self.identity.but(player_settings={"model": model.__name__} | self._asked)
        self._journal: Journal | None = None
        self._stopped = threading.Event()

    def check_repeatable(self, stored: Path) -> NoReturn:
        raise ValueError(
            f"{stored} holds answers of a model with no name, so nothing shows that this one is the same. "
            f"If it is, go on with language.agent(..., name={self.model.__name__!r}); if not, name another "
            "file or folder"
        )

    def _converse(self, index: int, deal: Deal, bar: tqdm) -> dict[str, Any] | None:
        """A game's outcome, or None if a failure elsewhere has stopped the run."""
        try:
            if self._stopped.is_set():
                return None
            conversation, seconds = Conversation(self.terms, deal.start()), 0.0
            first = index * self.terms.rules.step_limit
            answers = Answers(self.model.ask, self.model.history, self._journal, first)
            while not conversation.ending:
                if self._stopped.is_set():
                    return None
                seconds += answers.hear_next(conversation)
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
                return list(map(self._converse, *games))
            with ThreadPoolExecutor(self.model.in_flight) as threads:
                try:
                    return list(threads.map(self._converse, *games))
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
        with journal_of(Job(list, deals, 1, self.key, lambda stored, again: stored), out) as self._journal:
            if self._journal.share_to_replay and self._journal.finished:
                self.check_repeatable(self._journal.path)
            self._journal.rewrite()
            yield self._play_all(deals, progress)

    def figures(self, records: Sequence[Record]) -> dict[str, Any]:
        counts = count_up(record.transcript for record in records if record.transcript)
        return {"conversations": Conversations(instructions=instructions(self.terms), **self._asked | counts)}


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

    `name` is what the result calls the model, by default the function's name. `history` is the number of
    earlier exchanges that are sent, or None for all; they are needed only with `memory=False`. `in_flight` is
    the number of calls at a time: by default 8 for an async function, and 1 for a plain one, which is
    otherwise called from several threads. `offers` says whether the moves on offer are listed.

    A game is lost after `answer_limit` answers: by default 500 with shortcuts, and else the step limit. In
    `evaluate`, `illegal_limit` is 10 by default, and `seed` does not reach the model.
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
