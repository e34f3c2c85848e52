"""How the engine is compiled. With `NUMBA_DISABLE_JIT=1`, the same functions run as Python."""

import functools
import logging
import multiprocessing
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import lower_cast, typeof_impl

from dragon_env.jit.cache import cached
from dragon_env.jit.interpreted import interpreted

Function = TypeVar("Function", bound=Callable[..., Any])

Struct = Any
"""One element of a structured array. Compiled code reads its fields as attributes, Python by key."""


def _known_options(**options: bool) -> dict[str, bool]:
    """Those of Numba's private options that it still has. Each only saves time."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


def _quick_compiler() -> dict[str, Any]:
    """The option that selects our compiler, unless it is switched off or this Numba lacks its classes."""
    switch = os.environ.get("DRAGON_QUICK_COMPILER") or "1"
    if switch not in ("0", "1"):
        raise ValueError(f"DRAGON_QUICK_COMPILER must be 0 or 1, not {switch!r}")
    try:
        from dragon_env.jit.pipeline import QuickCompiler
    except ImportError:
        return {}
    return {"pipeline_class": QuickCompiler} if switch == "1" else {}


# Without Numba's runtime, compiled code cannot allocate, and passing an array counts no references.
_OPTIONS = {"error_model": "numpy", **_known_options(_nrt=False, no_cfunc_wrapper=True), **_quick_compiler()}
_INLINED = _known_options(no_cpython_wrapper=True, forceinline=True)


class _Helper:
    """What kernels inline has no entry for Python, as that would slow every compile. This adds one on use."""

    def __init__(self, inlined: Any) -> None:
        functools.update_wrapper(self, inlined, updated=())
        self.inlined = inlined

    @functools.cached_property
    def _standalone(self) -> Any:
        return numba.njit(self.inlined.py_func, **_OPTIONS)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._standalone(*arguments, **keywords)


@typeof_impl.register(_Helper)
def _type_of_helper(helper: _Helper, _context: Any) -> Any:
    return numba.typeof(helper.inlined)


@lower_cast(numba.types.NestedArray, numba.types.Array)
def _field_as_array(_context: Any, _builder: Any, _field: Any, _array: Any, value: Any) -> Any:
    return value


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    if isinstance(plain, numba.types.NestedArray):
        return numba.types.Array(plain.dtype, plain.ndim, "C")
    return numba.int64 if isinstance(plain, numba.types.Integer) and plain != numba.uint64 else plain


def helper(function: Function) -> Function:
    """Compile a function that kernels call. Python may call it too, at the cost of another compile."""
    if numba.config.DISABLE_JIT:
        return interpreted(function)
    inlined = numba.njit(function, **_OPTIONS, **_INLINED)
    if template := getattr(inlined, "get_call_template", None):
        # Left alone, Numba compiles a copy for every constant, integer width and field that is passed.
        inlined.get_call_template = lambda args, keywords: template(tuple(map(_widened, args)), keywords)
    return cast(Function, _Helper(inlined))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk until any code that it uses changes.

    Kernels are serial and release the GIL: Numba's parallel layers abort after a fork or under threads.
    """
    if numba.config.DISABLE_JIT:
        return interpreted(function)
    return cached(function, nogil=True, **_OPTIONS)


class _Notice(event.Listener):
    """Says once why a first use takes so long. Workers leave that to the process that started them."""

    given = False

    def on_start(self, compiling: Any) -> None:
        module = str(getattr(compiling.data["dispatcher"], "__module__", ""))
        if module.startswith("dragon_") and not self.given and multiprocessing.parent_process() is None:
            self.given = True
            logging.getLogger("dragon_env").warning(
                "dragon_env: compiling on first use, which takes some seconds. Later runs use the cache."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())
