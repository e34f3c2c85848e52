"""What a result says of its agent, so that the seeds of one method can be told from other results."""

import functools
import hashlib
from types import CodeType
from typing import Any

from dragon_env.evaluation.models import Predictor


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
