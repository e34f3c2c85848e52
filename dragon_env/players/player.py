"""What our players have in common: each says who it is."""

from typing import Any

from dragon_env.runs.identity import Identity


def own_name(player: Any) -> str | None:
    """The `_name` that its class has itself. A user's subclass has none, as its code may decide the moves."""
    return vars(type(player)).get("_name")


class Player:
    """One of our players. A subclass of a user's is unknown, until it is given an `identity`."""

    _declared: Identity | None = None

    def _identity(self, name: str | None) -> Identity:
        return Identity(player=name, trained=False if name else None)

    @property
    def identity(self) -> Identity:
        """Who plays, for a result to store."""
        return self._declared or self._identity(own_name(self))

    @identity.setter
    def identity(self, identity: Identity) -> None:
        self._declared = identity
