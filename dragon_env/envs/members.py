"""One game of a batch as a single environment, for `call`, `env_method`, `get_attr` and `set_attr`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import CHOICES, USE_SINGLE_ENVS
from dragon_env.envs.outputs import info_of
from dragon_env.envs.rendering import METADATA, Renderer
from dragon_env.envs.starts import SINGLE_OPTIONS
from dragon_env.observe.kinds import one_of
from dragon_env.states import States

_FIXED = (*CHOICES, "starts", "game", "games", "max_episode_steps", "spec")


class Member:
    """What one game of a batch has of the single environment's attributes, and those that users set."""

    metadata = METADATA

    def __init__(self, batch: Batch, renderer: Renderer, row: int) -> None:
        self._batch, self._renderer, self._row = batch, renderer, range(batch.size)[row]

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and self._row in self._batch.attributes.get(name, ()):
            return self._batch.attributes[name][self._row]
        raise AttributeError(f"the games of a batch have no {name!r} each: {USE_SINGLE_ENVS}")

    @property
    def render_mode(self) -> str | None:
        return self._renderer.mode

    @property
    def observation_space(self) -> Any:
        return self._batch.observation_space

    @property
    def action_space(self) -> Any:
        return self._batch.action_space()

    @property
    def np_random_seed(self) -> int:
        self._batch.check_dealt()
        return int(self._batch.slots["seed"][self._row])

    @property
    def np_random(self) -> np.random.Generator:
        """For a user's own draws. The deals do not come from it."""
        generators = self._batch.attributes.setdefault("np_random", {})
        if self._row not in generators:
            generators[self._row] = np.random.default_rng(self.np_random_seed if self._batch.dealt else None)
        return generators[self._row]

    def action_masks(self) -> np.ndarray:
        return self._batch.masks(slice(self._row, self._row + 1))[0]

    def states(self) -> States:
        return self._batch.states(self._row)

    def render(self) -> Any:
        return self._renderer.render(self._row)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        batch, rows = self._batch, np.array([self._row])
        starts = batch.parse_options(options, SINGLE_OPTIONS)
        if not batch.dealt:  # a kernel may step any slot, so the others need a game too
            batch.reset()
            batch.slots["episode"] = 0
        batch.begin(rows, starts, {self._row: seed})
        observations, infos = batch.observe(rows)
        return one_of(observations, 0), info_of(infos, 0)


def set_attribute(batch: Batch, name: str, rows: Sequence[int], values: Sequence[Any]) -> None:
    """Give games an attribute of the user's own. The batch's own would not change with it."""
    if name in _FIXED or name.startswith("_") or hasattr(Member, name):
        cause = "call set_starts" if name == "starts" else "the batch's keywords are fixed when it is made"
        raise AttributeError(f"cannot set {name!r}: {cause}")
    checked = [range(batch.size)[row] for row in rows]
    batch.attributes.setdefault(name, {}).update(zip(checked, values, strict=True))
