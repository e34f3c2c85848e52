"""What earlier releases pickled of positions and environments, in today's form.

A pickle holds the dtype of its arrays, so their fields are matched by name. Callers pass today's forms in.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

_FOUNDATION, _NO_CARD = 7, 52


def positions(stored: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Positions of the first release, as copies of `blank`. `settled` and `at_home` are left to work out."""
    new = blank.repeat(len(stored))
    for field in ("face_up", "known", "under", "top", "talon", "started"):
        new[field] = stored[field]
    new["under"][new["known"]["place"] == _FOUNDATION] = _NO_CARD  # sampled worlds left it unset
    return new


def slots(stored: np.ndarray, dtype: np.dtype, new_positions: np.ndarray) -> np.ndarray:
    """A copy of a batch's slots. Fields and settings that they lack are 0."""
    new = np.zeros(len(stored), dtype)
    for name in stored.dtype.names or ():
        if name == "settings":
            for setting in stored.dtype[name].names or ():
                new[name][setting] = stored[name][setting]
        else:
            new[name] = new_positions if name == "position" else stored[name]
    return new


def batch_state(state: dict[str, Any], shares: Callable[[int, int], Any], starts: Any) -> dict[str, Any]:
    """The attributes of a batch. The first release had no lines or starts; the second stored two more."""
    if "lines" in state:
        return {key: value for key, value in state.items() if key not in ("view_size", "is_plain")}
    kept = ("rules", "keywords", "size", "observation_space", "_step_limit", "slots", "keys", "dealt")
    return {key: state[key] for key in kept} | {
        "_shares": shares(state["size"], len(state["_shares"])),
        "_starts": starts,
        "lines": np.zeros((state["size"], 0), np.int16),
        "keys_in_use": max(int(state["slots"]["remembered"].max()), 1),
        "attributes": {},
    }


def single_state(state: dict[str, Any], from_layout: int) -> dict[str, Any]:
    """The attributes of a single environment. In the first release, it noted a start from a layout itself."""
    if not state.pop("_numbered", True):
        state["_batch"].slots["source"] = from_layout
    return state
