"""The games as pure functions for JAX, with pgx's names. docs/jax.md shows how to use them."""

from dragon_env.extras import needs_extra

with needs_extra("jax"):
    from dragon_env.jax.env import Env, make
    from dragon_env.jax.state import State

__all__ = ["Env", "State", "make"]
