"""The compiled batch as a Gymnasium vector environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dragon_env.engine.arguments import check_choice, whole_number
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.members import Member, set_attribute
from dragon_env.envs.outputs import Infos, Step
from dragon_env.envs.rendering import METADATA, Renderer
from dragon_env.envs.specs import PlainSpec, own_seed
from dragon_env.envs.starts import check_one_per_slot
from dragon_env.observe.kinds import as_batched, one_of
from dragon_env.states import States

_FLAGS = {key: f"_{key}" for key in ("action_mask", "is_success", "illegal", "steps", "revealed", "game")}


def _flagged(infos: Infos, given: np.ndarray) -> dict[str, Any]:
    """Infos as Gymnasium batches them: beside each key, which environments gave it."""
    flagged = {}
    for key, values in infos.items():
        flagged[key], flagged[_FLAGS[key]] = values, given.copy()
    return flagged


def _only(infos: Infos, given: np.ndarray) -> dict[str, Any]:
    """The infos of some environments, with zeros for the others."""
    rows, some = given.nonzero()[0], {}
    for key, values in infos.items():
        some[key] = np.zeros(values.shape, values.dtype)
        some[key][rows] = values[rows]
    return _flagged(some, given)


def _batched_space(space: Any, size: int) -> Any:
    """`batch_space`, without a copy for each game: tiled bounds would outweigh the games many times."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _batched_space(box, size)) for key, box in space.items()])
    if isinstance(space, spaces.Text):
        return spaces.Tuple([space] * size)
    batched: Any = batch_space(space, 1)
    batched._shape = (size, *space.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, bound, np.broadcast_to(getattr(space, bound), batched.shape))
    return batched


class SolitaireVectorEnv(PlainSpec, VectorEnv):
    """Many games, stepped in compiled code. Step for step it equals `SyncVectorEnv` over `SolitaireEnv`."""

    def __init__(
        self,
        num_envs: int = 1,
        game: str = "dragon",
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        *,
        starts: Any = None,
        games: Any = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, tuple(mode.value for mode in AutoresetMode))
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode
        self._batch = Batch(
            game,
            Keywords.parse(keywords),
            num_envs,
            max_episode_steps,
            threads,
            starts,
            games,
            keeps_lines=False,
        )
        self._renderer = Renderer(self._batch, render_mode)
        self.num_envs = self._batch.size
        self._everyone = np.ones(self.num_envs, np.bool_)
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = self._batch.action_space()
        self.observation_space = _batched_space(self._batch.observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Slot `i` gets `seed + i`. Options: `deal`, `layout`, `deals`, `layouts`, `states`, `reset_mask`."""
        seeds: Any = own_seed(self) if seed is None and not self._batch.dealt else seed
        if seeds is not None and not isinstance(seeds, list | tuple | range) and np.ndim(seeds) == 0:
            first = whole_number(seeds, "a seed", 0)
            seeds = range(first, first + self.num_envs)
        chosen = self._reset_mask(options)
        if isinstance(options, Mapping):
            options = {name: value for name, value in options.items() if name != "reset_mask"}
        self._batch.reset(seeds, options, None if chosen.all() else np.flatnonzero(chosen))
        if seed is not None and seeds[0] is not None:
            super().reset(seed=int(seeds[0]))
        observations, infos = self._batch.observe()
        self._renderer.refresh()
        return as_batched(observations), (_flagged if chosen.all() else _only)(infos, chosen)

    def _reset_mask(self, options: Any) -> np.ndarray:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return self._everyone
        chosen = np.array(options["reset_mask"])
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_ or not chosen.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, of which at least one is true")
        return chosen

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self.autoreset_mode is AutoresetMode.DISABLED and (ended := self._batch.slots["ended"]).any():
            raise RuntimeError(
                f"environment {ended.argmax()} has ended and autoreset is disabled: "
                'call reset(options={"reset_mask": ...}) first'
            )
        step = self._batch.step(actions)
        infos = _flagged(step.infos, self._everyone)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            infos |= self._restart_ended(step)
        self._renderer.refresh()
        return as_batched(step.observations), step.rewards, step.terminated, step.truncated, infos

    def _restart_ended(self, step: Step) -> dict[str, Any]:
        """Start anew where an episode has ended, and return the infos that keep its last step."""
        ended = step.terminated | step.truncated
        rows = ended.nonzero()[0]
        if not len(rows):
            return {}
        final_observations = np.empty(self.num_envs, object)  # of None
        for row in rows.tolist():
            final_observations[row] = one_of(step.observations, row)
        final_infos = _only(step.infos, ended)
        self._batch.restart(rows, step)
        return {
            "final_obs": final_observations,
            "_final_obs": ended,
            "final_info": final_infos,
            "_final_info": ended.copy(),
        }

    def action_masks(self) -> np.ndarray:
        """The current masks as booleans, shape (num_envs, 417)."""
        return self._batch.masks()

    def set_starts(self, pool: Any) -> None:
        """Let later games start from `pool`, which is what the keyword `starts` takes. None lifts it."""
        self._batch.set_starts(pool)

    def skip_unwinnable(self, nodes: int) -> None:
        """What `WinnableDeals` does to a batch."""
        self._batch.winnable_within = whole_number(nodes, "nodes", 1)

    def states(self) -> States:
        """The positions now, as `States`. They hold the unseen cards too."""
        return self._batch.states()

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A method's result or an attribute's value, for each game."""
        if name == "spec":
            return (self.spec,) * self.num_envs
        if name == "set_starts":
            self.set_starts(*args, **kwargs)
            return (None,) * self.num_envs
        found = (getattr(Member(self._batch, self._renderer, row), name) for row in range(self.num_envs))
        return tuple(value(*args, **kwargs) if callable(value) else value for value in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game an attribute of your own: one value for all, or a list with one for each."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        check_one_per_slot(values, "values", self.num_envs)
        set_attribute(self._batch, name, range(self.num_envs), values)

    def render(self) -> Any:
        self._renderer.refresh()
        if self.render_mode in (None, "human"):
            return None
        return tuple(self._renderer.render(row) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_renderer"):  # Gymnasium also closes an environment whose keywords were refused
            self._renderer.close()
            self._batch.close()
