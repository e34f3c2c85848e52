"""What our players have in common: each says who it is, and counts its search."""

import contextlib
from collections.abc import Iterator
from typing import Any

from dragon_env.runs.identity import Identity
from dragon_env.search.meter import COUNTS, metered

LEAST_EFFORT, MOST_EFFORT = 0.01, 20


def own_name(player: Any) -> str | None:
    """The `_name` that its class has itself. A user's subclass has none, as its code may decide the moves."""
    return vars(type(player)).get("_name")


class Player:
    """One of our players. A subclass of a user's is unknown, until it is given an `identity`."""

    _declared: Identity | None = None
    simulated_moves: int | None = 0
    """The single moves that its searches have made so far."""
    valued_positions: int | None = 0
    """The positions that it has given to a network so far."""

    def __init_subclass__(cls) -> None:
        # A user's code may search by itself, so its class has counts only where it sets them to 0.
        for name in COUNTS:
            setattr(cls, name, vars(cls).get(name, 0 if "_name" in vars(cls) else None))

    @contextlib.contextmanager
    def _counting(self) -> Iterator[None]:
        with metered() as spent:
            yield
        for name in COUNTS:
            if (so_far := getattr(self, name)) is not None:
                setattr(self, name, so_far + spent[name])

    def _identity(self, name: str | None) -> Identity:
        return Identity(player=name, trained=False if name else None)

    @property
    def identity(self) -> Identity:
        """Who plays, for a result to store."""
        return self._declared or self._identity(own_name(self))

    @identity.setter
    def identity(self, identity: Identity) -> None:
        self._declared = identity


class Searcher(Player):
    """A player whose search can be made smaller or larger."""

    effort = 1.0
    """How many times the usual search it makes. `load_agent` sets it."""

    def _with_effort(self, identity: Identity) -> Identity:
        settings = (identity.player_settings or {}) | {"effort": self.effort}
        return identity if self.effort == 1 else identity.but(player_settings=settings)
