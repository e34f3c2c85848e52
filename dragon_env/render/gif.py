"""A game as an animated GIF."""

from collections.abc import Iterator

import numpy as np
from PIL import GifImagePlugin, Image

from dragon_env.engine.cards import N_CARDS
from dragon_env.render import cards
from dragon_env.render.picture import MARK

_LAST_FRAME_SECONDS = 2
_COLOURS = _CLEAR = 96  # the first index that is no colour


def _palette(first: Image.Image) -> Image.Image:
    """One palette for all frames, so that each stores only what has changed."""
    sheet = first.resize((N_CARDS * 20, cards.HEIGHT * 2), Image.Resampling.NEAREST)
    for card in range(N_CARDS):
        sheet.paste(cards.face(card).crop((35, 0, 55, cards.HEIGHT)), (20 * card, 0))
    sheet.paste(MARK, (0, 0, 60, 60))
    return sheet.quantize(_COLOURS)


def _span(changed: np.ndarray) -> slice:
    """From the first that has changed to the last. A frame cannot be empty."""
    found = np.flatnonzero(changed)
    return slice(found[0], found[-1] + 1) if len(found) else slice(0, 1)


def _patch(
    before: np.ndarray, after: np.ndarray, palette: Image.Image
) -> tuple[Image.Image, tuple[int, int]]:
    """The rectangle that has changed, clear where it has not, and its corner."""
    differs = before != after
    rows = _span(differs.reshape(len(after), -1).any(axis=1))
    columns = _span(differs[rows].any(axis=0).any(axis=1))
    patch = Image.fromarray(after[rows, columns]).quantize(palette=palette, dither=Image.Dither.NONE)
    red, green, blue = differs[rows, columns].transpose(2, 0, 1)
    patch.paste(_CLEAR, mask=Image.fromarray(~(red | green | blue)))
    return patch, (int(columns.start), int(rows.start))


def gif(pictures: Iterator[np.ndarray], fps: float) -> bytes:
    """Frame by frame. Pillow's `save` keeps every frame, and works on all of each."""
    before = next(pictures)
    palette = _palette(Image.fromarray(before))
    patch, corner = Image.fromarray(before).quantize(palette=palette, dither=Image.Dither.NONE), (0, 0)
    parts = GifImagePlugin.getheader(patch, info={"loop": 0, "optimize": False})[0]
    for after in pictures:
        parts += GifImagePlugin.getdata(patch, corner, duration=1000 / fps, transparency=_CLEAR)
        (patch, corner), before = _patch(before, after, palette), after
    parts += GifImagePlugin.getdata(patch, corner, duration=1000 * _LAST_FRAME_SECONDS, transparency=_CLEAR)
    return b"".join([*parts, b";"])
