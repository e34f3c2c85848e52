"""Kernels as plain Python, for a debugger.

Compiled code reads a field as an attribute, computes in 64 bits, and wraps what it stores. NumPy does none
of these, so arrays and their elements get a stand-in that does.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return _stand_in(np.asarray(self)[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(value, int | np.integer) and self.dtype.kind in "iu":
            value = np.uint64(int(value) % (1 << 64)).astype(self.dtype)
        np.asarray(self)[index] = np.asarray(value)[()] if isinstance(value, _Struct) else value

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


class _Struct:
    def __init__(self, element: np.void) -> None:
        vars(self)["_element"] = np.asarray(element).view(_Array)  # no copy

    def __getattr__(self, name: str) -> Any:
        if name not in self._element.dtype.fields:
            raise AttributeError(name)
        return self._element[name][() if self._element.dtype[name].shape == () else ...]

    def __setattr__(self, name: str, value: Any) -> None:
        self._element[name][...] = value

    __getitem__, __setitem__ = __getattr__, __setattr__

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self._element)

    def __repr__(self) -> str:
        return repr({name: self[name] for name in self._element.dtype.names})


def _stand_in(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, np.void):
        return _Struct(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_stand_in, value))
    return value.item() if isinstance(value, np.generic) and not isinstance(value, np.uint64) else value


def interpreted(function: Callable[..., Any]) -> Any:
    """`function`, running as Python on the arguments that its compiled form takes."""

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            result = function(*map(_stand_in, arguments))
        return _stand_in(result)

    return run
