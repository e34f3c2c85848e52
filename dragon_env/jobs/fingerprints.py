"""Telling whether an agent is still the one that began a run, without playing.

A hash of a pickle cannot tell. `joblib.hash`, cloudpickle and dill store an importable class or function as
its name, so they miss a change to its code. cloudpickle can store the code instead, but then it gives each
class a random id, and an unchanged agent looks changed in the next process.
"""

import functools
import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
import uuid
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = [_PACKAGE, Path(sysconfig.get_path("stdlib"))]
_LIBRARIES += map(Path, [*site.getsitepackages(), site.getusersitepackages()])
_BOOKKEEPING = {"__dict__", "__weakref__", "__annotations__", "__dataclass_fields__", "_abc_impl"}


def _library_stamp(module_name: str | None) -> int | None:
    """When a library's module was installed; None for the user's own code."""
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    if file is None:
        return None if module_name == "__main__" or module_name not in sys.modules else 0
    return Path(file).stat().st_mtime_ns if any(map(Path(file).is_relative_to, _LIBRARIES)) else None


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(one) for one in code.co_consts if isinstance(one, CodeType)))


def _parts(value: Any) -> Any:
    """What to pickle in place of a value whose own pickle is a mere name, or differs from run to run."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, ModuleType):
        if (stamp := _library_stamp(value.__name__)) is not None:
            return value.__name__, stamp
        return {name: one for name, one in vars(value).items() if not name.startswith("__")}
    if isinstance(value, type):
        if (stamp := _library_stamp(value.__module__)) is not None:
            return value.__qualname__, stamp
        return value.__bases__, {name: one for name, one in vars(value).items() if name not in _BOOKKEEPING}
    if isinstance(value, FunctionType):
        scope, closure = value.__globals__, [cell.cell_contents for cell in value.__closure__ or ()]
        if (stamp := _library_stamp(scope.get("__name__"))) is not None:
            return value.__qualname__, stamp, closure
        used = {name: scope[name] for name in sorted(_names_in(value.__code__)) if name in scope}
        return value.__code__, value.__defaults__, value.__kwdefaults__, closure, used
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if (
        inspect.getattr_static(value, "__wrapped__", None) is not None
    ):  # a static, cached or compiled function
        return [value.__wrapped__]
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return [value.detach().cpu().double().numpy()]
    return None


class _Describer(pickle.Pickler):
    """Its output is only ever hashed."""

    def reducer_override(self, value: Any) -> Any:
        parts = None if value is object else _parts(value)
        return NotImplemented if parts is None else (object, (), parts)


def fingerprint(value: Any) -> str:
    """A hash of a value's state, of the user's code and globals that it uses, and of this package.

    It may differ for equal values, which only costs a check. It misses what is read from outside during play.
    """
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    try:
        _Describer(SimpleNamespace(write=digest.update), protocol=4).dump(value)
    except Exception:  # an object's own pickling may raise anything
        return uuid.uuid4().hex
    return digest.hexdigest()
