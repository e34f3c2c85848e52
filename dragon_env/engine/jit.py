"""How the engine is compiled."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any
"""One element of a structured array. Compiled code reads its fields as attributes, Python by key."""

# Without Numba's runtime, compiled code cannot allocate, and passing an array counts no references.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def _source_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()


class _SourceKeyedCache(FunctionCache):
    """Numba's own key ignores callees in other files and the bounds-check switch."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        engine, own = Path(__file__).parent, Path(inspect.getfile(self._py_func)).parent
        folders = [engine, own]
        if own.parent != engine.parent:
            folders += [engine.with_name("search"), engine.with_name("envs")]
        return *super()._index_key(sig, codegen), *map(_source_digest, folders), numba.config.BOUNDSCHECK

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy with it. Cached code needs only the runtime.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if isinstance(plain, numba.types.Integer) and plain != numba.uint64 else plain


def compiled(function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    dispatcher = numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    # Left alone, Numba compiles a copy for every constant and integer width that is passed.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: template(tuple(map(_widened, args)), keywords)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may use compiled code from the engine and its own folder.

    Outside this package, it may use that of `search` and `envs` too.
    Kernels are serial and release the GIL: Numba's parallel layers abort after a fork or under threads.
    """
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in every process
        dispatcher._cache = _SourceKeyedCache(function)
    return dispatcher
