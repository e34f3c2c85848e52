"""Compiled kernels on disk.

Numba's own cache misses a change to a callee in another file, and its index can outlive its data or point
to older data. Here each entry is one file, named by the code that is loaded; any fault is a new compile.
"""

import contextlib
import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba

from dragon_env.jit.fingerprint import VERSIONS, NoFingerprintError, digest, fingerprint


class _Entries:
    """A kernel's files: one for each signature, processor and `settings`.

    Each holds a checksum, the pickled code, and the versions of the libraries that compiled it.
    """

    def __init__(self, folder: str, dispatcher: Any, settings: list[Any]) -> None:
        self._folder, self._dispatcher, self._settings = Path(folder), dispatcher, settings
        self._versions = repr(VERSIONS).encode()
        name = f"{Path(dispatcher.__code__.co_filename).stem}.{dispatcher.__name__}"
        self._stem = f"{name}.{sys.implementation.cache_tag}"

    def _path(self, key: Any) -> Path:
        variant = digest([key[:2], *self._settings])
        return self._folder / f"{self._stem}.{fingerprint(self._dispatcher)}.{variant}.nbc"

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        return pickle.loads(stored[32:]) if hashlib.sha256(stored[32:]).digest() == stored[:32] else None

    def save(self, key: Any, data: Any) -> None:
        from numba.core.serialize import dumps

        path, stored = self._path(key), dumps(data) + self._versions
        self.flush(but=path.suffixes[-3])
        with tempfile.TemporaryDirectory(dir=self._folder) as staging:
            Path(staging, path.name).write_bytes(hashlib.sha256(stored).digest() + stored)
            os.replace(Path(staging, path.name), path)

    def flush(self, but: str = "") -> None:
        """Delete the entries of older code. Those of other versions stay, as another venv may use them."""
        for path in self._folder.glob(f"{self._stem}.*.nbc"):
            with contextlib.suppress(OSError):  # another process may be deleting it
                if but not in path.suffixes and path.read_bytes().endswith(self._versions):
                    path.unlink()


@contextlib.contextmanager
def _or_uncached(dispatcher: Any) -> Iterator[None]:
    """Without a fingerprint, an entry could be stale, so none is made."""
    try:
        yield
    except NoFingerprintError as unknown:
        logging.getLogger("dragon_env").warning(
            "dragon_env: %s is compiled anew in every process, as the cache cannot tell if %s has changed.",
            dispatcher.__name__,
            unknown,
        )


def _attach_cache(dispatcher: Any, settings: list[Any]) -> None:
    """The one use of Numba's cache classes, which are private."""
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    cache: Any = FunctionCache(dispatcher.py_func)
    load, save, start_runtime = cache._load_overload, cache.save_overload, rtsys.initialize
    if not (hasattr(cache, "_cache_file") and hasattr(dispatcher, "_cache")):
        raise AttributeError

    def load_overload(signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):
            # Numba would first import its whole compiler, and SciPy with it, which doubles a warm start.
            start_runtime(context)
            return load(signature, context)

    def save_overload(signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError), _or_uncached(dispatcher):
            save(signature, result)

    cache.load_overload, cache.save_overload = load_overload, save_overload
    cache._cache_file = _Entries(cache.cache_path, dispatcher, settings)
    dispatcher._cache = cache


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit`, with a cache wherever a folder can be written."""
    dispatcher = numba.njit(function, **options)
    settings = [numba.config.BOUNDSCHECK, *([] if "pipeline_class" in options else ["Numba's compiler"])]
    with contextlib.suppress(RuntimeError), _or_uncached(dispatcher):  # RuntimeError: no such folder
        try:
            _attach_cache(dispatcher, settings)
        except (ImportError, AttributeError, TypeError):
            # The public cache names its files after the function, so the name can carry the fingerprint.
            function.__qualname__ += f"_{digest([fingerprint(dispatcher), *settings])}"
            return numba.njit(function, cache=True, **options)
    return dispatcher
