import functools
import io
import json
import re
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragon_env import Game, evaluate
from dragon_env.cli import main
from dragon_env.engine.cards import CARD_NAMES
from dragon_env.formats.deal_files import MAX_FILE_BYTES, read_deals, read_games
from dragon_env.formats.records import Deal, first_repeat
from helpers import DATA, ROOT, YUKON, registered
from plain import numbered_layout

LAYOUT = numbered_layout("dragon", 20_000)
ROWS = [" ".join(cards) for cards in [*LAYOUT["piles"], LAYOUT["stock"]]]
TYPED = "\n".join([*ROWS[:7], f"reserve: {ROWS[7]}"]) + "\n"
LINE = json.dumps({"game": "dragon", **LAYOUT})
SIGNS = str.maketrans({"T": "10", "C": "♣", "D": "♦\ufe0f", "H": "♥", "S": "♤"})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("deals") / "deal.txt"

    def read(text, game=None, encoding="utf-8", reader=read_deals):
        path.write_bytes(text.encode(encoding))
        return reader(path, game)

    return read


@pytest.mark.parametrize(
    "text",
    [
        TYPED,
        TYPED.lower(),
        TYPED.upper(),
        TYPED.translate(SIGNS),
        "\ufeff" + TYPED.replace("\n", "\r\n\r\n"),
        "# my deal\nGame: Dragon\n" + TYPED.replace(" ", "\u00a0\t"),
        "\n".join(ROWS),
        "\n".join(ROWS).replace(" ", ""),
        "\n".join(f"{row.replace(' ', ';')};;" for row in ROWS) + "\n;;;;\n",
        "\n".join('"' + row.replace(" ", '","') + '"' for row in ROWS),
        "\n".join([f"Stock {ROWS[7]}", *(f"Pile {n}: {row}" for n, row in enumerate(ROWS[:7], 1))]),
        "\n".join([*(f"{n}. {row[:2]} | {row[2:]}" for n, row in enumerate(ROWS[:7])), ROWS[7]]),
        "\n".join(ROWS).replace(" ", "-"),
        "\n".join(f"- {row}" for row in ROWS),
        "\n".join(str(row.split()) for row in ROWS),
        f"Game of the day, as dealt\n2024-05-01\n=======\n{TYPED}Good luck!",
        f"## My deal\n{TYPED}",
        TYPED.title(),
        f"Dragon Solitaire\nAuthor: Kim\nDate: 3/1/2024\nSource: https://example.org/3\n\n{TYPED}\nTotal: 52",
        f"Monday: the one that I could not win\n# mood: grim\n{TYPED}",
        "\n".join(f"| {row.replace(' ', ' | ')} |" for row in ROWS),
        json.dumps({"game": "dragon", **LAYOUT, "deal_id": 3, "note": "hard", "meta": {"draw": 1}}),
        f"Game #12\n{TYPED}",
        f"```text\n{TYPED}```\n",
        f"```json\r\n{LINE}\r\n```",
        LINE,
        LINE.replace("stock", "reserve"),
        json.dumps({"game": "dragon", "layout": LAYOUT}).replace("stock", "reserve"),
        f"\ufeff\n{LINE}\r\n\r\n",
        json.dumps([LAYOUT | {"game": "Dragon", "winnable": None}], indent=2),
    ],
)
def test_a_deal_as_people_write_it(read, text):
    (deal,) = read(text)
    assert (deal.game, deal.layout) == ("dragon", LAYOUT)


def test_every_game_can_be_typed(read, game):
    layout = numbered_layout(game, 1)
    piles = [cards or [f"{number}:"] for number, cards in enumerate(layout["piles"])]
    text = "\n".join(map(" ".join, [*piles, layout["stock"]]))
    assert read(text, game)[0].layout == read(f"game: {game}\n{text}")[0].layout == layout


FIRST, LAST = LAYOUT["piles"][0][0], LAYOUT["piles"][6][-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n" + TYPED.replace(LAST, FIRST), f"lines 2 and 8: {FIRST} appears twice, {LAST} is missing"),
        (
            TYPED.replace(LAST, ""),
            rf"line 7: this pile has 6 cards, but dragon deals it 7 \({LAST} is missing",
        ),
        (TYPED.replace(LAST, "1H"), "line 7: '1H' is not a card"),
        (TYPED.replace(LAST, "Pasta"), "line 7: 'Pasta' is not a card"),
        (
            TYPED.replace(FIRST, f"[{FIRST}]"),
            "line 1: this pile has 1 marked as face down, but dragon deals it 0",
        ),
        (TYPED.replace(LAST, f"<{LAST}>"), "line 7: this pile has a face-down card on a face-up one"),
        (TYPED.replace(LAST, f"<{LAST}"), "line 7: a closing > is missing"),
        (TYPED.replace(LAST, f"-{LAST}"), "line 1: a minus marks a face-down card"),
        (TYPED.replace(f" {LAST}\nreserve:", f"\nreserve: {LAST}"), "line 7: this pile has 6 cards"),
        ("Piles from top to bottom\n" + TYPED, "line 1: .* speaks of the top"),
        (TYPED * 2, "line 9 goes on past the first board"),
        (json.dumps({"game": "dragon", "reserve": ["AC"], **LAYOUT}), 'either "stock" or "reserve"'),
        ("1 " * 1_000_001, "at most 1,000,000 deals"),
        ("1\n2\n30 hard", "line 3: write a deal number alone"),
        ("1\n#N/A\n3", "line 2: '#N/A' is not a deal number"),
        (TYPED.replace(f" {LAYOUT['stock'][2]}", f"\ntalon: {LAYOUT['stock'][2]}"), "a reserve and a talon"),
        ("20,000\n", "may be one number or several"),
        ("deal,wins\n1,0\n2,1", "looks like a table"),
        ("1\n5-9", "line 2: '5-9' is not a deal number"),
        ("1\n2\n3\n1.8E+19", "line 4: '1.8E.19' is not a deal number"),
        ("\n".join(ROWS[:5]), "has 7 piles.*this has 5"),
        ("\n".join(ROWS[:7]), "the reserve has 0 cards"),
        ("2: " + TYPED, "line 1: the piles must come in order"),
        ("game: spider\n" + TYPED, "line 1: unknown game"),
        ("", "holds no deal"),
        (f"{LINE}\n\n{LINE[:-5]}", "line 3 is not JSON"),
        (f"{LINE}\n{LINE.replace(LAST, FIRST)}", f"line 2: {FIRST} appears twice"),
        (f"{LINE}\n7", "line 2: a deal is an object"),
        (json.dumps(LAYOUT), 'names no "game"'),
        ('{"a":' * 100_000, "nested too deeply"),
        ("AC " * 30_000, "at most 65,536 characters"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_deal_gets_its_line_and_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_other_faults_of_a_file(read, tmp_path):
    with pytest.raises(ValueError, match="a deal of dragon, not of chinese"):
        read(LINE, "chinese")
    with pytest.raises(ValueError, match="not UTF-8"):
        read(TYPED, encoding="utf-16")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="larger than the limit"):
        read_deals(tmp_path / "huge")


@given(
    st.sampled_from([TYPED, LINE]),
    st.integers(0, 420),
    st.integers(0, 3),
    st.text(max_size=3) | st.text('-|[]:#,"? \n8S', max_size=2),
)
def test_a_slip_gives_the_same_deal_or_a_message(read, text, at, cut, slip):
    at %= len(text)
    try:
        deals = read(text[:at] + slip + text[at + cut :])
    except ValueError as error:
        assert "deal.txt" in str(error)  # noqa: PT017
    else:
        assert [deal.layout for deal in deals] == [LAYOUT]


def names(cards):
    return [CARD_NAMES[card] for card in cards]


def parts(game):
    """Each pile's face-down and face-up cards, the stock, the waste, and each foundation's cards."""
    table = game.table
    piles = [
        (names(pile[:down]), names(pile[down:]))
        for pile, down in zip(table.piles, table.face_down, strict=True)
    ]
    home = [list(CARD_NAMES[13 * suit : 13 * suit + count]) for suit, count in enumerate(table.foundations)]
    return piles, names(table.stock), names(table.waste), home


def as_solvitaire(game):
    piles, stock, waste, home = parts(game)
    tableau = [[card[0] + card[1].lower() for card in down] + up for down, up in piles]
    values = {"tableau piles": tableau, "stock": stock[::-1], "waste": waste, "foundation": home[::-1]}
    return json.dumps(values, indent=1).replace('"T', '"10')


def as_pysol(game):
    piles, stock, waste, home = parts(game)
    tops = " ".join(
        f"{suit}-{cards[-1][0] if cards else 0}" for suit, cards in zip("CDHS", home, strict=True)
    )
    rows = [" ".join([*(f"<{card}>" for card in down), *up]) for down, up in piles]
    if not game.moves:
        return "\n".join([f"Talon: {' '.join(stock)}", *rows])
    talon = f"Talon: {' '.join(waste[::-1])} ==> {' '.join(stock)} <=="
    return "\n".join([f"Foundations: {tops}", talon, *(f": {row}" for row in rows)])


def as_top_first(game, trimmed=False):
    piles, stock, waste, home = parts(game)
    rows = [" ".join(up[::-1]) + " " + "".join(f"-{card}" for card in down[::-1]) for down, up in piles]
    rows = [" ".join(waste[::-1]), *rows, " ".join(stock), *(" ".join(cards[::-1]) for cards in home)]
    lines = [f"{number:>2}: {row}" for number, row in enumerate(rows) if row.strip() or not trimmed]
    return "\n".join(lines + ["Minimum Moves Needed: 80"] * (not trimmed))


def as_trimmed(game):
    return as_top_first(game, trimmed=True)


def as_solvitaire_prints(game):
    """It writes an empty list as an empty string."""
    return as_solvitaire(game).replace("[]", '""').replace('"foundation"', '"foundations"')


def as_bars(game):
    piles, stock, waste, home = parts(game)
    fanned = [*waste[:-3], "|", *waste[-3:]] if waste else []
    rows = {"Stock": stock[::-1], "Waste": fanned}
    rows |= {f"Foundation{number}": cards[-1:] for number, cards in enumerate(home[::-1], 1)}
    rows |= {f"Tableau{number}": [*down, "|", *up] for number, (down, up) in enumerate(piles, 1) if up}
    signs = str.maketrans("CDHS", "♣♦♥♠")
    lines = [f"{label}: {''.join(cards).translate(signs)}" for label, cards in rows.items() if cards]
    return "\n".join([*lines, f"DrawCount: {game.rules.draw}"])


def as_printed(game):
    shown = Game(game.rules.name, game.deal, reveal=True)
    for move in game.moves:
        shown.play(move)
    return str(shown)


def as_json(game):
    return json.dumps(
        {key: value for key, value in game.position().items() if key not in ("seen", "started")}
    )


def as_digits(game):
    piles, stock = game.table.piles, game.table.stock
    dealt = [pile[row] for row in range(7) for pile in piles[row:]]
    return "".join(f"{card % 13 + 1:02}{card // 13 + 1}" for card in dealt + stock)


@functools.cache
def played(name):
    """Games of the heuristic at four points, from the deal to the last move but one."""
    return [
        record.model_copy(update={"moves": record.moves[:moves]}).replayed()
        for record in evaluate("heuristic", name, range(20_000, 20_004)).records
        for moves in sorted({max(len(record.moves) - 1, 0) * third // 3 for third in range(4)})
    ]


KLONDIKE = Game("klondike3", 20_001)
FORMS = [
    as_solvitaire,
    as_solvitaire_prints,
    as_bars,
    as_pysol,
    as_top_first,
    as_trimmed,
    as_printed,
    as_json,
]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_position_that_was_written(read, form):
    for game in [*played("klondike1"), *played("klondike3")]:
        (deal,) = read(form(game), game.rules.name)
        assert parts(deal.start()) == parts(game)
        assert game.moves or deal.layout == game.layout


def test_our_print_gives_back_what_the_player_knows(read, game):
    for original in played(game):
        assert parts(read(as_printed(original), game)[0].start()) == parts(original)
        (again,) = read(str(original), game, reader=read_games)
        assert np.array_equal(again.observation(), original.observation())
        assert again.legal_moves() == original.legal_moves()
        exact = read(json.dumps(original.position()), game)[0].start()
        assert exact.table == original.table


def test_a_list_says_which_lines_it_skips(read, caplog):
    assert [deal.deal for deal in read("deal\nNaN\n7\nabout 8")] == [7]
    assert re.findall(r"line (\d) is skipped", caplog.text) == ["2", "4"]
    assert [deal.deal for deal in read("NaN\n7")] == [7]
    assert "line 1 is skipped" in caplog.text


def test_a_game_of_ones_own(read):
    with registered(YUKON):
        game = Game("yukon", 1)
        assert read(f"Yukon, Monday\n{as_printed(game)}")[0].layout == game.layout
        game.play(game.legal_moves()[0])
        assert read(as_printed(game), "yukon")[0].start().table == game.table


def test_counted_face_down_cards_are_taken_as_given(read):
    (deal,) = read(json.dumps({"game": "dragon", "face_down": [0] * 7, **LAYOUT}))
    assert deal.start().table.face_down == [0] * 7


def test_decks_of_digits(read):
    first, second = as_digits(KLONDIKE), as_digits(Game("klondike3", 20_002))
    assert [deal.layout for deal in read(f"{first}\n{second}\n", "klondike3")] == [
        numbered_layout("klondike3", deal) for deal in (20_001, 20_002)
    ]
    spaced = " ".join(first[at : at + 3] for at in range(0, 156, 3))
    for text in (spaced, spaced.replace(" ", "\n"), f"{first[:80]}\n{first[80:]}"):
        assert read(text, "klondike3")[0].layout == KLONDIKE.layout
    for text, cause in [(spaced[4:], "this has 153"), ("145" + first[3:], "card 1 is '145'")]:
        with pytest.raises(ValueError, match=cause):
            read(text, "klondike3")


@pytest.mark.parametrize("form", [as_solvitaire, as_pysol, as_trimmed, as_digits, as_printed])
def test_the_draw_is_never_guessed(read, form):
    with pytest.raises(ValueError, match="fits klondike1 and klondike3"):
        read(form(KLONDIKE))
    if form is not as_solvitaire:
        assert read(f"Klondike, draw 3\n{form(KLONDIKE)}")[0].game == "klondike3"
        with pytest.raises(ValueError, match="line 1: this is a deal of klondike3, not of klondike1"):
            read(f"klondike3 deal 5\n{form(KLONDIKE)}", "klondike1")


def test_a_board_that_has_lost_its_signs_is_not_read_upside_down(read):
    board = as_trimmed(KLONDIKE)
    for text in (board.replace("-", "\u2013"), board.replace(" -", "-"), board.lower().replace(":", ".")):
        assert read(text, "klondike3")[0].layout == KLONDIKE.layout
    piles, stock, _, _ = parts(KLONDIKE)
    by_case = [" ".join(up + [card.lower() for card in down[::-1]]) for down, up in piles]
    for text, cause in [
        (board.replace("-", " "), "minus signs are missing"),
        ("\n".join(row[3:] for row in board.splitlines()), "rows are numbered"),
        ("\n".join([*by_case, " ".join(stock)]), "upside down"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read(text, "klondike3")


@pytest.mark.parametrize("form", [as_bars, as_pysol, as_trimmed, as_digits, as_printed, lambda _: "20001"])
@pytest.mark.parametrize("line", ["DrawCount: 3", "draw=3", "Turn three", "3-card draw", "KlondikeDraw3-v0"])
def test_a_draw_count_names_the_game(read, form, line):
    board = form(KLONDIKE)
    for text in (f"{line}\n{board}", f"{board}\n\n{line}"):
        assert read(text)[0].start().table == KLONDIKE.table
        assert read(text)[0].game == "klondike3"
        with pytest.raises(ValueError, match=r"line \d+: .*(a draw of 3|klondike3).*klondike1"):
            read(text, "klondike1")


@pytest.mark.parametrize("form", [as_bars, as_pysol, as_trimmed, as_digits, as_printed])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("DrawCount: 1", "a draw of 1"),
        ("DrawCount: many", "may change the game"),
        ("Draw #1", "a draw of 1"),
        ("# one card at a time", "a draw of 1"),
        ("# game: klondike1", "speaks of klondike1"),
        ("Klondike, draw 3 or 1", "may change the game"),
        ("Moves: 416 416", "may change the game"),
        ("MaxPasses=3", "may change the game"),
        ("Klondike with no redeal", "may change the game"),
        ("# Vegas scoring", "may change the game"),
        ("Thoughtful Klondike", "may change the game"),
        ("Built in the same suit", "speaks of same suit"),
        ("Rules: any card fills a space", "may change the game"),
        ("Ziehen: 1", "unknown setting"),
        ("The stock is listed backwards", "speaks of another order"),
    ],
)
def test_no_line_that_could_change_the_game_is_skipped(read, form, line, cause):
    board = form(KLONDIKE)
    verdict = "Winnable, in 2 moves:\n   1. draw 2 times"
    for text in (f"{line}\n{board}", f"{board}\n{line}", f"{board}\n{verdict}\n{line}"):
        with pytest.raises(ValueError, match=rf"line {text.splitlines().index(line) + 1}: .*{cause}"):
            read(text, "klondike3")


@pytest.mark.parametrize(
    "line",
    [
        "Klondike 3/1/2024",
        "Klondike #1",
        "klondike3 deal 1",
        "Passes: unlimited",
        "Solved by 1 of us as a test",
    ],
)
def test_a_title_that_fits_is_skipped(read, line):
    assert read(f"{line}\n{as_pysol(KLONDIKE)}", "klondike3")[0].layout == KLONDIKE.layout


@pytest.mark.parametrize(
    ("text", "game", "cause"),
    [
        ("Klondike deals\n7\n8", None, "speaks of klondike, but no game is named"),
        ("7 # in chinese\n8", None, "speaks of chinese, but no game is named"),
        ("Dragon deals\n7\n8", "klondike1", "speaks of dragon, but the game is klondike1"),
        ("Dragon Full\n7\n8", "dragon", "a deal of dragon-full, not of dragon"),
        ("DrawCount: 2\n7", None, "speaks of a draw of 2"),
        (f"dragon deal 7\n{TYPED}", "chinese", "a deal of dragon, not of chinese"),
        (f"Typed row by row\n{TYPED}", None, "speaks of rows"),
        (f"{TYPED}Not winnable, even so.\n{TYPED}", None, "line 10 comes after a verdict"),
    ],
)
def test_words_that_do_not_fit_the_game_are_refused(read, text, game, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, game)


def test_bars_are_read_only_where_the_order_of_the_stock_is_known(read):
    board = as_bars(KLONDIKE)
    for text in (board.lower(), board.replace("Tableau", "Tableau "), "\n".join(sorted(board.splitlines()))):
        assert read(text)[0].layout == KLONDIKE.layout
    for text, cause in [
        (board.replace("|", ""), "line 2: .* the bar before this pile's face-up cards is missing"),
        (board.replace("DrawCount: 3", ""), "DrawCount.* is missing"),
        (board.replace("Tableau", "Pile"), r"line 3: \| may mark face-down cards"),
        (board.replace("Tableau", "Pile").replace("|", " / "), "line 3: / may mark face-down cards"),
        (board.replace("Tableau2", "Tableau1"), "line 3: this board has one row each"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read(text, "klondike3")


@pytest.mark.parametrize(
    "start",
    [
        {"deal": 20_001},
        KLONDIKE.layout,
        {"layout": KLONDIKE.layout},
        KLONDIKE.position(),
        {"position": KLONDIKE.position()},
        json.loads(as_solvitaire(KLONDIKE)),
    ],
)
def test_no_json_key_that_could_change_the_game_is_skipped(read, start):
    (deal,) = read(
        json.dumps(start | {"name": "Klondike", "drawCount": 3, "cells": [], "winnable": True, "by": ["me"]})
    )
    assert (deal.game, deal.start().table) == ("klondike3", KLONDIKE.table)
    for more, cause in [
        ({"draw": 1}, "a draw of 1"),
        ({"name": "Klondike, draw 1"}, "a draw of 1"),
        ({"note": "stock reversed"}, "speaks of another order"),
        ({"redeals": 0}, "'redeals' may change the game"),
        ({"number_of_passes": 3}, "'number_of_passes' may change the game"),
        ({"cards_per_deal": 1}, "'cards_per_deal' may change the game"),
        ({"moves_played": [416]}, "'moves_played' may change the game"),
        ({"max_moves": 99}, "'max_moves' may change the game"),
        ({"Waste": ["AC"]}, "'Waste' may change the game"),
        ({"Game": "klondike1"}, "speaks of klondike1"),
        ({"moves": "416 416"}, "must be a list"),
        ({"rules": KLONDIKE.rules.to_dict() | {"draw": 1}}, "already names other rules"),
    ]:
        with pytest.raises(ValueError, match=f"line 1: .*{cause}"):
            read(json.dumps(start | more), "klondike3")
    with pytest.raises(ValueError, match="line 1: the key 'game' is given twice"):
        read('{"game": "klondike1", "game": "klondike3", ' + json.dumps(start)[1:])


def test_keys_of_two_forms_are_not_mixed(read):
    for value, key in [
        ({"deal": 7, "waste": ["AC"]}, "waste"),
        ({"layout": KLONDIKE.layout, "stock": ["AC"]}, "stock"),
        (KLONDIKE.layout | {"position": KLONDIKE.position()}, "position"),
        (json.loads(as_solvitaire(KLONDIKE)) | {"face_down": [0] * 7}, "face_down"),
    ]:
        with pytest.raises(ValueError, match=f"the key '{key}'"):
            read(json.dumps(value), "klondike3")


def test_solvitaire_without_marks_is_as_dealt(read):
    values = {"tableau piles": KLONDIKE.layout["piles"], "stock": KLONDIKE.layout["stock"][::-1]}
    numbered = json.dumps(values).replace('"A', '"1').replace('"K', '"13')
    assert read(numbered, "klondike3")[0].layout == KLONDIKE.layout


def test_unseen_cards_are_for_advice(read):
    piles, stock, _, _ = parts(KLONDIKE)
    rows = "\n".join(" ".join(["??"] * len(down) + up) for down, up in piles)
    looked = KLONDIKE.copy()
    for _ in range(9):
        looked.play(416)
    for text, known in [(rows, KLONDIKE), (f"{rows}\nstock: {','.join(stock)}", looked)]:
        assert np.array_equal(
            read(text, "klondike3", reader=read_games)[0].observation(), known.observation()
        )
        with pytest.raises(ValueError, match="dragon advise"):
            read(text, "klondike3")
    assert read(as_pysol(KLONDIKE), "klondike3", reader=read_games)[0].table == KLONDIKE.table
    for more, cause in [
        (f"stock: {' '.join(stock[1:])}", "22 cards are not named, but 21 are marked unseen"),
        (f"Turned up so far is {stock[0]}", "line 8 names a card"),
        (f"stock: ?? {' '.join(stock[1:])}", "line 8: the stock is seen in order"),
        (f"stock: {' '.join(stock[1:])}\nwaste: ??", "line 9: name every card of the waste"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read(f"{rows}\n{more}", "klondike3", reader=read_games)


def test_what_is_assumed_of_a_game_under_way_is_said(read, caplog):
    text = "foundations: KC KD KH 9S\nTS JS\nQS KS\n-\nempty\n-\n-\n-\n"
    with pytest.raises(ValueError, match="number the piles, or add a line"):
        read(text)
    assert parts(read(text + "reserve:")[0].start())[0][:3] == [
        ([], ["TS", "JS"]),
        ([], ["QS", "KS"]),
        ([], []),
    ]
    assert "taken as face up" in caplog.text
    assert "read as dragon" in caplog.text


@pytest.mark.parametrize(
    "text", ["7\n8\n20000\n", "deal\r\n7\r\n8\r\n20000", "7, 8, 20000", "7,8,20000 # hard", '[7, 8, "20000"]']
)
def test_a_list_of_deal_numbers(read, text):
    assert [(deal.game, deal.deal) for deal in read(text)] == [
        ("dragon", 7),
        ("dragon", 8),
        ("dragon", 20_000),
    ]
    assert read(f"game: chinese\n{text}".replace("deal\r\n", ""))[0].game == "chinese"


DEALS = list(range(20_000, 20_020))


def saved(numbers, **how):
    np.savetxt(file := io.StringIO(), numbers, **how)
    return file.getvalue()


@pytest.mark.parametrize("deals", [DEALS, list(range(2**40, 2**40 + 3000))], ids=["short", "long"])
@pytest.mark.parametrize(
    "form",
    [
        saved,
        lambda deals: saved(deals, fmt="%.1f", header="deal"),
        lambda deals: saved([deals], delimiter=","),
        lambda deals: (
            "Hard deals, from Monday\r\n\r\n" + saved(deals, fmt='"%d";;', newline="\r\n") + "The end"
        ),
        lambda deals: saved(deals[:-5], fmt="%d") + "# and more\n" + saved(deals[-5:], fmt="%d"),
        lambda deals: np.array2string(np.array(deals), threshold=len(deals)),
        lambda deals: textwrap.fill(str(deals)[1:-1]),
        lambda deals: json.dumps(deals, indent=1),
        json.dumps,
    ],
)
def test_deal_numbers_as_programs_write_them(read, form, deals):
    assert [deal.deal for deal in read(form(deals))] == deals


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (saved([7, 2**53 + 1]), "line 2: .* may have been rounded"),
        (saved([7, 2**40], fmt="%g"), "line 2: .* may have been rounded"),
        (saved([7.5]), "line 1: '7.5.* is not a deal number"),
        (saved([7, -1]), "line 2: '-1.* is not a deal number"),
        ("20.000\n21.000", "may be 20 or 20000"),
        ("0\n20000\n20001", "line 1: this 0 may not be a deal"),
        ("game: dragon\n0\n7\n8", "line 2: this 0 may not be a deal"),
        (f"title\n{saved(range(1, 2001), fmt='%d')}\n{2**64}\n", "line 2003: a deal number"),
        (f"{saved(range(1, 2001), fmt='%d')}x\n{saved(range(1, 2001), fmt='%d')}", "line 2001: 'x' is not"),
        (saved(range(1, 2001), fmt="%d,") + "7,80", "line 2001: this looks like a table"),
        (",0\n0,7\n1,8", "looks like a table"),
        ("deal,moves\n7,80", "looks like a table"),
        ("[[7, 80], [8, 90]]", "looks like a table"),
        ("7,80,\n8,90,", "looks like a table"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_may_not_be_a_deal_number_is_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize("between", [",", ";", ", ", "\t"])
@pytest.mark.parametrize("header", [[], [("deal", "moves")]])
@pytest.mark.parametrize(("count", "empty"), [(20, [0]), (20, [7]), (20, [19]), (20, range(1, 20)), (3, [2])])
def test_a_table_with_empty_cells_is_no_list(read, between, header, count, empty):
    rows = [(str(deal), "" if at in empty else str(60 + at)) for at, deal in enumerate(DEALS[:count])]
    with pytest.raises(ValueError, match="looks like a table"):
        read("\n".join(map(between.join, header + rows)))


@pytest.mark.parametrize("name", ["dragon", "dragon-mini"])
def test_the_first_repeat_is_found_by_number_or_by_cards(read, name):
    assert first_repeat(read("9 5 7 8", name)) is None
    assert first_repeat(deals := read("9 5 7 7 5 7", name)) == first_repeat(list(deals)) == (3, 4)
    assert first_repeat([*deals[:3], Deal(game=name, layout=numbered_layout(name, 5))]) == (2, 4)


def test_deal_0_can_be_listed(read):
    for text in ("0\n1\n2", "deal\n0\n7", "# mine\n0\n7", "0, 7", "0", saved([0, 7])):
        assert read(text)[0].deal == 0


@pytest.mark.parametrize(
    "mark", ["•{}•", "*{}*", "{}*", "•{}", "{}'", '"{}"', "/{}/", ".{}.", "{}-", "• {} •"]
)
@pytest.mark.parametrize("label", ["stock", "Talon"])
def test_face_down_cards_with_an_unknown_mark_are_refused(read, mark, label):
    for game in (KLONDIKE, played("klondike3")[1]):
        piles, stock, _, _ = parts(game)
        rows = [
            " ".join([*map(mark.format, down), *up]) or "empty" * (label == "stock") for down, up in piles
        ]
        with pytest.raises(ValueError, match="may mark face-down cards"):
            read("\n".join([f"{label}: {' '.join(stock)}", *rows]), "klondike3")


def test_an_unknown_mark_on_the_stock_alone_is_refused(read):
    with pytest.raises(ValueError, match="line 8: • may mark face-down cards"):
        read(TYPED.replace(ROWS[7], " ".join(f"•{card}•" for card in LAYOUT["stock"])))
    for text in (TYPED.replace(" ", " • "), "\n".join(f"•{row}." for row in ROWS)):
        assert read(text)[0].layout == LAYOUT


@pytest.mark.parametrize("form", [as_bars, as_pysol, as_top_first, as_trimmed, as_printed])
def test_a_log_of_several_boards_is_named(read, form):
    first, *later = map(form, played("klondike3")[:4])
    for between in ("\n\n", "\nSolved in 98 moves. Took 12 ms.\n"):
        with pytest.raises(ValueError, match=r"line \d+ goes on past the first board"):
            read(between.join([first, *later]), "klondike3")


@given(
    st.sampled_from([as_bars, as_pysol, as_top_first, as_trimmed, as_printed]),
    st.integers(0, 300),
    st.integers(0, 3),
    st.text("-<>[]:#?| \n8S", max_size=2),
)
def test_a_slip_in_any_form_gives_the_same_deal_or_a_message(read, form, at, cut, slip):
    text = form(KLONDIKE)
    try:
        (deal,) = read(text[:at] + slip + text[at + cut :], "klondike3")
    except ValueError as error:
        assert "deal.txt" in str(error)  # noqa: PT017
    else:
        assert deal.layout == KLONDIKE.layout


def test_solve_goes_on_from_a_records_moves(tmp_path, capsys, caplog):
    def solve(text, *flags):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        assert main(["solve", "--file", str(tmp_path / "file"), *flags]) == 0
        return capsys.readouterr().out

    record = json.loads((DATA / "formats" / "record-1.json").read_text())
    begun = json.dumps(record | {"moves": record["moves"][:5], "won": False})
    answer = json.loads(solve(begun, "--json"))
    (game,) = read_games(tmp_path / "file")
    assert answer["moves"] == game.moves == record["moves"][:5]
    for action in answer["actions"]:
        game.play(action)
    assert game.won
    assert json.loads(solve(json.dumps(answer), "--json")) == answer
    words = solve(begun)
    assert "after the record's 5 moves" in words
    assert read_deals(tmp_path / "file")[0].start().moves == []
    assert "without their moves" in caplog.text
    assert json.loads(solve(words, "--json"))["position"]["piles"] == [
        down + up for down, up in parts(read_games(tmp_path / "file")[0])[0]
    ]
    assert "won already" in solve(json.dumps(record))
    assert json.loads(solve(TYPED, "--json", "--nodes", "1"))["layout"] == LAYOUT
    assert len(read_games(DATA / "formats" / "result-1.json")) == 3


def test_the_samples_in_the_docs_are_one_deal(read):
    samples = re.findall(
        r"```(?:text|json)\n(.*?)```", (ROOT / "docs" / "positions.md").read_text("utf-8"), re.DOTALL
    )
    dragon, *others = samples
    assert read(dragon)[0].layout == numbered_layout("dragon", 7)
    unseen, *others = others
    dealt = Game("klondike3", 7)
    assert [read(sample, "klondike3")[0].layout for sample in others] == [dealt.layout] * 5
    for _ in range(10):  # once through the stock, and one draw more
        dealt.play(416)
    assert np.array_equal(read(unseen, "klondike3", reader=read_games)[0].observation(), dealt.observation())
