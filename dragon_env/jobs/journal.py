"""Long jobs over many deals: cut into fixed shards, with progress, and a journal to resume from."""

import contextlib
import functools
import hashlib
import json
import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dragon_env.files import check_new, write_atomically, writing
from dragon_env.jobs.workers import Workers
from dragon_env.older import journals as older_journals
from dragon_env.runs.key import METHOD, Key, difference, key_of, share_to_replay
from dragon_env.runs.locks import locked

_FORMAT, _VERSION = "dragon-journal", 3
_ADVICE = "name another file"
# The result takes these from the call that ends it, and the games are played again if they change.
_MAY_DIFFER = {*METHOD, "fingerprint", "training_moves", "starting_weights", "release"} - {"player_settings"}


def played_differently(path: Path, key: Key) -> str:
    """The message for stored games that an agent does not repeat."""
    vouch = f" If it is the same, but cannot repeat its games, set its `fingerprint` to {key['agent']!r}."
    return f"{path} is from an agent that played differently: {_ADVICE}." + vouch * (not key["wrapped"])


def _plain(item: Any) -> dict[str, Any]:
    """A deal's fields, less the unused ones that version 1 did not have."""
    return {name: one for name, one in dict(item).items() if one is not None or name in ("deal", "layout")}


def _as_line(value: Any) -> bytes:
    return json.dumps(value, default=_plain, sort_keys=True).encode() + b"\n"


def _item_lines(items: Sequence[Any]) -> Iterator[bytes]:
    if (numbers := getattr(items, "numbers", None)) is None:
        return map(_as_line, items)
    # The same bytes for `NumberedDeals`, without a `Deal` for each. The number is the first value.
    before, _, after = _as_line(items[0]).partition(b"%d" % numbers[0])
    return (b"%b%d%b" % (before, number, after) for number in numbers)


@dataclass(frozen=True)
class Job:
    """`work` maps a shard of `items` to a list with one JSON value for each."""

    work: Callable[[Any], list[Any]]
    items: Sequence[Any]
    shard_size: int
    settings: Any
    """With the items, all that the results depend on. Where an agent plays, it is the `Key`."""
    renew: Callable[[Any, Any], Any] | None = None
    """Where an agent plays: from a stored result and a new one, that to keep; None if they disagree."""
    trial: Sequence[Any] | None = None
    """For work of a user's own: a shard that must come out on a worker as it does here."""

    @functools.cached_property
    def shards(self) -> list[Sequence[Any]]:
        return [self.items[at : at + self.shard_size] for at in range(0, len(self.items), self.shard_size)]

    def digest(self, settings: Any) -> str:
        digest = hashlib.sha256()
        for part in (settings, self.shard_size):
            digest.update(_as_line(part))
        for line in _item_lines(self.items):
            digest.update(line)
        return digest.hexdigest()

    def results(self, workers: Workers, shards: Sequence[Any]) -> Generator[list[Any]]:
        """Of each shard, in order. A user's own work leaves this process only where that is asked for."""
        if self.trial is None or self.renew is None:
            yield from workers.map(self.work, shards)
        elif workers.ray is None and min(workers.count or 1, len(shards)) <= 1:
            yield from map(self.work, shards)
        else:
            with contextlib.closing(workers.map(self.work, [self.trial, *shards])) as results:
                if None in map(self.renew, next(results), self.work(self.trial)):
                    raise ValueError(
                        "the agent plays other games on a worker than here, so it has state that cannot be "
                        "copied, or randomness that is not from its seeds: leave workers and ray out"
                    )
                yield from results


def _parsed(line: bytes) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(line)


def _text(results: list[Any]) -> str:
    return json.dumps(results, separators=(",", ":"))


def _line(header: bytes, shard: int, results: str) -> bytes:
    """A shard's results, with a checksum that ties them to the job, its key and the shard's deals."""
    body = f'"shard":{shard},"results":{results}}}\n'.encode()
    return b'{"check":"%b",%b' % (hashlib.sha256(header + body).hexdigest()[:16].encode(), body)


class Journal:
    """The finished shards of a job. A line that is damaged or missing is a shard to do again."""

    def __init__(self, job: Job, path: Path) -> None:
        self.job, self.path = job, path
        self.digest = job.digest(None if job.renew else job.settings)
        self.key: Key | None = job.settings if job.renew else None
        self.share_to_replay = 0.0
        fields = {"format": _FORMAT, "version": _VERSION, "job": self.digest, "key": self.key}
        self.header = json.dumps(fields).encode() + b"\n"
        self.finished: dict[int, str] = {}  # as JSON, since parsed moves take many times the memory
        self._appending = threading.Lock()
        self.stored = path.read_bytes() if path.exists() else b""
        if self.stored:
            self._read(*self.stored.splitlines(keepends=True))

    def _read(self, header: bytes, *lines: bytes) -> None:
        head = _parsed(header)
        version: Any = isinstance(head, dict) and head.get("format") == _FORMAT and head.get("version")
        if version not in range(1, _VERSION + 1):
            raise ValueError(f"{self.path} is no journal that this release reads: {_ADVICE}")
        if version == 1:
            found = older_journals.finished_shards(map(_parsed, lines), map(len, self.job.shards))
            self.finished = {shard: _text(results) for shard, results in found.items()}
        for line in lines if version > 1 else ():
            if isinstance(entry := _parsed(line), dict):
                shard, results = entry.get("shard", 0), _text(entry.get("results", []))
                if line == _line(header, shard, results):
                    self.finished[shard] = results
        if self.key and version < _VERSION:
            head = older_journals.upgrade_header(head, self.key, self.job.digest, bool(self.finished))
        stored = head.get("key")
        if head.get("job") != self.digest or (self.key and not isinstance(stored, dict)):
            raise ValueError(f"{self.path} is from a run with other settings or deals: {_ADVICE}")
        if self.key:
            if differs := difference(key_of(stored), self.key, _MAY_DIFFER):
                raise ValueError(f"{self.path} is from a run with other settings, in {differs}: {_ADVICE}")
            self.share_to_replay = share_to_replay(key_of(stored), self.key)

    def entry(self, number: int) -> list[Any] | None:
        """What was stored under a number before this run began. Each is handed out once."""
        return json.loads(self.finished.pop(number)) if number in self.finished else None

    def rewrite(self) -> None:
        """Make the file ready for `add`: with this run's header, and without damaged lines."""
        content = self.header + b"".join(_line(self.header, *entry) for entry in self.finished.items())
        if content != self.stored:
            write_atomically(self.path, content)

    def add(self, number: int, results: list[Any]) -> None:
        with self._appending, writing(self.path), self.path.open("ab") as file:
            file.write(_line(self.header, number, _text(results)))

    def _doubted(self) -> list[int]:
        """The shards to play again: those with the longest games, as those reach most of an agent's code."""
        shards = sorted(self.finished, key=lambda shard: -len(self.finished[shard]))
        return sorted(shards[: math.ceil(self.share_to_replay * len(shards))])

    def _confirm(self, shard: int, again: list[Any]) -> None:
        assert self.job.renew is not None
        renewed = list(map(self.job.renew, json.loads(self.finished[shard]), again))
        if None in renewed:
            raise ValueError(played_differently(self.path, self.job.settings))
        self.finished[shard] = _text(renewed)

    def results(self, workers: Workers, bar: tqdm) -> Generator[list[Any]]:
        """Each shard's results, in order."""
        job, doubted = self.job, self._doubted()
        missing = [shard for shard in range(len(job.shards)) if shard not in self.finished]
        with contextlib.closing(job.results(workers, [job.shards[at] for at in doubted + missing])) as fresh:
            for number, shard in enumerate(doubted):
                bar.set_description(f"checking the journal, {number + 1} of {len(doubted)}", refresh=False)
                bar.update(0)
                self._confirm(shard, next(fresh))
            bar.set_description(None, refresh=False)
            self.rewrite()
            for shard in range(len(job.shards)):
                if (results := self.entry(shard)) is None:
                    self.add(shard, results := next(fresh))
                yield results


@contextlib.contextmanager
def _locked(out: Path) -> Iterator[None]:
    lock = out.with_name(f"{out.name}.lock")
    with contextlib.ExitStack() as afterwards, locked(lock, f"another process is writing {out}"):
        afterwards.callback(lock.unlink, missing_ok=True)
        yield


@contextlib.contextmanager
def journal_of(job: Job, out: Path) -> Iterator[Journal]:
    """The journal beside `out`, which is removed once the caller has written that."""
    check_new(out)
    with _locked(out):
        journal = Journal(job, out.with_name(f"{out.name}.journal"))
        try:
            yield journal
            journal.path.unlink(missing_ok=True)
        finally:
            if journal.path.exists() and journal.path.read_bytes() == journal.header:
                journal.path.unlink()  # nothing to resume from


def progress_bar(deals: int, shown: bool) -> tqdm:
    return tqdm(total=deals, unit="deal", delay=2, mininterval=1, disable=not shown)


@contextlib.contextmanager
def running(job: Job, workers: Workers, out: Path | None, progress: bool) -> Iterator[Iterator[Any]]:
    """Each item's result, in order. The caller writes `out`; until then, a journal lies beside it."""

    def flat(shards: Iterator[list[Any]]) -> Iterator[Any]:
        for results in shards:
            yield from results
            bar.update(len(results))
        bar.close()

    with progress_bar(len(job.items), progress) as bar:
        if out is None:
            with contextlib.closing(job.results(workers, job.shards)) as shards:
                yield flat(shards)
            return
        with journal_of(job, out) as journal, contextlib.closing(journal.results(workers, bar)) as shards:
            yield flat(shards)
