"""Counting the work of searches: the single moves that they make, and the positions that they have valued."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar

COUNTS = ("simulated_moves", "valued_positions")

_spent: ContextVar[Counter[str] | None] = ContextVar("spent", default=None)


@contextlib.contextmanager
def metered() -> Iterator[Counter[str]]:
    """The `COUNTS` of what this thread searches meanwhile."""
    token = _spent.set(spent := Counter[str]())
    try:
        yield spent
    finally:
        _spent.reset(token)
        spend(*(spent[name] for name in COUNTS))  # for any player that this one serves


def spend(moves: int = 0, positions: int = 0) -> None:
    if (spent := _spent.get()) is not None:
        spent.update(simulated_moves=int(moves), valued_positions=int(positions))
