"""The slots behind every environment, with the checks that stand between users and the kernels."""

import os
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, whole_number
from dragon_env.engine.deals import check_deal, check_seed
from dragon_env.engine.game import Game
from dragon_env.engine.layouts import layout_deck
from dragon_env.engine.rules import find_rules
from dragon_env.engine.table import Table
from dragon_env.engine.words import refusal
from dragon_env.envs import slots
from dragon_env.envs.buffers import Recycler
from dragon_env.envs.keywords import Keywords, deal_option

MAX_ENVS = 1 << 22
MAX_THREADS = 256
_NO_LIMIT = np.iinfo(np.int64).max
_MIN_ROWS_PER_THREAD = 512  # below this, waking a thread costs more than it saves


class Step(NamedTuple):
    """The outputs of one step. They are new arrays, which the caller may keep."""

    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    won: np.ndarray
    illegal: np.ndarray


class Batch:
    """Many games of one kind. Whatever it refuses leaves every game as it was."""

    def __init__(
        self, game: str, keywords: Keywords, size: int = 1, step_limit: int | None = None, threads: int = 1
    ) -> None:
        self.rules = find_rules(game)
        self.keywords = keywords
        self.size = whole_number(size, "the number of environments", 1, MAX_ENVS)
        self.observation_space = keywords.observation_space()
        self.observation_size = self.observation_space.shape[0]
        self._step_limit = _NO_LIMIT
        if step_limit is not None and step_limit != -1:  # -1 is how gym.make lifts the limit
            self._step_limit = whole_number(step_limit, "max_episode_steps", 1, _NO_LIMIT)
        threads = min(whole_number(threads, "threads", 1, MAX_THREADS), self.size // _MIN_ROWS_PER_THREAD)
        self._shares = list(pairwise(np.linspace(0, self.size, max(threads, 1) + 1, dtype=int).tolist()))
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self.slots = np.zeros(self.size, slots.SLOT)
        self.slots["position"]["rules"] = self.rules.record()
        self.slots["settings"] = (
            keywords.mask == "useful",
            keywords.repeats == "mask",
            keywords.reward == "win",
            keywords.autoplay,
            keywords.reveal,
        )
        self.keys = np.zeros((self.size, 32 if keywords.repeats == "mask" else 2), np.int64)
        self._observation_memory, self._mask_memory = Recycler(), Recycler()
        self.dealt = False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None}

    def close(self) -> None:
        if self._pool is not None and self._pool[0] == os.getpid():
            self._pool[1].shutdown()
        self._pool = None

    def check_dealt(self) -> None:
        if not self.dealt:
            raise RuntimeError("call reset() first")

    def reset(
        self,
        seeds: Sequence[Any] | None = None,
        options: Any = None,
        rows: np.ndarray | None = None,
        option_names: tuple[str, ...] = ("deal", "deals", "layout", "layouts"),
    ) -> None:
        """Start new episodes in `rows`, or everywhere. Seeds and plural options have an entry per slot."""
        if rows is None:
            rows = np.arange(self.size)
        else:
            self.check_dealt()
        source, cards = self._parse_deals(options, option_names)
        new_seeds = {} if self.dealt else {row: secrets.randbits(64) for row in range(self.size)}
        if seeds is not None:
            self._check_one_per_slot(seeds, "seeds")
            new_seeds |= {row: check_seed(seeds[row]) for row in rows.tolist() if seeds[row] is not None}
        if new_seeds:
            self.slots["seed"][list(new_seeds)] = np.array(list(new_seeds.values()), np.uint64)
            self.slots["episode"][list(new_seeds)] = 0
        if cards is not None:
            field = self.slots["deal" if source == slots.FROM_DEAL else "deck"]
            field[rows] = np.broadcast_to(cards, field.shape)[rows]
        slots.begin_episodes(self.slots, self.keys, rows, source)
        self.dealt = True

    def take_over(self, game: Game) -> None:
        """Start an episode in every slot from a game under way."""
        self.slots["position"] = game._position
        slots.begin_episodes(self.slots, self.keys, np.arange(self.size), slots.FROM_POSITION)
        self.dealt = True

    def _check_one_per_slot(self, values: Any, name: str) -> None:
        if not isinstance(values, list | tuple | range | np.ndarray) or getattr(values, "ndim", 1) != 1:
            raise ValueError(f"{name} must be a list with one entry for each environment")
        if len(values) != self.size:
            raise ValueError(f"{name} has {len(values)} entries for {self.size} environments")

    def _parse_deals(self, options: Any, option_names: tuple[str, ...]) -> tuple[int, np.ndarray | None]:
        option = deal_option(options, option_names)
        if option is None:
            return slots.FROM_SEED, None
        name, values = option
        if name.endswith("s"):
            self._check_one_per_slot(values, name)
        else:
            values = [values]
        if name.startswith("deal"):
            return slots.FROM_DEAL, np.array([check_deal(deal) for deal in values], np.uint64)
        return slots.FROM_DECK, np.stack([layout_deck(self.rules, layout) for layout in values])

    def _new_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        observations = self._observation_memory.empty((self.size, self.observation_size), np.uint8)
        return observations, self._mask_memory.empty((self.size, N_ACTIONS), np.int8)

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        """Every slot's observation and mask."""
        observations, masks = self._new_outputs()
        slots.write_rows(self.slots, np.arange(self.size), observations, masks)
        return observations, masks

    def masks(self) -> np.ndarray:
        """Every slot's mask, as booleans."""
        self.check_dealt()
        masks = np.empty((self.size, N_ACTIONS), np.int8)
        slots.write_masks(self.slots, masks)
        return masks.view(np.bool_)

    def table(self, row: int) -> Table:
        self.check_dealt()
        return Table.read(self.slots["position"][row])

    def refusal(self, row: int, action: int) -> str:
        """Why an action is not in a slot's mask."""
        game = Game._at(self.rules, self.slots["position"][row : row + 1].copy())
        table, keywords = game.table, self.keywords
        reason = None
        if not self.slots["moves"][row].any():
            reason = "the game is over"
        elif action in game.legal_moves():
            if keywords.mask == "useful" and action not in game.useful_moves():
                reason = 'no win needs it, so mask="useful" drops it'
            elif keywords.autoplay and action not in game._moves(autoplay=True):
                reason = "with autoplay=True, a safe card cannot be taken back"
            else:
                reason = 'it goes back to an earlier position, so repeats="mask" drops it'
        return refusal(self.rules, table, action, reason)

    def _check_actions(self, actions: Any) -> np.ndarray:
        self.check_dealt()
        actions = np.asarray(actions)
        if actions.shape != (self.size,):
            raise ValueError(f"actions must have shape ({self.size},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise ValueError(f"actions must be integers, not {actions.dtype}")
        checked = actions.astype(np.int64)  # a copy, so that nothing can change it after the check
        if checked.view(np.uint64).max() >= N_ACTIONS:  # seen as unsigned, a negative action is huge
            checked = np.where(self.slots["ended"], 0, checked)  # the action after an ending is ignored
            for row in np.flatnonzero(checked.view(np.uint64) >= N_ACTIONS)[:1]:
                whole_number(actions[row], f"the action of environment {row}", 0, N_ACTIONS - 1)
        if self.keywords.illegal == "raise":
            allowed = self.masks()[np.arange(self.size), checked] | self.slots["ended"]
            for row in np.flatnonzero(~allowed)[:1]:
                raise ValueError(f"environment {row}: {self.refusal(row, int(checked[row]))}")
        return checked

    def make_room(self, keys_in_use: int) -> None:
        """Keep a free key in every slot for the next step."""
        if keys_in_use == self.keys.shape[1]:
            self.keys = np.concatenate([self.keys, np.zeros_like(self.keys)], axis=1)

    def _helpers(self) -> ThreadPoolExecutor:
        if self._pool is None or self._pool[0] != os.getpid():  # threads do not survive a fork
            self._pool = os.getpid(), ThreadPoolExecutor(len(self._shares) - 1)
        return self._pool[1]

    def step(self, actions: Any) -> Step:
        """Step every slot. One whose episode has ended ignores its action and starts the next."""
        actions = self._check_actions(actions)
        observations, masks = self._new_outputs()
        rewards, flags = np.empty(self.size), np.empty((4, self.size), np.bool_)
        arguments = self.slots, self.keys, actions, self._step_limit, observations, masks, rewards, flags
        others = [self._helpers().submit(slots.step_rows, *arguments, *share) for share in self._shares[1:]]
        keys_in_use = slots.step_rows(*arguments, *self._shares[0])
        for other in others:
            keys_in_use = max(keys_in_use, other.result())
        self.make_room(keys_in_use)
        return Step(observations, masks, rewards, flags[0], flags[1], flags[2], flags[3])

    def restart(self, rows: np.ndarray, step: Step) -> None:
        """Start the next episode in `rows`, and write its observation and mask over those of `step`."""
        slots.begin_episodes(self.slots, self.keys, rows, slots.FROM_SEED)
        slots.write_rows(self.slots, rows, step.observations, step.masks)

    def keep(self, rows: np.ndarray) -> None:
        """Drop every slot but `rows`."""
        self.slots, self.keys = self.slots[rows], self.keys[rows]
        self.size = len(self.slots)
        self._shares = [(0, self.size)]
