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


def test_the_card_to_move_stays_in_view_when_its_foundation_cannot(visit):
    player = visit("?deal=27", **PHONE | {"viewport": {"width": 320, "height": 330}})
    game = Game("dragon", 27)
    for move in player.own_hints("dragon", 27):
        if move % 8 == 7 and any(move // 8 in pile[9:] for pile in game.table.piles):
            break
        game.play(move)
    player.rush(game.moves)
    player.keys("h")
    expect(player.status).to_contain_text("to its foundation")
    assert in_view(player, ".hinted:not(.target)")
    assert not in_view(player, ".target")


def test_a_swipe_scrolls_a_long_pile_and_plays_nothing(visit):
    player = visit("?deal=90", **SIDEWAYS)
    game = after(player.own_hints("dragon", 90, 27), deal=90)
    player.rush(game.moves)
    longest = max(game.table.piles, key=len)
    x, _ = player.point(player.card(longest[-1]))
    player.stroke(*((x + 3 * at, 300 - 20 * at) for at in range(12)))
    player.page.wait_for_function("document.querySelector('main').scrollTop > 0")
    player.expect_moves(27)


def test_the_focus_stays_on_the_waste(visit):
    player = visit("?game=klondike3&deal=39")
    player.keys("d", "ArrowRight", "ArrowUp")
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
