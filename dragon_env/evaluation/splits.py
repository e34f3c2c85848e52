"""Letting an agent play every game of one of the suite's splits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dragon_env.engine.rules import GAMES, Rules
from dragon_env.engine.suite import SPLITS, suite
from dragon_env.evaluation.agents import agent_name, prepare
from dragon_env.evaluation.evaluate import evaluate
from dragon_env.evaluation.models import Predictor
from dragon_env.evaluation.origins import terms
from dragon_env.evaluation.play import SelfPlaying
from dragon_env.formats.results import Result, load_result

_REPLAYED = 20


def result_files(folder: str | Path, split: str) -> list[Path]:
    """Where a folder keeps the result of each game of a split."""
    return [Path(folder) / split / f"{rules.name}.json" for rules in suite(split)]


def splits_in(folder: str | Path) -> list[str]:
    """Those of which a folder holds any result."""
    return [split for split in SPLITS if any(map(Path.exists, result_files(folder, split)))]


def _check_held_out(agent: Any) -> None:
    trained_on = agent.suite if isinstance(agent, Predictor) else []
    if seen := [name for name in trained_on if GAMES.get(name) in suite("test")]:
        raise ValueError(f"this model was trained on {seen[0]}, so the test games are not new to it")


def _plays_alike(stored: Result, agent: Any, rules: Rules, deals: Sequence[int], how: dict[str, Any]) -> bool:
    """An agent's answers may depend on the rest of its batch, so it takes all the deals to say no."""
    for some in (deals[:_REPLAYED], deals):
        again = evaluate(agent, rules, some, **how)
        if again.weights_digest or stored.weights_digest:
            return again.weights_digest == stored.weights_digest
        if again.records == stored.records[: len(some)]:
            return True
    return False


def _kept(path: Path, agent: Any, rules: Rules, deals: Sequence[int], how: dict[str, Any]) -> Result:
    """The result that an earlier call wrote, if this call would write the same."""
    stored, (ready, keywords) = load_result(path), prepare(agent, rules.name, how["keywords"], how["wrap"])
    stated = terms(ready, how["keywords"], how["labels"], how["budget"])
    pairs = {
        "game": (stored.game, rules.name),
        "agent": (stored.agent, agent_name(agent)),
        "deals": ([record.deal for record in stored.records], list(deals)),
        "keywords": (stored.keywords, keywords.as_dict()),
        **{name: (getattr(stored, name), how[name]) for name in ("seed", "illegal_limit")},
        **{name: (getattr(stored, name), stated[name]) for name in ("labels", "budget")},
    }
    advice = f"remove {path.parent}, or name another folder"
    for name, (then, now) in pairs.items():
        if then != now:
            raise ValueError(f"{path} is from a run that differs in its {name}: {advice}")
    # A language model never repeats a game, so its name must vouch for it.
    if not (isinstance(ready, SelfPlaying) or _plays_alike(stored, agent, rules, deals, how)):
        raise ValueError(f"{path} is from an agent that played differently: {advice}")
    return stored


def play_split(
    agent: Any, split: str, deals: Sequence[int], out: str | Path | None, **how: Any
) -> list[Result]:
    """A result for each game. `how` goes to `evaluate`. Those that `out` holds already are kept."""
    games, results = suite(split), []
    for rules in games:  # so that a refusal costs no play
        ready = prepare(agent, rules.name, how["keywords"], how["wrap"])[0]
    if split == "test":
        _check_held_out(ready)
    paths = [None] * len(games) if out is None else result_files(out, split)
    with tqdm(games, unit="game", delay=2, disable=not how["progress"]) as bar:
        for rules, path in zip(bar, paths, strict=True):
            if path is not None and path.exists():
                results.append(_kept(path, agent, rules, deals, how))
                continue
            if path is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            results.append(evaluate(agent, rules, deals, out=path, **how))
    return results
