"""Large whole numbers, as people type them."""

import contextlib
from decimal import Decimal

_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}


def parse_count(text: str) -> int:
    """The whole number that `2048`, `10k`, `1.5M`, `2B` or `1e6` stands for."""
    factor = _SUFFIXES.get((number := text.strip().lower())[-1:], 1)
    with contextlib.suppress(ArithmeticError):
        count = Decimal(number if factor == 1 else number[:-1]) * factor
        if abs(count) < 2**63 and count == int(count):
            return int(count)
    raise ValueError(f"{text!r:.40} is not a whole number such as 2048, 10k, 1.5M, 2B or 1e6")
