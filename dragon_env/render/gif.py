"""A game as an animated GIF."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from dragon_env.engine.cards import N_CARDS
from dragon_env.render import cards
from dragon_env.render.picture import MARK

_LAST_FRAME_SECONDS = 2


def _palette(first: Image.Image) -> Image.Image:
    """One palette for all frames, so that each stores only what has changed."""
    sheet = first.resize((N_CARDS * 20, cards.HEIGHT * 2), Image.Resampling.NEAREST)
    for card in range(N_CARDS):
        sheet.paste(cards.face(card).crop((35, 0, 55, cards.HEIGHT)), (20 * card, 0))
    sheet.paste(MARK, (0, 0, 60, 60))
    return sheet.quantize(96)


def gif(pictures: Iterable[np.ndarray], fps: float) -> bytes:
    frames: list[Image.Image] = []
    for picture in map(Image.fromarray, pictures):
        frames.append(
            picture.quantize(palette=frames[0] if frames else _palette(picture), dither=Image.Dither.NONE)
        )
    durations = [1000 / fps] * (len(frames) - 1) + [1000 * _LAST_FRAME_SECONDS]
    out = io.BytesIO()
    frames[0].save(out, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return out.getvalue()
