"""The way from a traced function to the host and back, with a whole batch in one call."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from dragon_env.jax.host import Answer
from dragon_env.jax.seals import Sealed

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError:  # it is experimental, and only saves time
    buffer_callback = None  # type: ignore[assignment]

Work = Callable[[Sealed, np.ndarray], Answer]
"""It changes games in place, by a row of words for each. All its arrays have one leading axis."""


def as_rows(tree: Any, batch: tuple[int, ...]) -> Any:
    """NumPy's view of some arrays, with one leading axis in place of those of `batch`."""
    arrays = jax.tree.map(np.asarray, tree)
    return jax.tree.map(lambda leaf: leaf.reshape(math.prod(batch), *leaf.shape[len(batch) :]), arrays)


def _on_copies(work: Work, words: Any, *given: Any) -> tuple[Sealed, Answer]:
    batch = words.shape[:-1]  # each `vmap` has added an axis
    games = jax.tree.map(np.ndarray.copy, as_rows(Sealed(*given), batch))
    outputs = games, work(games, as_rows(words, batch))
    return jax.tree.map(lambda leaf: leaf.reshape(*batch, *leaf.shape[1:]), outputs)


def _in_place(work: Work, _context: Any, outputs: Any, words: Any, *_games: Any) -> None:
    (games, room), words = as_rows((outputs, words), words.shape[:-1])
    jax.tree.map(np.copyto, room, work(games, words))


@functools.partial(jax.jit, static_argnums=0)  # or else each call outside `jit` would compile
def on_host(work: Work, one_answer: Answer, games: Sealed, words: jax.Array) -> tuple[Sealed, Answer]:
    """The games after `work`, and its answer. `one_answer`, which is of one game, tells its shapes."""
    batch = words.shape[:-1]
    shapes = (
        jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), games),
        jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((*batch, *leaf.shape), leaf.dtype), one_answer),
    )

    def on_copies(*arguments: Any) -> Any:
        callback = functools.partial(_on_copies, work)
        return jax.pure_callback(callback, shapes, *arguments, vmap_method="broadcast_all")

    if buffer_callback is None:
        return on_copies(words, *games)
    # On a CPU, JAX's own arrays are on the host, and the copies would take longer than the moves.
    in_place = buffer_callback(
        functools.partial(_in_place, work),
        shapes,
        vmap_method="broadcast_all",
        input_output_aliases={1 + at: at for at in range(len(games))},
    )
    return jax.lax.platform_dependent(words, *games, cpu=in_place, default=on_copies)
