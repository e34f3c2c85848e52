"""A game as a pytree of arrays."""

import dataclasses
from typing import Any

import jax

from dragon_env.jax.seals import Sealed


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, or with leading axes a batch. It holds the unseen cards too."""

    observation: Any
    legal_action_mask: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    won: jax.Array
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
    current_player: jax.Array
    _step_count: jax.Array  # the calls of `step`, which pgx's wrappers set
    _games: Sealed
    _made_by: str = dataclasses.field(metadata={"static": True})

    def replace(self, **fields: Any) -> "State":
        return dataclasses.replace(self, **fields)
