"""Journals of version 1: after the header, a line for each shard, with no number and no checksum."""

from collections.abc import Iterable
from typing import Any


def finished_shards(entries: Iterable[Any], shard_sizes: Iterable[int]) -> dict[int, list[Any]]:
    """The results of each shard up to the first damaged line, as only its place ties a line to its deals."""
    finished = {}
    for shard, (entry, size) in enumerate(zip(entries, shard_sizes, strict=False)):
        if not isinstance(entry, list) or len(entry) != size:
            break
        finished[shard] = entry
    return finished
