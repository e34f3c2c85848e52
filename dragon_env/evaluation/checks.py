"""Checking a claimed result."""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dragon_env.engine.replay import Replay, replay
from dragon_env.engine.rules import GAMES
from dragon_env.engine.words import refusal
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.choices import choices_in
from dragon_env.evaluation.luck import adjust, luck_fault
from dragon_env.evaluation.selection import check_independent, picking_fault
from dragon_env.evaluation.tally import tally
from dragon_env.formats.records import Deal, NumberedDeals, Record, first_repeat
from dragon_env.formats.results import LuckAdjusted, Result
from dragon_env.formats.transcripts import count_up
from dragon_env.jobs.workers import Workers
from dragon_env.judge.judge import Judge, cited_judge

_FAIR_ONLY = "luck can be taken out of fair play only, and on the reveal track an agent sees every card"
_UNCHECKED = "The luck-adjusted rate was not checked"
_LUCK_TOLERANCE = 2e-4  # the judge's arithmetic may round otherwise on another processor


Luck = bool | str | Path | Judge
"""Whether to take the luck out; or with which judge, in place of the shipped one."""


def luck_judge(game: str, reveal: bool, luck: Luck) -> Judge | None:
    """The judge that `luck` asks for. Games whose luck cannot be measured are refused before any work."""
    if not isinstance(luck, Luck):
        raise ValueError(f"luck must be True, False, a judge or a judge's path, not {luck!r:.60}")
    if luck is False:
        return None
    if reveal:
        raise ValueError(_FAIR_ONLY)
    return Judge.load(game, None if luck is True else luck)


def _repeat_fault(deals: Sequence[Deal], first: int, second: int) -> str:
    one, other = deals[first - 1], deals[second - 1]
    if one.deal is None or other.deal in (None, one.deal):
        return f"games {first} and {second} are the same deal, but each deal gets one attempt"
    size = GAMES[one.game].deck_size
    return (
        f"the deck of {one.game} is too short for this evaluation: its {size} cards have only "
        f"{math.factorial(size):,} orders, and deals {one.deal} and {other.deal} have the same one. "
        f"Give the game more ranks, or play only the first {second - 1} of these deals"
    )


def check_starts(deals: Sequence[Deal], reveal: bool) -> None:
    """Refuse a deal that is played twice, or a start that shows a fair agent too much."""
    if repeat := first_repeat(deals):
        raise ValueError(_repeat_fault(deals, *repeat))
    for index, deal in enumerate(() if isinstance(deals, NumberedDeals) else deals, 1):
        if deal.shows_hidden_cards() and not reveal:
            raise ValueError(
                f"game {index} starts with hidden cards known, which needs the keyword reveal=True"
            )


def _line_fault(record: Record, line: Replay) -> str | None:
    if line.legal < len(record.moves):
        game = record.model_copy(update={"moves": record.moves[: line.legal]}).replayed()
        return f"move {line.legal + 1}: {refusal(game.rules, game.table, record.moves[line.legal])}"
    if line.won != record.won:
        return "its moves win, but it says lost" if line.won else "it claims a win, but its moves do not win"
    return None


def record_fault(record: Record) -> str | None:
    """What is wrong with a record, if anything."""
    return _line_fault(record, replay(record.start(), record.moves))


def _replayed(result: Result, record: Record) -> tuple[int, str | None]:
    """The moves that were the agent's own, and what is wrong with the record as a part of this result."""
    autoplay, limit = bool(result.keywords.get("autoplay")), GAMES[result.game].step_limit
    line = replay(record.start(), record.moves)
    own = len(record.moves) - line.automatic * autoplay
    if record.game != result.game:
        return own, f"it is a game of {record.game}"
    if fault := _line_fault(record, line):
        return own, fault
    if autoplay and line.missed:
        return own, "autoplay is claimed, but a safe card was left to wait"
    return own, f"it takes more than the limit of {limit} steps" if own > limit else None


def _differ(claimed: Any, true: Any, tolerance: float = 1e-9) -> bool:
    if isinstance(true, tuple):
        return any(_differ(*pair, tolerance) for pair in zip(claimed, true, strict=True))
    if isinstance(claimed, float) and isinstance(true, float):
        return not math.isclose(claimed, true, rel_tol=tolerance, abs_tol=tolerance)
    return bool(claimed != true)


def _impossible_counts(result: Result, own_moves: int) -> Iterator[str]:
    """The faults of those figures that records can only bound."""
    games = len(result.records)
    steps, lost = own_moves + result.illegal_actions, sum(not record.won for record in result.records)
    most_steps = games * GAMES[result.game].step_limit
    most_illegal = min(most_steps - own_moves, games * (result.illegal_limit or math.inf))
    bounds = {
        "illegal_actions": (0, max(most_illegal, 0)),
        "resigned": (0, lost),
        "mean_steps": (steps / games, steps / games),
        "mean_choices": (
            (result.illegal_actions if result.keywords.get("shortcuts") else steps) / games,
            (steps + (result.resigned or 0)) / games,
        ),
        "seconds_per_game": (0, math.inf),
    }
    if endings := result.endings:
        told = sum(endings.values()), *(endings.get(name, 0) for name in ("won", "step_limit", "resigned"))
        if told != (games, games - lost, result.cut_off, result.resigned or 0):
            yield f"endings are given as {endings}, which the games and the other counts do not allow"
    for name, (low, high) in bounds.items():
        if (claimed := getattr(result, name)) is not None and not low - 1e-9 <= claimed <= high + 1e-9:
            allowed = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            yield f"{name} is given as {claimed}, but the games allow {allowed}"


def _transcript_faults(result: Result) -> Iterator[str]:
    """Answers are not read again, as a later release may read more of them."""
    transcripts = [record.transcript for record in result.records if record.transcript]
    if len(transcripts) != (len(result.records) if result.conversations else 0):
        yield "a language model's result needs both its conversations and a transcript of every game"
    elif result.conversations:
        counts, claims = count_up(transcripts), dict(result) | dict(result.conversations)
        counts["illegal_actions"] = sum(counts["refusals"].values())
        counts["mean_choices"] = counts["calls"] / len(transcripts)
        counts["wins"] = counts["endings"].get("won", 0)
        for name, true in counts.items():
            if _differ(claims[name], true):
                yield f"{name} is given as {claims[name]}, but the transcripts show {true}"
        for index, record in enumerate(result.records, 1):
            try:
                choices_in(record, Keywords.parse(result.keywords))
            except ValueError as error:
                yield f"game {index}: {error}"


def _faults(result: Result) -> list[str]:
    faults, own_moves, reveal = [], 0, bool(result.keywords.get("reveal"))
    for index, record in enumerate(result.records, 1):
        own, fault = _replayed(result, record)
        own_moves += own
        if fault:
            deal = "" if record.deal is None else f" (deal {record.deal})"
            faults.append(f"game {index}{deal}: {fault}")
    try:
        check_starts(result.records, reveal)
        Keywords.parse(result.keywords)
        if result.luck_adjusted and reveal:
            raise ValueError(_FAIR_ONLY)
    except ValueError as error:
        faults.append(str(error))
    for name, true in tally(result.game, result.records, reveal).items():
        claimed = getattr(result, name)
        if _differ(claimed, true) and not (name == "fair_optimum" and claimed is None):
            faults.append(f"{name} is given as {claimed}, but the games show {true}")
    return [*faults, *_impossible_counts(result, own_moves), *_transcript_faults(result)]


class Audit(NamedTuple):
    faults: list[str]
    unchecked: list[str]
    """Claims that are neither confirmed nor refuted."""
    luck_adjusted: LuckAdjusted | None


def audit(result: Result, luck: Luck, workers: Workers, progress: bool) -> Audit:
    """All that `verify` finds."""
    judge = luck_judge(result.game, result.track == "reveal", luck)
    if judge is None and workers != Workers():
        raise ValueError("workers only serve to check the luck: ask for that too, or leave them out")
    faults, claimed = _faults(result), result.luck_adjusted
    if judge is None:
        return Audit(faults, [f"{_UNCHECKED}: ask for luck to check it."] if claimed else [], None)
    if faults:
        return Audit(faults, [f"{_UNCHECKED}: the result has other faults."], None)
    check_independent(result.records)
    if claimed:
        judge = cited_judge(judge, claimed.judge, or_earlier=luck is True)
    true, unchecked = adjust(judge, result.records, workers, progress), []
    if claimed and claimed.judge != true.judge:
        unchecked.append(f"{_UNCHECKED}: it is by {claimed.judge}, not {true.judge}.")
    elif claimed:
        faults += [
            f"luck_adjusted.{name} is given as {getattr(claimed, name)}, but the games show {value}"
            for name, value in true
            if _differ(getattr(claimed, name), value, _LUCK_TOLERANCE)
        ]
    void = list(filter(None, [luck_fault(true.luck, true.luck_error), picking_fault(result.records)]))
    return Audit(faults + void, unchecked, None if void else true)


def verify(
    result: Result, luck: Luck = False, *, workers: int | None = None, progress: bool = True
) -> list[str]:
    """Replay a result and list its faults. An empty list proves the moves legal, not the agent fair.

    With `luck`, a luck-adjusted rate is recomputed. Games that are too lucky to be true are then a fault, as
    are deals that were picked by their cards.
    """
    found = audit(result, luck, Workers(workers), progress)
    for claim in found.unchecked:
        logging.getLogger(__name__).warning(claim)
    return found.faults
