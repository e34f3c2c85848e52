"""Who plays, from what an agent carries and what its user declares. Nothing else of it is looked at."""

import functools
from types import MethodType
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from dragon_env.engine.arguments import whole_number
from dragon_env.files import first_fault
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.runs.identity import Identity
from dragon_env.runs.labels import check_labels

Known = TypeVar("Known", bound=Identity)


def carried_by(agent: Any) -> Identity:
    """An agent's `identity`, with what its other attributes say."""
    if isinstance(agent, functools.partial | MethodType):
        owner = agent.__self__ if isinstance(agent, MethodType) else agent.func
        found = carried_by(owner).but(player=None)
    else:
        found = own if isinstance(own := getattr(agent, "identity", None), Identity) else Identity()
    names = ("fingerprint", "weights_digest", "training_settings")
    stated = {name: getattr(agent, name, None) for name in names if getattr(found, name) is None}
    try:
        found = found.but(**{name: value for name, value in stated.items() if not callable(value)})
    except ValidationError as error:
        raise ValueError(f"an agent's {first_fault(error.errors())}") from None
    budget = getattr(agent, "training_budget", None)
    return declare(
        found.but(by_shortcuts=True) if isinstance(agent, ShortcutAgent) else found,
        check_labels(getattr(agent, "protocol_labels", ()), "protocol_labels"),
        None if budget is None else whole_number(budget, "an agent's training_budget", 0),
    )


def declare(known: Known, labels: Any = (), budget: Any = None, trained: Any = None) -> Known:
    """Add what a user says of a method, unless it goes against what is known."""
    found = known.with_labels(*check_labels(labels, "labels"))
    if budget is not None:
        budget = whole_number(budget, "budget", 0)
        if not known.allows(budget):
            raise ValueError(
                f"this agent's budget is known to be {known.budget:,} single moves, not {budget:,}"
            )
        found = found.but(budget=budget)
    if not isinstance(trained, bool | np.bool_ | None):
        raise ValueError(f"trained must be True, False or None, not {trained!r:.60}")
    learned = found.weights_digest or found.budget is not None or set(found.labels) - {"search", "features"}
    if not (learned or known.trained):
        return found if trained is None else found.but(trained=bool(trained))
    if trained is not None and not trained:
        raise ValueError("this agent has weights, a budget or a label of training, so it is not untrained")
    return found.but(trained=True)
