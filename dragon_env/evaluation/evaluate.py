"""Evaluating an agent: one attempt at each deal."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import TEST_DEALS, check_seed
from dragon_env.engine.game import Game
from dragon_env.engine.replay import with_autoplay
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.evaluation.agents import Source, own_keywords, prepare
from dragon_env.evaluation.checks import Luck, check_starts, luck_judge
from dragon_env.evaluation.declared import declare
from dragon_env.evaluation.endings import endings_of
from dragon_env.evaluation.luck import adjust, luck_fault
from dragon_env.evaluation.play import SelfPlaying
from dragon_env.evaluation.player import Player
from dragon_env.evaluation.selection import check_unselected
from dragon_env.evaluation.tally import tally
from dragon_env.evaluation.wrapped import Wrap
from dragon_env.formats.records import Deal, NumberedDeals, Record, parse
from dragon_env.formats.results import ENDINGS, MAX_DEALS, LuckAdjusted, Result, load_result
from dragon_env.jobs.journal import played_differently
from dragon_env.jobs.workers import Workers
from dragon_env.runs.key import difference, share_to_replay
from dragon_env.search.meter import COUNTS
from dragon_env.states import States

_ALL_TEST_DEALS = len(TEST_DEALS)
_GAMES_AT_ONCE = 1000
_SUMMED = ("illegal", "choices", "resigned", "seconds", *COUNTS)


def _as_deal(game: str, start: Any) -> Deal:
    if isinstance(start, Game):
        start = Deal.of(start)
    if not isinstance(start, Deal):
        return parse(Deal, {"game": game, "layout" if isinstance(start, Mapping) else "deal": start})
    if start.game != game:
        raise ValueError(f"these deals are of {start.game}, but the game to evaluate is {game}")
    return Deal.model_construct(**{name: getattr(start, name) for name in Deal.model_fields})


def _as_deals(game: str, deals: Any) -> Sequence[Deal]:
    if isinstance(deals, NumberedDeals) and deals.game == game:
        return deals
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


class Evaluation:
    """The arguments of `evaluate`, checked, so that a refusal costs no play."""

    def __init__(
        self,
        agent: Any,
        game: str | Rules,
        deals: Any,
        *,
        keywords: Mapping[str, Any] | None,
        seed: int,
        workers: int | None,
        ray: str | None,
        progress: bool,
        illegal_limit: int | None,
        luck: Luck,
        wrap: Wrap | None,
        labels: str | Iterable[str],
        budget: int | None,
        trained: bool | None,
    ) -> None:
        game, seed = find_rules(game).name, check_seed(seed)
        self.workers, self.progress = Workers(workers, ray), progress
        if illegal_limit is not None:
            illegal_limit = whole_number(illegal_limit, "illegal_limit", 1)
        self.deals, source = _as_deals(game, deals), Source.of(agent)
        ready, in_force = prepare(source.for_game(game), game, keywords, wrap)
        check_starts(self.deals, in_force.reveal)
        self.judge = luck_judge(game, in_force.reveal, luck)
        if self.judge is not None:
            check_unselected(self.deals)
        if isinstance(ready, SelfPlaying) and (
            wrap or (self.judge is None and self.workers not in (Workers(), Workers(1)))
        ):
            raise ValueError(
                "a language agent takes no wrap, and workers or ray only for luck: set its in_flight"
            )
        kind = ready.player if isinstance(ready, SelfPlaying) else Player
        self.player = player = kind(source, ready, game, in_force, seed, illegal_limit, wrap)
        saw_cards = any(given.get("critic") for given in (own_keywords(ready), keywords or {}))
        player.identity = declare(
            player.identity.with_labels(*["critic"] * saw_cards), labels, budget, trained
        )
        # A package ships one trained agent under a name, and not a method with its seeds.
        self.open_class = (isinstance(source.agent, str) and player.identity.trained) or None

    def _record(self, deal: Deal, outcome: Mapping[str, Any]) -> Record:
        actions = outcome["actions"]
        moves = with_autoplay(deal.start(), actions) if self.player.keywords.autoplay else actions
        return Record(**dict(deal), moves=moves, won=outcome["won"], transcript=outcome.get("transcript"))

    def _without_luck(self, records: Sequence[Record], out: Path | None) -> LuckAdjusted | None:
        if self.judge is None:
            return None
        found = adjust(self.judge, records, self.workers, self.progress, out)
        if fault := luck_fault(found.luck, found.luck_error):
            raise ValueError(f"{fault}. Leave luck out to get the plain win rate")
        return found

    def run(self, out: Path | None) -> Result:
        player, key = self.player, self.player.key
        records, totals, endings = list[Record](), Counter[str](), Counter[str]()
        untold: set[str] = set()  # as the agent does not count them, or an older journal did not keep them
        with player.outcomes(self.deals, self.workers, out, self.progress) as outcomes:
            games = zip(self.deals, outcomes, strict=True)
            while some := list(islice(games, _GAMES_AT_ONCE)):
                records += [self._record(*game) for game in some]
                for _, outcome in some:
                    untold.update(name for name in (*COUNTS, "cut_off") if name not in outcome)
                    totals.update(
                        {name: outcome.get(name, 0) for name in _SUMMED}, actions=len(outcome["actions"])
                    )
                if told := "cut_off" not in untold:
                    endings.update(endings_of(records[-len(some) :], [game[1] for game in some], key))
            searched = {name: totals[name] / len(records) for name in COUNTS if name not in untold}
            result = Result(
                **key
                | searched
                | tally(player.game, records, player.keywords.reveal)
                | player.figures(records),
                open_class=self.open_class,
                illegal_actions=totals["illegal"],
                seconds_per_game=totals["seconds"] / len(records),
                mean_choices=totals["choices"] / len(records),
                mean_steps=(totals["actions"] + totals["illegal"]) / len(records),
                cut_off=endings["step_limit"] if told else None,
                resigned=totals["resigned"] or None,
                endings={name: endings[name] for name in ENDINGS if endings[name]} if told else None,
                luck_adjusted=self._without_luck(records, out),
                records=records,
            )
            if out is not None:
                result.save(out)
        return result

    def kept(self, path: Path) -> Result:
        """The result that an earlier call wrote, if this one would play the same games."""
        stored, key = load_result(path), self.player.key | {"deals": [deal.deal for deal in self.deals]}
        earlier = stored.key | {"deals": [record.deal for record in stored.records]}
        if found := difference(earlier, key, but=("release", "fingerprint")):
            raise ValueError(f"{path} is from a run that differs in its {found}: name another folder")
        if share := share_to_replay(earlier, key):
            self.player.check_repeatable(path)
            size = self.player.batch_size
            deals = self.deals[: math.ceil(share * len(self.deals) / size) * size]
            with self.player.outcomes(deals, self.workers, None, self.progress) as outcomes:
                if list(map(self._record, deals, outcomes)) != stored.records[: len(deals)]:
                    raise ValueError(played_differently(path, key))
        if self.judge and not (stored.luck_adjusted and stored.luck_adjusted.judge == self.judge.name):
            stored.luck_adjusted = self._without_luck(stored.records, None)
        return stored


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
    trained: bool | None = None,
) -> Result:
    """Let an agent play each deal once. docs/evaluating.md says what counts as an agent.

    `deals` is a number of test deals, from the first on; or `States`; or a list of deal numbers, layouts or
    games. `keywords` override the agent's own. With `out`, the result is written there, and an interrupted
    run resumes. `ray` is the address of a Ray cluster to play on; with "", Ray finds or starts one. A game is
    lost at its `illegal_limit`-th illegal answer. `luck` adds the win rate with the luck taken out: True
    takes the shipped judge, and a path the judge of that training run. `wrap` takes a single environment and
    returns it wrapped as in training: the agent then plays through those wrappers. `labels` and `budget`
    declare the help that a method had, and the single moves of its training. `trained=False` declares that
    it does not learn.
    """
    return Evaluation(
        agent,
        game,
        deals,
        keywords=keywords,
        seed=seed,
        workers=workers,
        ray=ray,
        progress=progress,
        illegal_limit=illegal_limit,
        luck=luck,
        wrap=wrap,
        labels=labels,
        budget=budget,
        trained=trained,
    ).run(None if out is None else Path(out))
