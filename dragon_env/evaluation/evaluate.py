"""Evaluating an agent: one attempt at each deal."""

import functools
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import TEST_DEALS, check_seed
from dragon_env.engine.game import Game
from dragon_env.engine.replay import with_autoplay
from dragon_env.engine.rules import GAMES, Rules, find_rules
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.agents import agent_fingerprint, agent_name, prepare
from dragon_env.evaluation.checks import Luck, check_starts, luck_judge
from dragon_env.evaluation.luck import adjust, luck_fault
from dragon_env.evaluation.models import Predictor
from dragon_env.evaluation.origins import origin, terms
from dragon_env.evaluation.play import Attempt, SelfPlaying, play_batch
from dragon_env.evaluation.selection import check_unselected
from dragon_env.evaluation.tally import tally
from dragon_env.evaluation.wrapped import Wrap, WrappedRound
from dragon_env.formats.records import Deal, Record, parse
from dragon_env.formats.results import MAX_DEALS, Result
from dragon_env.jobs.journal import Author, Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.states import States

_ALL_TEST_DEALS = len(TEST_DEALS)
_BATCH_SIZE = 250
_OUTCOME = ("won", "actions", "illegal")
_SUMMED = ("illegal", "choices", "resigned", "seconds")


def _renew(stored: Any, again: dict[str, Any]) -> dict[str, Any] | None:
    """A game that was played again, with its first time; None if it went differently."""
    if not isinstance(stored, dict) or any(stored.get(key) != again[key] for key in _OUTCOME):
        return None
    return again | {"seconds": stored.get("seconds", again["seconds"])}


class Player:
    """Plays shards. An agent with a name travels as that, and each worker loads it once."""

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
        self.settings: dict[str, Any] = {
            "game": game,
            "agent": agent_name(source),
            "keywords": keywords.as_dict(),
            "seed": seed,
        } | ({} if illegal_limit is None else {"illegal_limit": illegal_limit})
        if self.wrap:
            self.settings["wrapped"] = True
        self._origin = origin(source, agent)
        # A path means nothing on another machine, so that agent travels whole.
        self._name = source if isinstance(source, str) and not os.path.exists(source) else None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | ({"agent": None} if self._name else {})

    def job(self, deals: Sequence[Deal]) -> Job:
        size = whole_number(getattr(self.agent, "batch_size", _BATCH_SIZE), "an agent's batch_size", 1)
        if isinstance(vouched := getattr(self.agent, "fingerprint", None), str):
            author = Author(lambda: vouched, _renew, spot_checked=False)
        else:
            author = Author(functools.partial(agent_fingerprint, self._name, self.agent, self.wrap), _renew)
        return Job(self, deals, size, self.settings, author)

    def outcomes(
        self, deals: Sequence[Deal], workers: Workers, out: Path | None, progress: bool
    ) -> AbstractContextManager[Iterable[dict[str, Any]]]:
        return running(self.job(deals), workers, out, progress)

    def figures(self, records: Sequence[Record]) -> dict[str, Any]:
        """The fields of the result that depend on the kind of agent."""
        return self._origin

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

    def __call__(self, deals: Sequence[Deal]) -> list[dict[str, Any]]:
        if self.agent is None:
            self.agent = prepare(self._name, self.game, self.keywords.as_dict(), self.wrap)[0]
        began = time.perf_counter()
        attempts = self._play(deals)
        seconds = (time.perf_counter() - began) / len(deals)
        return [attempt._asdict() | {"seconds": seconds} for attempt in attempts]


def _as_deal(game: str, start: Any) -> Deal:
    if isinstance(start, Game):
        start = Deal.of(start)
    if not isinstance(start, Deal):
        return parse(Deal, {"game": game, "layout" if isinstance(start, Mapping) else "deal": start})
    if start.game != game:
        raise ValueError(f"these deals are of {start.game}, but the game to evaluate is {game}")
    return Deal.model_construct(**{name: getattr(start, name) for name in Deal.model_fields})


def _as_deals(game: str, deals: Any) -> list[Deal]:
    if isinstance(deals, int | np.integer):
        deals = TEST_DEALS[: whole_number(deals, "the number of test deals", 1, len(TEST_DEALS))]
    if isinstance(deals, States):
        deals = map(deals.game, range(len(deals))) if len(deals) <= MAX_DEALS else ()
    if not isinstance(deals, Iterable) or isinstance(deals, str | Mapping):
        raise ValueError("deals must be a number of test deals, States, or a list of deal numbers or layouts")
    chosen = list(islice(deals, MAX_DEALS + 1))
    if not 1 <= len(chosen) <= MAX_DEALS:
        raise ValueError(f"an evaluation takes from 1 to {MAX_DEALS:,} deals")
    return [_as_deal(game, start) for start in chosen]


def evaluate(
    agent: Any,
    game: str | Rules = "dragon",
    deals: int | States | Iterable[Any] = _ALL_TEST_DEALS,
    *,
    keywords: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    illegal_limit: int | None = None,
    luck: Luck = False,
    wrap: Wrap | None = None,
    labels: str | Iterable[str] = (),
    budget: int | None = None,
) -> Result:
    """Let an agent play each deal once. docs/benchmark.md says what counts as an agent.

    `deals` is a number of test deals, from the first on; or `States`; or a list of deal numbers, layouts or
    games. `keywords` override the agent's own. With `out`, the result is written there, and an interrupted
    run resumes. `ray` is the address of a Ray cluster to play on; with "", Ray finds or starts one. A game is
    lost at its `illegal_limit`-th illegal answer. `luck` adds the win rate with the luck taken out: True
    takes the shipped judge, and a path the judge of that training run. `wrap` takes a single environment and
    returns it wrapped as in training: the agent then plays through those wrappers. `labels` and `budget`
    declare what cannot be seen of a method: the help that it had, and the single moves of its training.
    """
    game, seed, where = find_rules(game).name, check_seed(seed), Workers(workers, ray)
    if illegal_limit is not None:
        illegal_limit = whole_number(illegal_limit, "illegal_limit", 1)
    chosen = _as_deals(game, deals)
    ready, in_force = prepare(agent, game, keywords, wrap)
    stated = terms(ready, keywords, labels, budget)
    check_starts(chosen, in_force.reveal)
    judge = luck_judge(game, in_force.reveal, luck)
    if judge is not None:
        check_unselected(chosen)
    if not isinstance(ready, SelfPlaying):
        player = Player(agent, ready, game, in_force, seed, illegal_limit, wrap)
    elif wrap or (judge is None and (ray is not None or workers not in (None, 1))):
        raise ValueError(
            "a language agent takes no wrap, and workers or ray only for luck: set its in_flight"
        )
    else:
        player = ready.player(agent_name(agent), game, in_force, seed, illegal_limit)
    records, cut_off, totals = [], list[Any](), Counter[str]()
    with player.outcomes(chosen, where, None if out is None else Path(out), progress) as outcomes:
        for deal, outcome in zip(chosen, outcomes, strict=True):
            actions = outcome["actions"]
            moves = with_autoplay(deal.start(), actions) if in_force.autoplay else actions
            records.append(
                Record(**dict(deal), moves=moves, won=outcome["won"], transcript=outcome.get("transcript"))
            )
            totals.update({name: outcome[name] for name in _SUMMED}, actions=len(actions))
            cut_off.append(outcome.get("cut_off"))  # an older journal does not tell
        result = Result(
            **player.settings | tally(game, records, in_force.reveal) | player.figures(records) | stated,
            illegal_actions=totals["illegal"],
            seconds_per_game=totals["seconds"] / len(records),
            mean_choices=totals["choices"] / len(records),
            mean_steps=(totals["actions"] + totals["illegal"]) / len(records),
            cut_off=None if None in cut_off else sum(cut_off),
            resigned=totals["resigned"] or None,
            luck_adjusted=None if judge is None else adjust(judge, records, where, progress),
            records=records,
        )
        if (found := result.luck_adjusted) and (fault := luck_fault(found.luck, found.luck_error)):
            raise ValueError(f"{fault}. Leave luck out to get the plain win rate")
        if out is not None:
            result.save(out)
    return result
