"""Games as rows of words, each with a checksum: its seal.

Kernels check no bounds, and JAX hands back whatever bytes a user's tree operations made. So a game reaches a
kernel only while it has the seal that it left with. A seal stops accidents, not forgery.
"""

from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.deals import mix
from dragon_env.envs.slots import SLOT
from dragon_env.jit import helper, kernel

_STRIDE = np.uint64(0x9E3779B97F4A7C15)  # it makes each word's hash depend on where the word is


class Sealed(NamedTuple):
    """What the engine keeps of some games. It is in `uint32`, as JAX has no 64-bit integers by default."""

    slot_words: Any
    key_words: Any
    """The keys of the positions that `repeats="mask"` remembers."""
    seal_words: Any

    @classmethod
    def zeros(cls, count: int, key_count: int) -> "Sealed":
        return cls(*(np.zeros((count, size // 4), np.uint32) for size in (SLOT.itemsize, 8 * key_count, 8)))

    @property
    def slots(self) -> np.ndarray:
        return self.slot_words.view(SLOT)[:, 0]

    @property
    def position_keys(self) -> np.ndarray:
        return self.key_words.view(np.int64)


@helper
def _hash(words: np.ndarray, count: int, salt: np.uint64) -> np.uint64:
    total = salt
    for at in range(count):
        total += mix(words[at] ^ (salt + np.uint64(at) * _STRIDE))
    return total


@kernel
def _renew(
    slots: np.ndarray,
    words: np.ndarray,
    keys: np.ndarray,
    seals: np.ndarray,
    salt: np.uint64,
    changed: np.ndarray,
) -> None:
    for row in range(len(slots)):
        keys_in_use = min(slots[row].remembered, keys.shape[1])
        seal = _hash(keys[row], keys_in_use, _hash(words[row], words.shape[1], salt))
        changed[row], seals[row, 0] = seal != seals[row, 0], seal


def renew_seals(games: Sealed, salt: np.uint64) -> np.ndarray:
    """Seal the games as they are now. Returns which have changed since they were last sealed."""
    changed = np.empty(len(games.slot_words), np.bool_)
    words, keys, seals = (array.view(np.uint64) for array in games)
    _renew(games.slots, words, keys, seals, salt, changed)
    return changed
