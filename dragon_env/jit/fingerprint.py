"""A hash of all that a kernel's machine code depends on. What it cannot hash is an error, never skipped."""

import dis
import enum
import hashlib
import sys
import types
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir

# Their versions stand for their code.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
VERSIONS = numba.__version__, np.__version__
_PLAIN = int | float | complex | str | bytes | range | types.EllipsisType | np.dtype | None


class NoFingerprintError(Exception):
    """A kernel uses a value whose changes could not be noticed."""


def digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def fingerprint(function: Any) -> str:
    """A hash of a function as it is in memory, with every function and constant that it reaches."""
    return digest([*_Walk().parts(function), *VERSIONS])


def _is_library(module: Any) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _overloads() -> dict[int, list[Any]]:
    """By the id of a Python function, what `numba.extending.overload` has been told to compile for it."""
    from numba.core.typing.templates import builtin_registry

    found: dict[int, list[Any]] = {}
    for template in builtin_registry.functions:
        overload = getattr(template, "_overload_func", None)
        if overload is not None and not _is_library(overload.__module__):
            found.setdefault(id(template.key), []).append(overload)
    return found


class _Walk:
    """Turns values into things whose `repr` is the same in every process."""

    def __init__(self) -> None:
        self._met: dict[Any, int] = {}
        self._overloads = _overloads()

    def _code(self, code: types.CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
        yield code.co_code, getattr(code, "co_exceptiontable", b""), code.co_names, code.co_varnames
        for value in code.co_consts:
            yield from (
                self._code(value, namespace) if isinstance(value, types.CodeType) else self.parts(value)
            )
        yield from self._named(code, namespace, set())

    def _named(self, code: types.CodeType, namespace: dict[str, Any], opened: set[Any]) -> Iterator[Any]:
        """The globals that code names, and the attributes that it names of any module among them."""
        for name in filter(namespace.__contains__, code.co_names):
            value = namespace[name]
            if isinstance(value, types.ModuleType):
                yield value.__name__
                if not _is_library(value.__name__) and value not in opened:
                    opened.add(value)
                    yield from self._named(code, vars(value), opened)
                continue
            try:
                yield from self.parts(value)
            except NoFingerprintError:
                # A field of a position may share its name with a global that the code never reads.
                steps = dis.get_instructions(code)
                if opened or any((step.opname, step.argval) == ("LOAD_GLOBAL", name) for step in steps):
                    raise

    def _function(self, function: types.FunctionType) -> Iterator[Any]:
        if _is_library(function.__module__):
            yield function.__module__, function.__qualname__
        elif function in self._met:
            yield function.__qualname__, self._met[function]
        else:
            self._met[function] = len(self._met)
            yield function.__qualname__
            cells = [cell.cell_contents for cell in function.__closure__ or ()]
            overloads = self._overloads.get(id(function), [])
            yield from self._code(function.__code__, function.__globals__)
            yield from self.parts([function.__defaults__, function.__kwdefaults__, cells, overloads])

    def parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, types.FunctionType):
            yield from self._function(value)
        elif isinstance(value, np.ndarray | np.generic):
            yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        elif isinstance(value, _PLAIN):
            yield value
        elif isinstance(value, tuple | list):
            yield len(value), getattr(value, "_fields", None)
            for item in value:
                yield from self.parts(item)
        elif isinstance(value, numba.types.Type | ir.Type):
            yield str(value)
        elif isinstance(value, set | frozenset):
            yield sorted(repr(list(self.parts(item))) for item in value)
        else:
            yield type(value).__name__
            yield from self.parts(_contents(value))


def _contents(value: Any) -> Any:
    """What tells a value from others of its kind."""
    if isinstance(value, slice):  # from Python 3.14 on, `a[1:3]` holds one as a constant
        return value.start, value.stop, value.step
    if value is Any:  # annotations name it, and before Python 3.11 it is no class
        return "Any"
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, enum.Enum):
        return value.name, value.value
    if isinstance(value, enum.EnumMeta):
        return [(name, member.value) for name, member in value.__members__.items()]  # type: ignore[var-annotated]
    if isinstance(value, type) and (issubclass(value, tuple | Exception) or _is_library(value.__module__)):
        return value.__qualname__, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    if isinstance(value, types.ModuleType) and _is_library(value.__name__):
        return value.__name__
    if isinstance(value, np.ufunc | types.BuiltinFunctionType):
        return getattr(value, "__module__", None), value.__name__
    if hasattr(value, "__wrapped__") and not isinstance(value, type):  # a helper, a kernel or an intrinsic
        options = sorted(getattr(value, "targetoptions", {}).items())
        declared = [] if getattr(value, "_can_compile", True) else value.nopython_signatures
        return options, getattr(value, "locals", None), list(map(str, declared)), value.__wrapped__
    raise NoFingerprintError(f"{value!r:.60}")
