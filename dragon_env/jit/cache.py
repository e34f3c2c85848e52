"""Compiled kernels on disk.

Numba's own cache misses a change to a callee in another file, and its index can outlive its data or point
to older data. Here each entry is one file, named by the code that is loaded; any fault is a new compile.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


def _code_parts(code: types.CodeType, namespace: dict[str, Any], met: set[int]) -> Iterator[Any]:
    yield code.co_code, code.co_names
    yield from _parts(code.co_consts, met, namespace)
    for value in (namespace[name] for name in code.co_names if name in namespace):
        if isinstance(value, types.ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES:
            value = [vars(value)[name] for name in code.co_names if name in vars(value)]
        yield from _parts(value, met, namespace)


def _parts(value: Any, met: set[int], namespace: dict[str, Any]) -> Iterator[Any]:
    """All that compiling `value` depends on, as things whose `repr` is the same in every process."""
    if isinstance(value, types.CodeType):
        yield from _code_parts(value, namespace, met)
    elif isinstance(value, types.FunctionType):
        yield value.__qualname__
        if id(value) not in met and str(value.__module__).partition(".")[0] not in _LIBRARIES:
            met.add(id(value))
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _parts([value.__code__, value.__defaults__, cells], met, value.__globals__)
    elif isinstance(value, tuple | list):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _parts(item, met, namespace)
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, type | types.ModuleType):
        yield value.__name__, getattr(value, "_fields", None)
    elif isinstance(value, int | float | complex | str | bytes | range | np.generic | np.dtype | None):
        yield value
    elif hasattr(value, "__wrapped__"):  # a helper, a kernel or an intrinsic
        yield sorted(getattr(value, "targetoptions", {}).items())
        yield from _parts(value.__wrapped__, met, namespace)
    else:
        yield getattr(value, "name", type(value).__name__)  # one of Numba's types has a name


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def fingerprint(function: Any) -> str:
    """A hash of a function as it is in memory, with every function and constant that it reaches."""
    return _digest([*_parts(function, set(), {}), numba.__version__, np.__version__])


class _Entries:
    """A kernel's files: one for each signature, processor and setting of the bounds checks."""

    def __init__(self, folder: str, dispatcher: Any) -> None:
        self._folder, self._dispatcher = Path(folder), dispatcher
        name = f"{Path(dispatcher.__code__.co_filename).stem}.{dispatcher.__name__}"
        self._stem = f"{name}.{sys.implementation.cache_tag}"

    def _path(self, key: Any) -> Path:
        variant = _digest([key[:2], numba.config.BOUNDSCHECK])
        return self._folder / f"{self._stem}.{fingerprint(self._dispatcher)}.{variant}.nbc"

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        return pickle.loads(stored[32:]) if hashlib.sha256(stored[32:]).digest() == stored[:32] else None

    def save(self, key: Any, data: Any) -> None:
        from numba.core.serialize import dumps

        path, stored = self._path(key), dumps(data)
        self.flush(but=path.suffixes[-3])
        with tempfile.TemporaryDirectory(dir=self._folder) as staging:
            Path(staging, path.name).write_bytes(hashlib.sha256(stored).digest() + stored)
            os.replace(Path(staging, path.name), path)

    def flush(self, but: str = "") -> None:
        for path in self._folder.glob(f"{self._stem}.*.nbc"):
            if but not in path.suffixes:
                path.unlink(missing_ok=True)


def _attach_cache(dispatcher: Any) -> None:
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
        with contextlib.suppress(OSError):
            save(signature, result)

    cache.load_overload, cache.save_overload = load_overload, save_overload
    cache._cache_file = _Entries(cache.cache_path, dispatcher)
    dispatcher._cache = cache


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit`, with a cache wherever a folder can be written."""
    dispatcher = numba.njit(function, **options)
    with contextlib.suppress(RuntimeError):  # no such folder: compile in every process
        try:
            _attach_cache(dispatcher)
        except (ImportError, AttributeError, TypeError):
            # The public cache names its files after the function, so the name can carry the fingerprint.
            function.__qualname__ += f"_{_digest([fingerprint(dispatcher), numba.config.BOUNDSCHECK])}"
            return numba.njit(function, cache=True, **options)
    return dispatcher
