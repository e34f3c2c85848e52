"""A game as a pytree of arrays."""

import copy
import dataclasses
import weakref
from typing import Any, NamedTuple

import jax

from dragon_env.jax.seals import Sealed


class Final(NamedTuple):
    """What a game showed after a step, before any automatic reset."""

    observation: Any
    legal_action_mask: Any
    revealed: Any
    game: Any


_OF_THE_ENDING = ("terminated", "won", "illegal", "damaged", "steps", "final")


class _Ending(dict[str, Any]):
    """Those fields of a state, in a dict that can be referred to weakly."""


# pgx's `auto_reset` returns `init(key).replace(terminated=old.terminated, ...)`, and knows nothing of `won`.
# No reward tells a win from a loss, so the array `terminated` is all that can lead back to the old game.
# An ending holds that array, so its id stays valid; it lives as long as a state that holds the ending.
_endings: "weakref.WeakValueDictionary[int, _Ending]" = weakref.WeakValueDictionary()


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, or with leading axes a batch. It holds the unseen cards too."""

    observation: Any
    """`uint8`: an array, or for `cards` a dict of arrays."""
    legal_action_mask: jax.Array
    """`bool`, shape (417,): the actions on offer under the keywords."""
    rewards: jax.Array
    """`float32`, shape (1,): the reward of the last step."""
    terminated: jax.Array
    """The game is over: won, out of moves, or lost at its step limit."""
    truncated: jax.Array
    """The step limit ended a game that had moves left. It is then terminated too."""
    won: jax.Array
    """The game has ended in a win."""
    illegal: jax.Array
    """The last action was not in the mask."""
    damaged: jax.Array
    """It came from arrays that were no game. It then counts as terminated."""
    steps: jax.Array
    """The single moves and refused actions of this game, as a budget counts them."""
    game: jax.Array
    """The index in `Env.games` of the game that the observation shows."""
    revealed: jax.Array | None
    """Under `critic=True`, the `compact` observation with every card shown."""
    final: Final | None
    """Under `keep_final=True`, `observation`, `legal_action_mask`, `revealed` and `game` before a reset."""
    current_player: jax.Array
    """Always 0."""
    _step_count: jax.Array  # as in pgx: the calls of `step` in the game that the observation shows
    _games: Sealed
    env_id: str = dataclasses.field(metadata={"static": True})
    """The `id` of its environment."""
    _made_by: str = dataclasses.field(metadata={"static": True})

    def __post_init__(self) -> None:
        if isinstance(self.terminated, jax.Array):
            ending = _Ending({name: getattr(self, name) for name in _OF_THE_ENDING})
            vars(self)["_ending"] = _endings.setdefault(id(self.terminated), ending)

    def replace(self, **fields: Any) -> "State":
        """A changed copy.

        Another state's `terminated` brings along its `won`, `illegal`, `damaged`, `steps` and `final`.
        """
        if unknown := fields.keys() - self.__dataclass_fields__.keys():
            raise TypeError(f"a State has no field {min(unknown)!r}")
        changed = copy.copy(self)  # the constructor would take a user's constant for a game's own flag
        ending = _endings.get(id(fields.get("terminated")))
        if ending is not None and ending["terminated"] is not self.terminated:
            vars(changed).update(ending, _ending=ending)
        vars(changed).update(fields)
        return changed
