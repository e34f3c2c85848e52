"""The whole table as a picture. It shows only what the player knows."""

import functools
from itertools import accumulate

import numpy as np
from PIL import Image, ImageDraw

from dragon_env.engine.cards import N_RANKS, STOCK_ACTION
from dragon_env.engine.game import Game, position_in
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import Table
from dragon_env.jit import Struct
from dragon_env.render import cards
from dragon_env.render.cards import HEIGHT, WIDTH
from dragon_env.render.sprites import Sprite, paste, sprite

SIZE = (736, 832)  # multiples of 16, as video codecs want
MARK = (255, 214, 51)
_FELT = (27, 105, 67)
_MARGIN, _COLUMN, _PILES_TOP = 14, 103, 158
_FACE_STEP, _BACK_STEP, _FAN_STEP = 27, 11, 42
_WIDEST_FAN = 3

Placed = tuple[int | None, Sprite, int, int]
"""A card that may be marked, its picture, and its top left corner."""


def _covered(table: Table, card: int) -> Sprite:
    return sprite(cards.face, card, True) if card in table.seen else sprite(cards.back)


def _stock(rules: Rules, table: Table) -> list[Placed]:
    placed: list[Placed] = [(None, sprite(cards.space), _MARGIN, _MARGIN)] if rules.stock_size else []
    if not rules.draw:
        step = min(_FAN_STEP, (3 * _COLUMN - WIDTH - 8) // max(len(table.stock) - 1, 1))
        return placed + [
            (None, _covered(table, card), _MARGIN + step * at, _MARGIN) for at, card in enumerate(table.stock)
        ]
    if table.stock:
        placed.append((None, sprite(cards.back, len(table.stock)), _MARGIN, _MARGIN))
    for at, card in enumerate(table.waste[-min(rules.draw, _WIDEST_FAN) :]):
        picture = sprite(cards.face, card) if card in table.seen else sprite(cards.back)
        placed.append((card, picture, _MARGIN + _COLUMN + _FAN_STEP * at, _MARGIN))
    return placed


def _foundations(table: Table) -> list[Placed]:
    placed: list[Placed] = []
    for suit, count in enumerate(table.foundations):
        top = N_RANKS * suit + count - 1 if count else None
        picture = sprite(cards.space, suit) if top is None else sprite(cards.face, top)
        placed.append((top, picture, _MARGIN + _COLUMN * (3 + suit), _MARGIN))
    return placed


def _pile(table: Table, pile: int) -> list[Placed]:
    stack, x = table.piles[pile], _MARGIN + _COLUMN * pile
    steps = [_FACE_STEP if card in table.seen else _BACK_STEP for card in stack]
    squeeze = min(1, (SIZE[1] - _PILES_TOP - HEIGHT - 8) / max(sum(steps[:-1]), 1))
    placed: list[Placed] = [] if stack else [(None, sprite(cards.space), x, _PILES_TOP)]
    for index, (card, y) in enumerate(zip(stack, accumulate(steps, initial=0), strict=False)):
        picture = _covered(table, card) if index < table.face_down[pile] else sprite(cards.face, card)
        placed.append((card, picture, x, _PILES_TOP + round(squeeze * y)))
    return placed


def _moved_cards(rules: Rules, position: Struct, table: Table, action: int | None) -> list[int]:
    if action is None:
        return []
    if action == STOCK_ACTION:
        return table.waste[-1:] if rules.draw else position["talon"][: rules.stock_size].tolist()
    return [action >> 3]


@functools.cache
def _felt() -> np.ndarray:
    return np.full((SIZE[1], SIZE[0], 3), _FELT, np.uint8)


def _outline(spread: int) -> Image.Image:
    """A frame for cards whose top edges are `spread` apart."""
    image = Image.new("RGBA", (WIDTH + 6, spread + HEIGHT + 6))
    ImageDraw.Draw(image).rounded_rectangle((0, 0, WIDTH + 5, image.height - 1), 9, outline=MARK, width=4)
    return image


def draw_position(rules: Rules, position: Struct, last_action: int | None) -> np.ndarray:
    """The table as RGB pixels, with a frame around what the last action moved."""
    table = Table.read(position)
    moved = _moved_cards(rules, position, table, last_action)
    image = _felt().copy()
    frames = []
    if last_action == STOCK_ACTION and rules.draw and not table.waste:
        frames.append((_MARGIN, _MARGIN, _MARGIN))
    piles = [_pile(table, pile) for pile in range(len(table.piles))]
    for group in [_stock(rules, table), *([one] for one in _foundations(table)), *piles]:
        for card, picture, x, y in group:
            paste(image, picture, x, y)
            if card in moved:
                frames.append((x, y, group[-1][3]))
    for x, top, last in frames:
        paste(image, sprite(_outline, last - top), x - 3, top - 3)
    return image


def draw_game(game: Game) -> np.ndarray:
    return draw_position(game.rules, position_in(game)[0], game.moves[-1] if game.moves else None)
