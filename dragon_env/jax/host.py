"""What the callbacks do, in NumPy. They lend the games to a `Batch`, so these are Gymnasium's episodes.

Every array has one leading axis, with a row for each game. Whatever the rows hold, no callback raises.
"""

import copy
import functools
import hashlib
from typing import Any, NamedTuple

import jax
import numpy as np

from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.deals import shuffle
from dragon_env.engine.worlds import fill_holes, list_unseen, take_view
from dragon_env.envs.batch import Batch
from dragon_env.envs.buffers import Recycler
from dragon_env.envs.outputs import Infos
from dragon_env.envs.shares import Shares
from dragon_env.envs.slots import SLOT
from dragon_env.jax.seals import Sealed, renew_seals
from dragon_env.jax.state import Final
from dragon_env.jit import kernel
from dragon_env.jit.intrinsics import scratch
from dragon_env.observe.kinds import Observations
from dragon_env.states import States

REFUSED = STOCK_ACTION + 1
"""Stands for every action that is out of range. A set of moves has a bit for it, which is never set."""
WAIT = REFUSED + 1
"""Stands for the action of a game that is to stay as it is."""

OUTCOME = ("rewards", "game", "steps", "played", "terminated", "truncated", "won", "illegal", "damaged")
_one_share = functools.lru_cache(functools.partial(Shares, threads=1))


class Answer(NamedTuple):
    """What a callback tells of its games."""

    observation: Observations
    mask: Any
    revealed: Any
    outcome: Any
    """A `float32` column for each of `OUTCOME`. They travel together, as each array costs a transfer."""
    final: Final | None = None


def _shown(observations: Observations, infos: Infos) -> Final:
    masks = infos["action_mask"].view(np.bool_)
    game = np.broadcast_to(infos.get("game", 0), len(masks)).astype(np.int32)
    return Final(observations, masks, infos.get("revealed"), game)


class _Lent(Batch):
    """A batch like `model` for one call, as JAX may make calls of any size from several threads at once."""

    def __init__(self, model: Batch, games: Sealed) -> None:
        vars(self).update(vars(model))
        self.slots, self.keys, self.size = games.slots, games.position_keys, len(games.slot_words)
        self.lines = np.empty((self.size, model.lines.shape[1]), model.lines.dtype)  # written, never read
        self._shares, self.outputs = _one_share(self.size), copy.copy(model.outputs)
        self.outputs._memory = Recycler()

    def _check_actions(self, actions: Any) -> np.ndarray:
        return np.minimum(actions, REFUSED).astype(np.int64)

    def make_room(self) -> None:
        """The keys have room for a whole episode."""

    def seed(self, rows: Any, words: np.ndarray) -> None:
        """Seed by the last 64 bits of random keys, so that `jax.random.key(n)` is the seed `n`."""
        self.slots["seed"][rows] = words[rows, -2].astype(np.uint64) << np.uint64(32) | words[rows, -1]
        self.slots["episode"][rows] = 0


@kernel
def _deal_unseen(slots: np.ndarray, views: np.ndarray, damaged: np.ndarray) -> None:
    """Shuffle the unseen cards by each slot's seed, from an order that does not depend on where they lay."""
    line, unseen = scratch(), scratch()
    for row in range(len(slots)):
        position = slots[row].position
        fault, holes = take_view(position, views[row], line)
        if fault:
            damaged[row] = True
        else:
            shuffle(unseen, list_unseen(position, unseen), slots[row].seed)
            fill_holes(position, line, holes, unseen)


class Host:
    """The methods that take `games` change them in place."""

    _keep_final = False  # older pickles lack it

    def __init__(self, model: Batch, name: str, auto_reset: bool, keep_final: bool) -> None:
        """`model` is a batch of one. `name` tells its games from those of any other environment."""
        model.reset([0])
        self._model, self._auto_reset, self._keep_final = model, auto_reset, keep_final
        self._stand_in = model.slots.view(np.uint32)
        digest = hashlib.sha256(f"{name} {model.games} {SLOT.descr}".encode()).digest()
        self._salt = np.uint64(int.from_bytes(digest[:8], "big"))

    @property
    def env_id(self) -> str:
        return self._model.env_id

    def _blank(self, games: Sealed) -> _Lent:
        games.slot_words[:] = self._stand_in
        return _Lent(self._model, games)

    def _open(self, games: Sealed) -> tuple[_Lent, np.ndarray]:
        """A batch of the games, and which are damaged. A sound game stands in for each of those."""
        damaged = renew_seals(games, self._salt)
        games.slot_words[damaged] = self._stand_in
        return _Lent(self._model, games), damaged

    def _close(
        self, games: Sealed, observations: Observations, infos: Infos, final: Any = None, **outcome: Any
    ) -> Answer:
        """Seal the games, and wipe the damaged ones. A column that `outcome` lacks is 0."""
        renew_seals(games, self._salt)
        masks, revealed = infos["action_mask"].view(np.bool_), infos.get("revealed")
        if self._keep_final and final is None:
            final = _shown(observations, infos)
        columns = np.zeros((len(masks), len(OUTCOME)), np.float32)
        for name, values in (outcome | {"game": infos.get("game", 0)}).items():
            columns[:, OUTCOME.index(name)] = values
        if np.any(damaged := outcome.get("damaged")):
            for array in jax.tree.leaves((games, observations, masks, revealed, final)):
                array[damaged] = 0
            columns[damaged] = [name in ("terminated", "damaged") for name in OUTCOME]
        return Answer(observations, masks, revealed, columns, final)

    def init(self, games: Sealed, words: np.ndarray) -> Answer:
        """`words` has a random key for each game."""
        batch = self._blank(games)
        batch.seed(slice(None), words)
        batch.reset()
        return self._close(games, *batch.observe())

    def from_states(self, games: Sealed, states: States) -> Answer:
        batch = self._blank(games)
        batch.reset(options={"states": states})
        return self._close(games, *batch.observe())

    def observe(self, games: Sealed, _words: np.ndarray) -> Answer:
        batch, damaged = self._open(games)
        return self._close(games, *batch.observe(), damaged=damaged)

    def step(self, games: Sealed, words: np.ndarray) -> Answer:
        """`words` has an action or `WAIT` for each game, and under `auto_reset` a random key after it."""
        batch, damaged = self._open(games)
        ended = batch.slots["ended"].copy()
        idle = ended | (words[:, 0] == WAIT)
        # An idle game gets a refused action, which shows it as it is. Its counters are then put back.
        before = games.slot_words[idle]
        batch.slots["ended"] = False
        step = batch.step(np.where(idle, REFUSED, words[:, 0]))
        games.slot_words[idle], played = before, ~idle
        cut_off = np.where(played, step.truncated, ended) & ~step.terminated
        outcome = {
            "rewards": step.rewards,
            "steps": played * step.infos.get("steps", 1),
            "played": played,
            "terminated": step.terminated | cut_off,  # code for pgx reads no other flag
            "truncated": cut_off,
            "won": step.infos["is_success"].copy(),  # a restart writes over the infos
            "illegal": step.infos["illegal"].copy(),
        }
        if self._auto_reset and len(rows := np.flatnonzero(batch.slots["ended"])):
            if self._keep_final:
                outcome["final"] = jax.tree.map(np.copy, _shown(step.observations, step.infos))
            batch.seed(rows, words)
            batch.restart(rows, step)
        return self._close(games, step.observations, step.infos, damaged=damaged, **outcome)

    def resample(self, games: Sealed, words: np.ndarray) -> Answer:
        """`words` has a random key for each game."""
        batch, damaged = self._open(games)
        batch.seed(slice(None), words)
        _deal_unseen(batch.slots, batch.slots["position"]["known"].copy()[:, None].view(np.uint8), damaged)
        for origin in ("source", "start", "deal", "deck"):  # these would tell the real cards
            batch.slots[origin] = 0
        return self._close(games, *batch.observe(), damaged=damaged)

    def to_states(self, games: Sealed) -> States:
        batch, damaged = self._open(games)
        if damaged.any():
            raise ValueError(f"game {damaged.argmax()} is damaged: its arrays are not as they were made")
        return batch.states()
