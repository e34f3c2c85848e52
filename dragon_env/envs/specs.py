"""What lets an environment be made and played again: a spec that JSON can hold, and the seed in use."""

from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from dragon_env.engine.rules import Rules


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Rules):
        return value.name
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value


def own_seed(env: Any) -> int:
    """The seed for a first `reset` that is given none: `np_random_seed`, unless a generator has been set."""
    return env.np_random_seed if env.np_random_seed >= 0 else int(env.np_random.integers(1 << 63))


class PlainSpec:
    """Gymnasium puts the caller's own arguments in `spec`. This keeps them as plain values."""

    @property
    def spec(self) -> Any:
        return self.__dict__.get("spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        if spec is not None:
            spec = replace(spec, kwargs={name: _plain(value) for name, value in spec.kwargs.items()})
        self.__dict__["spec"] = spec
