"""The whole table as a picture. It shows only what the player knows."""

from PIL import Image, ImageDraw

from dragon_env.engine.cards import N_RANKS, STOCK_ACTION
from dragon_env.engine.game import Game, position_in
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import Table
from dragon_env.jit import Struct
from dragon_env.render import cards
from dragon_env.render.cards import HEIGHT, WIDTH

SIZE = (736, 832)  # multiples of 16, as video codecs want
MARK = (255, 214, 51)
_FELT = (27, 105, 67)
_MARGIN, _COLUMN, _PILES_TOP = 14, 103, 158
_FACE_STEP, _BACK_STEP, _FAN_STEP = 27, 11, 42
_WIDEST_FAN = 3

Placed = tuple[int | None, Image.Image, int, int]
"""A card that may be marked, its picture, and its top left corner."""


def _covered(table: Table, card: int) -> Image.Image:
    return cards.face(card, covered=True) if card in table.seen else cards.back()


def _stock(rules: Rules, table: Table) -> list[Placed]:
    placed: list[Placed] = [(None, cards.space(), _MARGIN, _MARGIN)] if rules.stock_size else []
    if not rules.draw:
        step = min(_FAN_STEP, (3 * _COLUMN - WIDTH - 8) // max(len(table.stock) - 1, 1))
        return placed + [
            (None, _covered(table, card), _MARGIN + step * at, _MARGIN) for at, card in enumerate(table.stock)
        ]
    if table.stock:
        placed.append((None, cards.back(len(table.stock)), _MARGIN, _MARGIN))
    for at, card in enumerate(table.waste[-min(rules.draw, _WIDEST_FAN) :]):
        picture = cards.face(card) if card in table.seen else cards.back()
        placed.append((card, picture, _MARGIN + _COLUMN + _FAN_STEP * at, _MARGIN))
    return placed


def _foundations(table: Table) -> list[Placed]:
    placed: list[Placed] = []
    for suit, count in enumerate(table.foundations):
        top = N_RANKS * suit + count - 1 if count else None
        picture = cards.space(suit) if top is None else cards.face(top)
        placed.append((top, picture, _MARGIN + _COLUMN * (3 + suit), _MARGIN))
    return placed


def _pile(table: Table, pile: int) -> list[Placed]:
    stack, x = table.piles[pile], _MARGIN + _COLUMN * pile
    steps = [_FACE_STEP if card in table.seen else _BACK_STEP for card in stack]
    squeeze = min(1, (SIZE[1] - _PILES_TOP - HEIGHT - 8) / max(sum(steps[:-1]), 1))
    placed: list[Placed] = [] if stack else [(None, cards.space(), x, _PILES_TOP)]
    for index, card in enumerate(stack):
        picture = _covered(table, card) if index < table.face_down[pile] else cards.face(card)
        placed.append((card, picture, x, _PILES_TOP + round(squeeze * sum(steps[:index]))))
    return placed


def _moved_cards(rules: Rules, position: Struct, table: Table, action: int | None) -> list[int]:
    if action is None:
        return []
    if action == STOCK_ACTION:
        return table.waste[-1:] if rules.draw else position["talon"][: rules.stock_size].tolist()
    return [action >> 3]


def draw_position(rules: Rules, position: Struct, last_action: int | None) -> Image.Image:
    """The table, with a frame around what the last action moved."""
    table = Table.read(position)
    moved = _moved_cards(rules, position, table, last_action)
    image = Image.new("RGB", SIZE, _FELT)
    frames = []
    if last_action == STOCK_ACTION and rules.draw and not table.waste:
        frames.append((_MARGIN, _MARGIN, _MARGIN))
    piles = [_pile(table, pile) for pile in range(len(table.piles))]
    for group in [_stock(rules, table), *([one] for one in _foundations(table)), *piles]:
        for card, picture, x, y in group:
            image.paste(picture, (x, y), picture)
            if card in moved:
                frames.append((x, y, group[-1][3]))
    for x, top, last in frames:
        corners = x - 3, top - 3, x + WIDTH + 2, last + HEIGHT + 2
        ImageDraw.Draw(image).rounded_rectangle(corners, 9, outline=MARK, width=4)
    return image


def draw_game(game: Game) -> Image.Image:
    return draw_position(game.rules, position_in(game)[0], game.moves[-1] if game.moves else None)
