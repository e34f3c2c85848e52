"""A network's weights: arrays by name, which lie in the one array of rows that compiled code reads."""

import hashlib
import math
from collections.abc import Iterator, Mapping, MutableMapping
from itertools import accumulate
from typing import Any

import numpy as np

from dragon_env.jit.vectors import new_rows
from dragon_env.runs.identity import Identity, tensors_digest
from dragon_env.runs.weights import NETWORK

Shapes = Mapping[str, tuple[int, ...]]

_UNKNOWN = Identity(trained=True)


def first_rows(shapes: Shapes) -> list[int]:
    """Where each array starts among the rows, and where the last ends."""
    return list(accumulate((math.prod(shape[:-1]) for shape in shapes.values()), initial=0))


def layout_of(*definition: Any) -> str:
    return hashlib.blake2b(repr(definition).encode(), digest_size=8).hexdigest()


class Arrays(MutableMapping[str, np.ndarray]):
    """An array for each of `shapes`. They are views of `rows`, so an assignment copies into them."""

    def __init__(self, shapes: Shapes) -> None:
        *starts, count = first_rows(shapes)
        self.shapes, self.rows = shapes, new_rows(count)
        parts = zip(shapes.items(), np.split(self.rows, starts[1:]), strict=True)
        self._arrays = {name: part.reshape(shape) for (name, shape), part in parts}

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def __setitem__(self, name: str, array: Any) -> None:
        self.update({name: array})

    def __delitem__(self, name: str) -> None:
        raise ValueError(f"a network cannot do without its {name!r:.40}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __reduce__(self) -> tuple[Any, ...]:
        return Arrays, (self.shapes,), None, None, iter(self.items())  # so that a copy's rows are aligned

    def update(self, arrays: Any = (), /, **more: Any) -> None:
        """Copy some arrays in. If one does not fit, none is copied."""
        given = {name: np.array(array, np.float32) for name, array in dict(arrays, **more).items()}
        for name, array in given.items():
            if name not in self.shapes:
                raise ValueError(f"this network has no {name!r:.40}: it has {', '.join(self.shapes)}")
            if array.shape != self.shapes[name]:
                raise ValueError(f"{name} must have the shape {self.shapes[name]}, not {array.shape}")
            if not np.isfinite(array).all():
                raise ValueError(f"weights must be finite, but {name} is not")
        for name, array in given.items():
            self._arrays[name][...] = array


class Weights(Arrays):
    """A copy of a network's `arrays`, by name, with the `identity` of their training.

    That is the one given, or else that of other `Weights`. Once you write to an array, it is unknown.
    """

    def __init__(self, shapes: Shapes, arrays: Mapping[str, Any], identity: Identity | None = None) -> None:
        super().__init__(shapes)
        if not isinstance(arrays, Mapping) or {name: np.shape(one) for name, one in arrays.items()} != shapes:
            raise ValueError(f"these weights must have the shapes {shapes}")
        self.update(arrays)
        if identity is not None or not isinstance(arrays, Weights):
            self.history = identity or _UNKNOWN

    def __reduce__(self) -> tuple[Any, ...]:
        return Weights, (self.shapes, dict(self), self.history)

    def copy(self) -> "Weights":
        return Weights(self.shapes, self)

    def update(self, arrays: Any = (), /, **more: Any) -> None:
        super().update(arrays, **more)
        if isinstance(arrays, Weights) and len(arrays) == len(self) and not more:
            self.history = arrays.history

    def _checksum(self) -> int:
        return int(self.rows.view(np.uint64).sum())  # quick enough for each of Adam's steps

    @property
    def history(self) -> Identity:
        """The identity without its digest. Whoever trains the weights sets it after each change."""
        return self._history if self._checksum() == self._checksum_then else _UNKNOWN

    @history.setter
    def history(self, identity: Identity) -> None:
        self._history, self._checksum_then = identity, self._checksum()

    @property
    def identity(self) -> Identity:
        """Of the weights as they are now, with the digest of a file that would hold them."""
        tensors = {NETWORK + name: array.tobytes() for name, array in self.items()}
        return self.history.with_labels("features").but(weights_digest=tensors_digest(tensors))
