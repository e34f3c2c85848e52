"""From an agent to a dataset: who plays, under which keywords, and what the dataset says of itself."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import check_seed, training_deal
from dragon_env.engine.rules import GAMES
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.agents import Source, prepare
from dragon_env.evaluation.datasets import storage
from dragon_env.evaluation.datasets.episodes import Line, episodes
from dragon_env.evaluation.datasets.references import DEALS, reference_scores
from dragon_env.evaluation.datasets.teaching import Extras, Teacher, check_values
from dragon_env.evaluation.player import Player
from dragon_env.files import writing
from dragon_env.formats.records import Deal, NumberedDeals
from dragon_env.formats.results import MAX_DEALS
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.runs.identity import Identity
from dragon_env.search.solver import solve
from dragon_env.version import __version__

SOLVER = "solver"
SOLVER_NODES = 200_000
_ONLY_STORED = ("observation", "reward", "critic", "show_rules")
"""Keywords that change no move on offer, so that the teacher can play under its own."""


class _Plan(NamedTuple):
    job: Job
    stored: Keywords
    identity: Identity
    saw_hidden_cards: bool


def _solver_games(deals: Sequence[Deal]) -> list[dict[str, Any]]:
    return [{"actions": solve(deal.start(), SOLVER_NODES).actions} for deal in deals]


def _by_solver(deals: Sequence[Deal], overrides: Mapping[str, Any], extras: Extras) -> _Plan:
    stored = Keywords.parse({"mask": "useful", **overrides})
    if extras != Extras() or stored.autoplay or stored.repeats == "mask":
        raise ValueError(
            "the solver gives one line of single moves, so it takes no --noise, --values, shortcuts, "
            "autoplay or repeats=mask: for a teacher that does, give --agent judge"
        )
    return _Plan(Job(_solver_games, deals, 20, SOLVER), stored, Identity(player=SOLVER, trained=False), True)


def _by_agent(
    source: Source, deals: NumberedDeals, seed: int, overrides: Mapping[str, Any], extras: Extras
) -> _Plan:
    # An agent of shortcuts plays them even where single moves are stored.
    own = (*_ONLY_STORED, *["shortcuts"] * (not extras.shortcuts))
    for_play = {name: value for name, value in overrides.items() if name not in own}
    agent, played = prepare(source.for_game(deals.game), deals.game, for_play)
    stored = replace(played, **{**overrides, "shortcuts": extras.shortcuts})
    player = (Player if extras == Extras() else Teacher)(source, agent, deals.game, played, seed)
    if isinstance(player, Teacher):
        if player.wrap:
            raise ValueError("this model plays through wrappers, so only its single moves can be recorded")
        if played.shortcuts != stored.shortcuts:
            raise ValueError(
                "this agent chooses shortcuts: with --noise or --values, add --keywords shortcuts=true"
            )
        if extras.values:
            check_values(agent)
        player.extras = extras
    return _Plan(player.job(deals), stored, player.identity, played.reveal)


def _lines(
    numbers: Iterable[int], outcomes: Iterable[dict[str, Any]], extras: Extras, digest: Any
) -> Iterator[Line]:
    for deal, outcome in zip(numbers, outcomes, strict=True):
        if actions := outcome.get("chosen", outcome["actions"]):
            digest.update(f"{deal} {actions}".encode())
            meant, values = outcome.get("meant"), outcome.get("values")
            yield Line(deal, actions, meant if extras.noise else None, values if extras.values else None)


def record_dataset(
    dataset_id: str,
    player: str,
    game: str | None,
    count: int,
    seed: int,
    overrides: Mapping[str, Any],
    workers: Workers,
    noise: float = 0.0,
    values: bool = False,
    effort: float = 1.0,
) -> tuple[int, Path, str]:
    """Play a seed's first `count` deals. Returns the number of episodes, their place and their digest."""
    seed, count = check_seed(seed), whole_number(count, "the number of deals", 1, MAX_DEALS)
    if not 0 <= noise <= 1:
        raise ValueError(f"--noise is a chance, from 0 to 1, not {noise}")
    extras = Extras(Keywords.parse(overrides).shortcuts, noise, values)
    if player == SOLVER and effort != 1:
        raise ValueError("--effort scales the search of planner, judge or best, and not the solver's")
    source = None if player == SOLVER else Source.of(player)._replace(effort=effort)
    rules = GAMES[game or (source and source.own_game()) or "dragon"]
    numbers = array("Q", (int(training_deal(np.uint64(seed), np.uint64(at))) for at in range(count)))
    deals = NumberedDeals(rules.name, numbers)
    plan = (
        _by_agent(source, deals, seed, overrides, extras) if source else _by_solver(deals, overrides, extras)
    )
    env, references = (
        gym.make(rules.env_id, **plan.stored.as_dict()),
        reference_scores(rules, plan.stored.reward),
    )
    facts: dict[str, Any] = {
        "version": 2,
        "release": __version__,
        "game": rules.name,
        "player": player,
        "identity": plan.identity.model_dump(mode="json", exclude_none=True),
        "saw_hidden_cards": plan.saw_hidden_cards,
        "seed": str(seed),
        "deals": count,
        "keywords": plan.stored.as_dict(),
        "noise": noise,
        "references": references,
    } | ({} if rules.shipped else {"rules": rules.to_dict()})
    sight = "saw the hidden cards" if plan.saw_hidden_cards else "saw no hidden card"
    about: dict[str, Any] = {
        "algorithm_name": player,
        "description": f"{rules.name} training deals, played by {player}, which {sight}."
        + f" With chance {noise}, a choice was random." * bool(noise),
    }
    lowest, highest = references.values()
    if lowest < highest:  # in a game of one's own, neither may ever win
        about |= {"ref_min_score": lowest, "ref_max_score": highest, "num_episodes_average_score": len(DEALS)}
    storage.make_namespace(dataset_id)
    path, digest = storage.path_of(dataset_id), hashlib.blake2b(digest_size=8)
    with running(plan.job, workers, path, progress=True) as outcomes:
        lines = _lines(numbers, outcomes, extras, digest)
        with storage.new_dataset(dataset_id, env, **about) as stored:
            for some in episodes(rules, plan.stored, lines, plan.saw_hidden_cards):
                with writing(path):
                    storage.add_episodes(stored, some)
            if not (recorded := stored.total_episodes):
                raise ValueError(f"there is no game to record: {player} gave no line for these deals")
            with writing(path):
                stored.update_metadata({"dragon": facts | {"digest": digest.hexdigest()}})
    return recorded, path, digest.hexdigest()
