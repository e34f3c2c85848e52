"""Checks of arguments that several parts share."""

import operator
from typing import Any

import numpy as np


def whole_number(value: Any, what: str, low: int, high: int | None = None) -> int:
    """`value` as a Python integer from `low` to `high`, or an error that names `what`."""
    try:
        if isinstance(value, bool | np.bool_):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        shape = getattr(value, "shape", ())
        found = f"an array of shape {shape}" if shape else f"{value!r:.40} ({type(value).__name__})"
        raise ValueError(f"{what} must be one integer, not {found}") from None
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{what} must be {allowed}, not {number}")
    return number


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r:.60}")


def is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range | np.ndarray) and getattr(values, "ndim", 1) == 1
