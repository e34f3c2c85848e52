"""An agent that is ready to play the deals of an evaluation, here or on workers."""

import pickle
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import FIRST_TRAINING_DEAL
from dragon_env.engine.rules import GAMES
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.agents import Source, prepare
from dragon_env.evaluation.declared import carried_by
from dragon_env.evaluation.models import Predictor
from dragon_env.evaluation.play import Attempt, play_batch
from dragon_env.evaluation.wrapped import Wrap, WrappedRound
from dragon_env.formats.records import Deal, Record
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.parcels import packed_as_it_is
from dragon_env.jobs.workers import Workers
from dragon_env.runs.key import Key, key_of
from dragon_env.search.meter import COUNTS
from dragon_env.states import States
from dragon_env.version import __version__

_BATCH_SIZE = 250
_MOST_TRIAL_GAMES = 20
_OUTCOME = ("won", "actions", "illegal")


def _renew(stored: Any, again: dict[str, Any]) -> dict[str, Any] | None:
    """A game that was played again, with its first time; None if it went differently."""
    if not isinstance(stored, dict) or any(stored.get(key) != again[key] for key in _OUTCOME):
        return None
    return again | {"seconds": stored.get("seconds", again["seconds"])}


class Player:
    """Plays shards of deals. `agent` and `keywords` are what `prepare` made from `source`."""

    def __init__(
        self,
        source: Any,
        agent: Any,
        game: str,
        keywords: Keywords,
        seed: int,
        illegal_limit: int | None = None,
        wrap: Wrap | None = None,
    ) -> None:
        self.agent, self.game, self.keywords = agent, game, keywords
        self.seed, self.illegal_limit = seed, illegal_limit
        self.wrap = agent.wrap if isinstance(agent, Predictor) else wrap
        self.identity = carried_by(agent).but(release=__version__)
        source = Source.of(source)
        self.name, self._spec = source.name, source.fresh_import if source.effort == 1 else None

    @property
    def key(self) -> Key:
        """Without the deals."""
        played = {
            "game": self.game,
            "agent": self.name,
            "keywords": self.keywords.as_dict(),
            "seed": self.seed,
        }
        played |= {"illegal_limit": self.illegal_limit, "wrapped": bool(self.wrap) or None}
        return key_of(played | self.identity.model_dump(mode="json"))

    @property
    def batch_size(self) -> int:
        return whole_number(getattr(self.agent, "batch_size", _BATCH_SIZE), "an agent's batch_size", 1)

    def __getstate__(self) -> dict[str, Any]:
        whole = packed_as_it_is((None if self._spec else self.agent, self.wrap))
        return vars(self) | {"agent": whole, "wrap": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.agent, self.wrap = pickle.loads(self.agent)
        if self._spec:
            self.agent = prepare(self._spec, self.game, self.keywords.as_dict(), self.wrap)[0]

    def job(self, deals: Sequence[Deal]) -> Job:
        trial = None
        if self.wrap or not self.identity.player:
            numbers = range(
                FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + min(self.batch_size, _MOST_TRIAL_GAMES)
            )
            trial = [Deal(game=self.game, deal=number) for number in numbers]
        return Job(self, deals, self.batch_size, self.key, _renew, trial)

    def outcomes(
        self, deals: Sequence[Deal], workers: Workers, out: Path | None, progress: bool
    ) -> AbstractContextManager[Iterable[dict[str, Any]]]:
        return running(self.job(deals), workers, out, progress)

    def check_repeatable(self, stored: Path) -> None:
        """Refuse to check stored games by playing them again, if that cannot be done."""

    def figures(self, records: Sequence[Record]) -> dict[str, Any]:
        """The fields of the result that depend on the kind of agent."""
        return {"assumed": self.agent.assumed or None} if isinstance(self.agent, Predictor) else {}

    def _play(self, deals: Sequence[Deal]) -> list[Attempt]:
        rules, numbers = GAMES[self.game], [deal.deal for deal in deals]
        states = States.of([deal.start(self.keywords.reveal) for deal in deals]) if None in numbers else None
        if self.wrap is None:
            starts = {"states": states} if states else {"deals": numbers}
            return play_batch(self.agent, rules, self.keywords, starts, self.seed, self.illegal_limit)
        each = [{"states": states[row]} if states else {"deal": deal} for row, deal in enumerate(numbers)]
        return WrappedRound(rules, self.keywords, each, self.wrap).play(
            self.agent, self.seed, self.illegal_limit
        )

    def _counts(self) -> dict[str, int]:
        """Those running totals of its search that the agent keeps."""
        found = {name: getattr(self.agent, name, None) for name in COUNTS}
        return {
            name: whole_number(one, f"an agent's {name}", 0) for name, one in found.items() if one is not None
        }

    def __call__(self, deals: Sequence[Deal]) -> list[dict[str, Any]]:
        began, before = time.perf_counter(), self._counts()
        attempts = self._play(deals)
        spent = {"seconds": time.perf_counter() - began}
        spent |= {name: count - before.get(name, 0) for name, count in self._counts().items()}
        shares = {name: total / len(deals) for name, total in spent.items()}
        return [attempt._asdict() | shares for attempt in attempts]
