"""Small pictures, laid straight onto a NumPy frame: Pillow is slow to hand a whole frame over."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from dragon_env.jit import kernel


class Sprite(NamedTuple):
    """Both arrays have a row of bytes for each row of pixels, with three to a pixel."""

    colours: np.ndarray
    opacity: np.ndarray


@functools.lru_cache(maxsize=256)
def sprite(draw: Callable[..., Image.Image], *arguments: Any) -> Sprite:
    """The RGBA picture that `draw(*arguments)` gives."""
    pixels = np.asarray(draw(*arguments))
    return Sprite(*(pixels.take(bands, axis=2).reshape(len(pixels), -1) for bands in ([0, 1, 2], [3, 3, 3])))


@kernel
def _blend(rows: np.ndarray, left: int, colours: np.ndarray, opacity: np.ndarray) -> None:
    for y in range(min(len(rows), len(colours))):
        row, colour, share = rows[y, left : left + colours.shape[1]], colours[y], opacity[y]
        for at in range(len(row)):
            # Pillow's rounding. Every step fits 16 bits, which lets the compiler take many bytes at once.
            mixed = np.uint16(
                np.uint16(row[at]) * (255 - share[at]) + np.uint16(colour[at]) * share[at] + 128
            )
            row[at] = np.uint16(mixed + (mixed >> 8)) >> 8


def paste(frame: np.ndarray, picture: Sprite, x: int, y: int) -> None:
    """As Pillow's `paste` with the picture as its own mask."""
    _blend(frame[y:].reshape(-1, 3 * frame.shape[1]), 3 * x, *picture)
