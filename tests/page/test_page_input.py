"""Touch, the keyboard, and small screens."""

import itertools

import pytest
from playwright.sync_api import expect

from dragon_env import Game, solve
from player import DEAL, LINK, PHONE, SIDEWAYS, after, name, tapped


def two_waste_moves():
    """A deal, and moves after which the waste's top two cards can be played in turn."""
    for deal in range(20_000, 20_100):
        game = Game("klondike3", deal)
        for draws in range(1, 8):
            game.play(416)
            trial = game.copy()
            for _ in range(2):
                moves = [move for move in trial.legal_moves() if move // 8 == trial.table.waste[-1]]
                if len(moves) != 1:
                    break
                trial.play(moves[0])
            else:
                return deal, draws, trial


def test_a_tap_outside_a_dialog_only_closes_it(visit):
    player = visit(LINK, **PHONE)
    for beneath in (".stock", "nav [data-do=new]"):
        point = player.point(player.page.locator(beneath))
        player.press("More")
        player.stroke(point)
        expect(player.page.locator("#menu")).to_be_hidden()
        player.expect_position(after([]))


def test_a_tap_may_slip(visit):
    player, move = visit(LINK, **PHONE), after([]).legal_moves()[0]
    for item, count in ((player.card(move // 8), 1), (player.page.locator(".stock"), 2)):
        x, y = player.point(item)
        player.stroke((x, y), (x + 4, y + 4), (x + 8, y + 8))
        player.expect_moves(count)
    player.keys("u", "u")
    x, y = player.point(player.card(move // 8))
    player.page.mouse.move(x, y)
    player.page.mouse.down()
    player.page.mouse.move(x + 8, y)
    player.page.mouse.up()
    player.expect_moves(1)


def test_quick_taps_on_the_waste_each_play_a_card_but_a_double_tap_or_click_plays_one(visit):
    deal, draws, played = two_waste_moves()
    player = visit(f"?game=klondike3&deal={deal}", **PHONE, reduced_motion="no-preference")
    slow = "cards => cards.forEach(card => card.style.transitionDuration = '60s')"
    player.page.locator(".card").evaluate_all(slow)  # so that every tap finds them in flight
    player.rush([416] * draws)
    box = player.page.locator(".waste").bounding_box()
    point = box["x"] + 1.6 * box["width"], box["y"] + 20
    player.stroke(point)
    player.stroke(point, pause=0.35)
    player.expect_position(played)
    player.keys("u", "u")
    player.page.mouse.dblclick(*point)
    player.expect_moves(draws + 1)
    player.keys("u")
    double_tap(player, point)
    player.expect_moves(draws + 1)


def double_tap(player, point):
    player.stroke(point)
    player.stroke(point, pause=0.1)


def test_a_double_tap_plays_one_card_but_draws_and_undoes_twice(visit):
    player, six_of_hearts = visit("?deal=14", **PHONE), 31
    double_tap(player, player.point(player.card(six_of_hearts)))
    assert [move // 8 for move in player.saved_hand()["moves"]] == [six_of_hearts]
    player.follow("?game=klondike1&deal=1")
    for item, count in ((".stock", 2), ("#undo", 0)):
        double_tap(player, player.point(player.page.locator(item)))
        player.expect_moves(count)


def test_a_double_tap_reaches_nothing_that_its_first_half_uncovers(visit):
    player = visit(LINK, **PHONE)
    for twice in (lambda point: double_tap(player, point), lambda point: player.page.mouse.dblclick(*point)):
        for beneath in (".stock", "nav [data-do=new]"):
            point = player.point(player.page.locator(beneath))
            player.press("More")
            twice(point)
            expect(player.page.locator("#menu")).to_be_hidden()
            assert (player.saved_hand()["deal"], player.saved_hand()["moves"]) == (str(DEAL), [])


def test_a_card_goes_only_to_the_pile_that_it_covers_most(visit):
    game = after([])
    move = next(m for m in game.legal_moves() if m % 8 < 6 and m // 8 not in game.table.piles[m % 8 + 1])
    player = visit(LINK, **PHONE)
    legal, illegal = (player.point(player.page.locator(".pile").nth(move % 8 + at))[0] for at in (0, 1))
    x, y = player.point(player.card(move // 8))
    for share, moves in ((0.75, []), (0.25, [move])):
        player.stroke((x, y), (x, y + 40), (legal + share * (illegal - legal), y + 40))
        assert player.saved_hand()["moves"] == moves


def in_view(player, selector):
    """Whether the rank of each such card is inside the frame."""
    frame = player.page.locator("main").bounding_box()
    boxes = [item.bounding_box() for item in player.page.locator(selector).all()]
    return boxes and all(frame["y"] <= box["y"] <= frame["y"] + frame["height"] - 18 for box in boxes)


def narrowest_strip(player):
    """The least that shows of any face-up card in a pile, in pixels."""
    boxes = player.page.locator(".card[aria-label*=pile]").evaluate_all(
        "cards => cards.map(card => card.getBoundingClientRect()).map(({x, y}) => [x, y])"
    )
    return min(low[1] - high[1] for high, low in itertools.pairwise(sorted(boxes)) if high[0] == low[0])


@pytest.mark.parametrize(("deal", "first", "last"), [(90, 24, 34), (27, 30, 46)])
def test_a_phone_on_its_side_uses_its_width_and_shows_every_hint_legibly(visit, deal, first, last):
    player = visit(f"?deal={deal}", **SIDEWAYS)
    assert player.page.locator("#board").bounding_box()["width"] > 0.85 * 640
    assert player.page.locator("#game").bounding_box()["width"] > 150
    moves = player.own_hints("dragon", deal, last)
    player.rush(moves[:first])
    for move in moves[first:]:
        player.keys("h")
        expect(player.status).to_contain_text("Hint")
        assert in_view(player, ".hinted")
        assert narrowest_strip(player) >= 18
        player.rush([move])


def is_uppermost(item):
    """Whether the corner of a card or place is on the screen, with nothing over it."""
    return item.evaluate("""item => {
        const {x, y} = item.getBoundingClientRect();
        return document.elementFromPoint(x + 10, y + 10) === item;
    }""")


def before_a_long_piles_end_goes_home(player):
    """Play `chinese` deal 2 until the hint is such a move, and return that."""
    game = Game("chinese", 2)
    for move in player.own_hints("chinese", 2):
        if move % 8 == 7 and any(move // 8 in pile[24:] for pile in game.table.piles):
            player.rush(game.moves)
            return move
        game.play(move)
    raise AssertionError("no pile grew so long")


@pytest.mark.parametrize(("width", "height"), [(320, 330), (1280, 800)])
def test_a_hints_card_and_its_foundation_are_both_in_view(visit, width, height):
    player = visit("?game=chinese&deal=2", viewport={"width": width, "height": height})
    move = before_a_long_piles_end_goes_home(player)
    player.keys("h")
    expect(player.status).to_contain_text("to its foundation")
    assert player.page.evaluate("document.querySelector('main').scrollTop") > 0
    card, target = player.card(move // 8), player.page.locator(".target")
    assert is_uppermost(card)
    assert is_uppermost(target)
    start, end = player.point(card), player.point(target)
    player.stroke(start, (start[0], start[1] - 30), end)
    assert player.saved_hand("chinese")["moves"][-1] == move


def with_a_pile_of_25(visit, screen):
    player, game = visit("?deal=27", **screen), Game("dragon", 27)
    for move in player.own_hints("dragon", 27):
        if max(map(len, game.table.piles)) < 25:
            game.play(move)
    player.rush(game.moves)
    assert player.page.locator("main").evaluate("main => main.scrollHeight > main.clientHeight")
    return player, game


def test_a_drag_may_start_up_or_down_on_a_board_that_scrolls(visit):
    player, game = with_a_pile_of_25(visit, PHONE)
    longest = max(game.table.piles, key=len)
    for card, rise in itertools.product((longest[10], longest[-1]), (-20, 20)):
        move = next(move for move in game.legal_moves() if move // 8 == card)
        player.page.locator("main").evaluate("main => main.scrollTo(0, 0)")
        (x, y), (to, _) = (
            player.point(player.card(card)),
            player.point(player.page.locator(".pile").nth(move % 8)),
        )
        player.stroke((x, y), (x, y - rise), (x, y - 2 * rise), (to, y - 2 * rise))
        assert player.saved_hand()["moves"] == [*game.moves, move]
        player.keys("u")


def test_the_foundations_come_into_view_for_a_card_that_is_dragged_up(visit):
    player = visit("?game=chinese&deal=2", **PHONE)
    move = before_a_long_piles_end_goes_home(player)
    end = player.point(player.page.locator(".foundation").first)
    player.page.locator("main").evaluate("main => main.scrollTo(0, 1000)")
    assert not in_view(player, ".foundation")
    x, y = player.point(player.card(move // 8))
    player.stroke((x, y), (x, y - 30), (x, end[1]), end)
    assert player.saved_hand("chinese")["moves"][-1] == move


@pytest.mark.parametrize("screen", [PHONE, SIDEWAYS])
def test_a_swipe_on_a_long_pile_or_beside_it_scrolls_and_plays_nothing(visit, screen):
    player, game = with_a_pile_of_25(visit, screen)
    frame = player.page.locator("main")
    empty = player.page.locator(".pile").nth(list(map(len, game.table.piles)).index(0))
    for item in (player.card(max(game.table.piles, key=len)[-1]), empty):
        frame.evaluate("main => main.scrollTo(0, 0)")
        x, _ = player.point(item)
        player.stroke(*((x + 2 * at, 300 - 20 * at) for at in range(10)))
        assert frame.evaluate("main => main.scrollTop") > 15
        assert player.saved_hand()["moves"] == game.moves


@pytest.mark.parametrize("screen", [PHONE, SIDEWAYS])
def test_a_drag_may_start_on_the_covered_cards_of_the_wastes_fan(visit, screen):
    game = next(
        game
        for game in (after([416], "klondike3", deal) for deal in range(100))
        if any(move // 8 == game.table.waste[-1] and move % 8 < 7 for move in game.legal_moves())
    )
    move = next(move for move in game.legal_moves() if move // 8 == game.table.waste[-1])
    player = visit(f"?game=klondike3&deal={game.deal}", **screen)
    player.keys("d")
    box = player.page.locator(".waste").bounding_box()
    x, y = box["x"] + 8, box["y"] + 8
    to = player.point(player.page.locator(".pile").nth(move % 8))[0]
    player.stroke((x, y), (x, y + 30), (x, y + 120), (to, y + 120))
    assert player.saved_hand("klondike3")["moves"] == [416, move]


def test_arrows_move_along_the_top_row_and_work_after_a_button_or_a_dialog(visit):
    player = visit("?game=klondike1&deal=1")
    row = [
        player.page.locator(".stock"),
        player.page.locator(".waste"),
        *player.page.locator(".foundation").all(),
    ]
    player.press("Hint")
    for item in [*row, row[0]]:
        player.keys("ArrowRight")
        expect(item).to_be_focused()
        assert item.evaluate("item => getComputedStyle(item).opacity") == "1"
        assert item.evaluate("item => getComputedStyle(item).outlineStyle") == "solid"
    player.choose("Statistics")
    player.keys("Escape", "ArrowLeft", "ArrowLeft")
    expect(row[-1]).to_be_focused()


def test_redo_makes_undone_moves_again_until_another_move_is_made(visit):
    player, line = visit(LINK), solve(after([])).actions
    player.rush(line[:3])
    player.keys("Control+z", "Control+z", "u")
    for count, key in enumerate(["Control+Shift+Z", "Control+y", "r"], 1):
        player.keys(key)
        assert player.saved_hand()["moves"] == line[:count]
    player.keys("u", "u")
    other = next(move for move in after(line[:1]).legal_moves() if move != line[1])
    player.rush([other])
    player.keys("r")
    assert player.saved_hand()["moves"] == [line[0], other]
    player.keys("u")
    player.rush(line[1:])
    won = player.saved_hand()
    player.keys("u", "r", "r")
    assert player.saved_hand() == won


def test_the_focus_stays_on_the_waste(visit):
    player = visit("?game=klondike3&deal=39")
    player.keys("d", "ArrowRight")
    for key, draws in (("d", 2), ("u", 1), ("u", 0), ("d", 1), ("d", 2)):
        player.keys(key)
        waste = after([416] * draws, "klondike3", 39).table.waste
        expect(player.card(waste[-1]) if waste else player.page.locator(".waste")).to_be_focused()
    player.keys("Enter")
    expect(player.page.locator("#spoken")).to_contain_text(name(waste[-1]), ignore_case=True)


def test_shortcuts_work_from_the_list_of_games(visit):
    player = visit()
    player.page.focus("#game")
    player.keys("k")
    expect(player.page.locator("#game")).to_have_value("klondike1")
    player.page.select_option("#game", "klondike3")
    player.page.locator("#game").blur()  # ends the word that is being typed
    player.page.focus("#game")
    player.keys("d")
    expect(player.page.locator("#game")).to_have_value("klondike3")
    player.expect_moves(1)


def test_a_button_that_goes_hands_the_focus_to_the_board(visit):
    stuck = next(deal for deal in range(1500) if Game("dragon-full", deal).legal_moves() == [416])
    player = visit(f"?game=dragon-full&deal={stuck}")

    def press(selector):
        expect(player.page.locator(selector)).to_be_visible()
        player.page.focus(selector)
        player.keys("Enter")
        expect(player.page.locator("#board :focus")).to_have_count(1)

    press("#stuck [data-do=restart]")
    press("#stuck [data-do=new]")
    player.follow(LINK)
    player.keys("d")
    press("#undo")
    player.rush(solve(after([])).actions)
    expect(player.page.locator("#won")).to_be_visible()
    player.keys("Escape")
    expect(player.page.locator("#won")).to_be_hidden()
    player.keys("u")
    player.rush(solve(after(player.saved_hand()["moves"])).actions)
    press("#won [data-do=new]")


def test_the_hinted_card_makes_the_hinted_move(visit):
    player, game = visit("?game=klondike1&deal=1", **PHONE), Game("klondike1", 1)
    for hinted in player.own_hints("klondike1", 1):
        if hinted != 416 and hinted != tapped(game, hinted):
            break
        game.play(hinted)
    player.rush(game.moves)
    for make in (lambda: player.tap(hinted, touch=True), lambda: player.card(hinted // 8).press("Enter")):
        player.keys("h")
        expect(player.status).to_contain_text("Hint")
        make()
        assert player.saved_hand("klondike1")["moves"] == [*game.moves, hinted]
        player.keys("u")


def test_a_long_search_for_a_hint_runs_off_the_page_and_once_for_a_position(visit):
    count = """const send = Worker.prototype.postMessage;
        window.searches = 0;
        Worker.prototype.postMessage = function (...all) { searches++; send.apply(this, all); };"""
    player = visit("?game=klondike1&deal=282", before=lambda page: page.add_init_script(count))
    player.rush(player.own_hints("klondike1", 282))
    player.keys("h")
    expect(player.status).to_contain_text("No useful move")
    searches = player.page.evaluate("searches")
    player.press("More")
    player.page.select_option("#theme", "water")
    player.keys("Escape", "h")
    assert player.page.evaluate("searches") == searches > 0
