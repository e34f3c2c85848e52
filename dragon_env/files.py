"""Reading users' files, and writing so that a crash never leaves half of one."""

import contextlib
import importlib
import json
import operator
import os
import pkgutil
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Have an error of the system name `path`. That of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from None


def write_atomically(path: Path, content: bytes | str | Iterator[str]) -> None:
    """Replace `path` with `content` in one step. A long text may come in parts."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with writing(path):
        try:
            with partial.open("wb") as file:
                for part in content if isinstance(content, Iterator) else [content]:
                    file.write(part.encode() if isinstance(part, str) else part)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def read_text(path: Path, limit: int) -> str:
    """A user's text file of at most `limit` bytes."""
    with path.open("rb") as file:  # a pipe has no size, so the read is bounded too
        too_large = path.stat().st_size > limit or len(content := file.read(limit + 1)) > limit
    if too_large:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it with that encoding") from None


class RepeatedKeyError(ValueError):
    """A JSON object has one key twice. Python's own reader would keep the last."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise RepeatedKeyError(f"the key {key!r:.40} is given twice")
    return values


STRICT_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)
"""For all JSON that a user may have written or edited."""


def read_json(path: Path, limit: int) -> Any:
    """The value in a user's JSON file of at most `limit` bytes. A key that is given twice is refused."""
    text = read_text(path, limit)
    try:
        return STRICT_JSON.decode(text)
    except RepeatedKeyError as error:
        raise ValueError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None


def first_fault(faults: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's errors, in one line."""
    where = ".".join(map(str, faults[0]["loc"]))
    return f"{where}: " * bool(where) + faults[0]["msg"].removeprefix("Value error, ")


def find_own(spec: str) -> Any:
    """What `module:attribute` names. Importing the module runs it. It may lie in the current folder."""
    if "" not in sys.path:  # a console script does not look there by itself
        sys.path.append("")
    module, colon, attribute = spec.partition(":")
    module = module.removesuffix(".py")
    try:
        if re.match(r"\d|.*-", module):  # `my-agent.py` can be imported, but `resolve_name` refuses its name
            found = importlib.import_module(module)
            return operator.attrgetter(attribute)(found) if attribute else found
        return pkgutil.resolve_name(module + colon + attribute)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"cannot import {spec!r:.80}: {error}") from None


def check_new(path: Path) -> None:
    """Refuse to write over a file, or where no folder is, before any work is done."""
    if path.exists():
        raise ValueError(f"{path} exists already: remove it, or name another file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
