"""What a result says of its agent, for telling the seeds of one method apart, and the terms that it had."""

import functools
import hashlib
from collections.abc import Iterator, Mapping
from types import CodeType, MethodType
from typing import Any

from dragon_env.engine.cards import whole_number
from dragon_env.evaluation.agents import own_keywords
from dragon_env.evaluation.models import Predictor
from dragon_env.judge.judge import Judge
from dragon_env.players.planner import Planner
from dragon_env.players.search_agent import SearchAgent
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.runs.labels import check_budget, check_labels, joined


def _described(value: Any) -> Any:
    """Code or one of its constants, without addresses, file names or the order of a set."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, list(map(_described, value.co_consts))
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def origin(source: Any, agent: Any) -> dict[str, Any]:
    """Those fields of a result, for the agent that `prepare` made from `source`."""
    if isinstance(agent, Predictor):
        return {"agent_kind": f"class {type(source).__name__}"} if hasattr(source, "predict") else {}
    if isinstance(digest := getattr(agent, "weights_digest", None), str):
        settings = getattr(agent, "training_settings", None)
        return {"agent_kind": "stored weights", "weights_digest": digest, "training_settings": settings}
    while isinstance(agent, functools.partial):
        agent = agent.func
    if isinstance(code := getattr(agent, "__code__", None), CodeType):
        # The values that a function closes over are left out: there, each seed has its own network.
        digest = hashlib.blake2b(repr(_described(code)).encode(), digest_size=4).hexdigest()
        return {"agent_kind": f"function {digest}"}
    return {"agent_kind": f"class {type(agent).__name__}"}


def _parts(agent: Any) -> Iterator[Any]:
    """An agent, and then whatever plays or values positions for it."""
    yield agent
    if isinstance(agent, functools.partial):
        yield from _parts(agent.func)
    elif isinstance(agent, MethodType):
        yield from _parts(agent.__self__)
    elif isinstance(agent, SearchAgent):
        yield agent.valuer


def terms(agent: Any, overrides: Mapping[str, Any] | None, labels: Any, budget: Any) -> dict[str, Any]:
    """Those fields of a result: what a prepared agent shows of its method, with what the user declares."""
    parts, found, known = list(_parts(agent)), check_labels(labels, "labels"), None
    for part in reversed(parts):
        found = joined(found, check_labels(getattr(part, "protocol_labels", ()), "protocol_labels"))
        if (own := getattr(part, "training_budget", None)) is not None:
            known = whole_number(own, "an agent's training_budget", 0)

    def has(*kinds: type) -> bool:
        return any(isinstance(part, kinds) for part in parts)

    saw_cards = any(given.get("critic") for given in (own_keywords(agent), overrides or {}))
    return {
        "labels": joined(found, ["search"] * has(SearchAgent, Planner), ["critic"] * saw_cards),
        "trained": has(Predictor, Judge) or any(hasattr(part, "weights_digest") for part in parts) or None,
        "budget": check_budget(budget, known),
        "by_shortcuts": has(ShortcutAgent) or None,
    }
