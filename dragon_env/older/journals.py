"""Journals of versions 1 and 2, which held no key. Version 1 had no numbers or checksums in its lines."""

from collections.abc import Callable, Iterable
from typing import Any


def finished_shards(entries: Iterable[Any], shard_sizes: Iterable[int]) -> dict[int, list[Any]]:
    """The results of each shard up to the first damaged line, as only its place ties a line to its deals."""
    finished = {}
    for shard, (entry, size) in enumerate(zip(entries, shard_sizes, strict=False)):
        if not isinstance(entry, list) or len(entry) != size:
            break
        finished[shard] = entry
    return finished


def upgrade_header(
    header: dict[str, Any], key: dict[str, Any], digest: Callable[[Any], str], has_games: bool
) -> dict[str, Any]:
    """An agent's journal held only a hash of its settings, so it gets the present key if that hash fits."""
    settings = {name: key[name] for name in ("game", "agent", "keywords", "seed")}
    settings |= {name: key[name] for name in ("illegal_limit", "wrapped") if key[name]}
    if "answer_limit" in (asked := key["player_settings"] or {}):
        settings |= asked
    # All that was played under version 1 is played again, whatever has become of the agent's keywords.
    if header.get("job") != digest(settings) and not (header["version"] == 1 and has_games):
        return header
    return {"job": digest(None), "key": key | {"fingerprint": header.get("agent"), "release": None}}
