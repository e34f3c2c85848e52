"""The key of an evaluation: all that its games depend on. Whoever joins two says which parts may differ."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from dragon_env.older.results import LATER_FIELDS

Key = dict[str, Any]

METHOD = (
    *("player", "player_settings", "by_shortcuts"),
    *("labels", "trained", "budget", "training_settings", "per_seed", "trained_on"),
)
SEED = ("agent", "weights_digest", "fingerprint", "training_moves", "starting_weights", "release", "seed")
"""What tells one run of a method from another."""
CONDITIONS = ("game", "deals", "keywords", "illegal_limit", "wrapped")


def key_of(values: Mapping[str, Any]) -> Key:
    """From the fields of a result, as JSON holds them."""
    return json.loads(json.dumps({name: values.get(name) for name in (*CONDITIONS, *METHOD, *SEED)}))


def _differences(first: Any, second: Any, path: str, but: Collection[str]) -> Iterable[str]:
    if path in but:
        return
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        for part in dict.fromkeys([*first, *second]):
            one, other = first.get(part), second.get(part)
            # A keyword or a setting that is off may be left out.
            if one or other or (part in first and part in second):
                yield from _differences(one, other, f"{path}.{part}".lstrip("."), but)
    elif first != second:
        yield f"{path.rpartition('.')[2]} ({first!r:.60} and {second!r:.60})"


def difference(first: Key, second: Key, but: Collection[str] = ()) -> str | None:
    """In words, the first thing in which two keys differ. `but` names what may, such as "keywords.mask"."""
    older = [key for key in (first, second) if not key["release"]]
    untold = {name for key in older for name in LATER_FIELDS if key[name] is None}
    return next(iter(_differences(first, second, "", {*but, *untold})), None)


def share_to_replay(stored: Key, present: Key) -> float:
    """How much of an earlier call's play must come out the same before the rest is taken on trust."""
    if present["wrapped"]:
        return 1.0
    # An agent that had no fingerprint is vouched for by one that is the name that it played under.
    if present["fingerprint"] and present["fingerprint"] in (stored["fingerprint"], stored["agent"]):
        return 0.0
    known = present["player"] or present["weights_digest"]
    return 0.1 if known and stored == present else 1.0
