"""Files of deals and positions: which form a file is in, and what each command takes from it."""

import json
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from dragon_env.engine.game import Game
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.files import STRICT_JSON, RepeatedKeyError, read_text
from dragon_env.formats.boards import bars, digits, numbers, objects, pysol, remarks, titles, top_first, typed
from dragon_env.formats.boards.board import Board, Line, on_line
from dragon_env.formats.boards.checks import as_deal, has_unseen
from dragon_env.formats.boards.text import LIST_SIGNS, names_a_card, one_by_one, plain_lines, split_label
from dragon_env.formats.records import Deal, NumberedDeals, Record, parse
from dragon_env.formats.results import Result
from dragon_env.registry import register

MAX_FILE_BYTES = 64 << 20
MAX_TYPED_CHARACTERS = 1 << 16

_log = logging.getLogger(__name__)
_SPACE = re.compile(r"\s*")
_CODE_FENCE = re.compile(r"^```\w*(?=\r?$)", re.MULTILINE)
_WITHOUT_LISTS = str.maketrans("", "", LIST_SIGNS)
_POSITION_KEYS = "piles", "face_down", "foundations", "stock", "waste", "seen", "started"


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value with the line where it starts. A list stands for its items."""
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = STRICT_JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {line} is not JSON: {error}") from None
        except RepeatedKeyError as error:
            raise ValueError(f"line {line}: {error}") from None
        except (RecursionError, ValueError):
            raise ValueError(f"line {line} is nested too deeply, or holds too long a number") from None
        for item in value if isinstance(value, list) else [value]:
            yield line, item


def _same_game(named: Any, wanted: str | None) -> str:
    game = find_rules(named).name
    if wanted is not None and game != wanted:
        raise ValueError(f"this is a deal of {game}, not of {wanted}")
    return game


def _flattened(value: dict[str, Any]) -> dict[str, Any]:
    """The keys that have a value, with those of a layout among them."""
    given = {key: one for key, one in value.items() if one is not None}
    if "deal" not in given and isinstance(given.get("layout"), dict) and "piles" in given["layout"]:
        for key, one in given.pop("layout").items():
            if one is not None and given.setdefault(key, one) != one:
                raise ValueError(f"the key {key!r:.40} is given twice, in the layout and beside it")
    return given


def _game_of_object(given: dict[str, Any], read: Collection[str], game: str | None) -> str | None:
    """The game of a JSON object whose cards are under the keys `read`. No other key may change it."""
    if "rules" in given:
        register(rules := Rules.from_dict(given["rules"]))
        game = _same_game(rules.name, game)
    if "game" in given:
        game = _same_game(given["game"], game)
    if not isinstance(given.get("moves", []), list | int):
        raise ValueError('"moves" must be a list of actions')
    for key in sorted(given, key=remarks.is_harmless):  # a draw count first, as it may name the game
        if key in (*read, "game", "rules", "moves", "meta") or (one := given[key]) in ("", [], {}):
            continue
        may_hide_more = isinstance(one, dict) or (isinstance(one, list) and "move" in key.lower())
        if remarks.is_harmless(key) and not may_hide_more:
            if isinstance(one, str):
                remarks.check_rules(one, game)
                remarks.check_order(one, "the bottom")
        elif remarks.is_draw_count(setting := f"{key}: {one}"):
            remarks.check_rules(setting, game := game or remarks.game_by_draw(setting))
        else:
            raise ValueError(
                f"the key {key!r:.40} may change the game, and is not read here: if it is only a remark, "
                'put it under "meta"'
            )
    return game


def _game_of_text(lines: list[Line], prose: list[Line], game: str | None) -> str | None:
    """The game that a `game:` line, a title or a draw count names. All must agree."""
    for line, row in lines:
        with on_line(line):
            game = _same_game(split_label(row)[1].strip(" ,;:=\"'"), game)
    for line, row in prose:
        with on_line(line):
            for name in remarks.named_games(row):
                game = _same_game(name, game)
    return game or next(filter(None, (remarks.game_by_draw(row) for _, row in prose)), None)


def _check_remarks(prose: list[Line], comments: list[Line], game: str | None, order: str | None) -> None:
    """`order` is what the form's rows of cards start from, if it has any."""
    titled = dict(prose)
    # In a title such as "Draw #3", the comment belongs to the words before it.
    comments = [(line, f"{titled.get(line, '')} {text}".strip()) for line, text in comments]
    for said, is_comment in ((prose, False), (comments, True)):
        for line, text in said:
            with on_line(line):
                remarks.check_rules(text, game)
                if order:
                    remarks.check_order(text, order)
                remarks.check_setting(text, is_comment)


def _one_board(lines: list[Line], prose: list[Line], comments: list[Line], game: str | None) -> Board:
    titles.check_one_board(lines)
    from_top = top_first.recognises(lines)
    _check_remarks(prose, comments, game, "the top" if from_top else "the bottom")
    if bars.recognises(lines, prose):
        board = bars.read(lines, prose)
    else:
        board = (top_first if from_top else pysol if pysol.recognises(lines) else typed).read(lines)
    if has_unseen(board):  # or else the count of the deck shows a card that was skipped
        for line in (line for line, row in prose if names_a_card(row)):
            raise ValueError(f"line {line} names a card, but no known row: put # before it if it is a remark")
    return board


class _Reader:
    """Reads one file, and keeps what the user should hear of it."""

    def __init__(self, game: str | None, allow_unseen: bool) -> None:
        self.game, self.allow_unseen, self.notes = game, allow_unseen, list[str]()

    def board(self, board: Board, game: str | None) -> Deal:
        if has_unseen(board) and not self.allow_unseen:
            raise ValueError(
                "some cards are unseen (?? or ##), and this command needs them all: "
                "dragon advise --file ranks the moves from what a player knows"
            )
        deal = as_deal(board, game)
        self.notes += board.notes
        return deal

    def start(self, line: int, value: dict[str, Any]) -> Deal:
        given = _flattened(value)
        if "piles" in given and "seen" not in given:
            game = _game_of_object(given, objects.OUR_KEYS, self.game)
            board = objects.read_ours(line, given)
        elif objects.SOLVITAIRE_PILES in given:
            game = _game_of_object(given, objects.SOLVITAIRE_KEYS, self.game)
            board = objects.read_solvitaire(line, given)
        else:  # in the form that we write, which needs no reader
            keys = _POSITION_KEYS if "piles" in given else ("deal", "layout", "position")
            if (game := _game_of_object(given, keys, self.game)) is None:
                raise ValueError('the deal names no "game": add one, or give --game')
            start = {key: given[key] for key in keys if key in given}
            return parse(Deal, {"game": game} | ({"position": start} if "piles" in given else start))
        if has_unseen(board) and value.get("moves"):
            raise ValueError("moves cannot be played on unseen cards: give the position after them")
        return self.board(board, game)

    def json_value(self, line: int, value: Any) -> Iterator[Deal]:
        keys = {"piles", objects.SOLVITAIRE_PILES, "deal", "layout", "position", "records"}
        if not isinstance(value, dict) or not value.keys() & keys:
            raise ValueError('a deal is an object with "game", "piles" and "stock"')
        if value.get("format") in ("dragon-result", "dragon-record"):
            records = parse(Result, value).records if "records" in value else [parse(Record, value)]
        elif isinstance(value.get("moves"), list):
            records = [parse(Record, dict(self.start(line, value)) | {"moves": value["moves"], "won": False})]
        else:
            yield self.start(line, value)
            return
        for record in records:
            _same_game(record.game, self.game)
            yield record

    def text(self, text: str) -> Sequence[Deal]:
        if (
            len(text) > MAX_TYPED_CHARACTERS
            and len(text.translate(_WITHOUT_LISTS)) > MAX_TYPED_CHARACTERS // 4
        ):
            raise ValueError(
                "it is neither JSON nor a list of numbers, so it must hold one board, "
                f"of at most {MAX_TYPED_CHARACTERS:,} characters"
            )
        if text.count("\n") > 2 * numbers.MAX_LISTED:
            raise ValueError(f"a list holds at most {numbers.MAX_LISTED:,} deals")
        lines, comments = plain_lines(text)
        lines, prose = titles.split_prose(lines)
        game_lines = dict(line for line in lines if split_label(line[1])[0] == "game")
        game = _game_of_text(list(game_lines.items()), prose, self.game)
        lines = [(line, row) for line, row in lines if line not in game_lines]
        if digits.recognises(lines):
            _check_remarks(prose, comments, game, "rows")
            return [self.board(board, game) for board in digits.read(lines)]
        if lines and not numbers.recognises(lines):
            return [self.board(_one_board(list(one_by_one(lines)), prose, comments, game), game)]
        self.notes += numbers.skipped([line for line in prose if not remarks.is_draw_count(line[1])])
        _check_remarks(prose, comments, game, None)
        if not lines:
            return []
        self.notes += numbers.doubts_about_zero(lines, prose + comments)
        return NumberedDeals(game or "dragon", numbers.read(lines, prose))

    def json(self, text: str) -> list[Deal]:
        deals = list[Deal]()
        for line, value in _json_values(text):
            with on_line(line):
                deals += self.json_value(line, value)
        return deals

    def file(self, path: Path) -> Sequence[Deal]:
        text = read_text(path, MAX_FILE_BYTES)
        text = _CODE_FENCE.sub("", text) if "```" in text else text
        try:
            is_json = "{" in text and re.search(r"^[ \t\[]*\{", text, re.MULTILINE)
            deals = self.json(text) if is_json else self.text(text)
            if not deals:
                raise ValueError("it holds no deal")
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        for note in dict.fromkeys(self.notes):
            _log.warning("%s: %s.", path, note)
        return deals


def after_moves(deal: Deal, reveal: bool = False) -> Game:
    """The game where it stands: for a record, after its moves."""
    return deal.replayed(reveal) if isinstance(deal, Record) else deal.start(reveal)


def read_positions(path: Path, game: str | None = None) -> Sequence[Deal]:
    """What a file holds, with every card known: a `Record` where there are moves. All must be of `game`."""
    return _Reader(game, allow_unseen=False).file(path)


def read_deals(path: Path, game: str | None = None) -> Sequence[Deal]:
    """The same, to be played anew in one evaluation: a record gives the start of its game."""
    if isinstance(found := read_positions(path, game), NumberedDeals):
        return found
    if any(deal.game != found[0].game for deal in found):
        raise ValueError(f"{path} holds deals of several games, and an evaluation takes one")
    if any(isinstance(deal, Record) and deal.moves for deal in found):
        _log.warning("%s: its games are taken from their start, without their moves.", path)
    return [
        Deal(**{name: getattr(deal, name) for name in Deal.model_fields})
        if isinstance(deal, Record)
        else deal
        for deal in found
    ]


def read_games(path: Path, game: str | None = None) -> list[Game]:
    """Each position as it stands. Cards that the player has not seen may be made up."""
    return list(map(after_moves, _Reader(game, allow_unseen=True).file(path)))
