"""Whole games, and the page's everyday commands."""

from playwright.sync_api import expect

from dragon_env import Game, evaluate, solve
from player import DEAL, LINK, PHONE, after, tapped


def won_by_taps(name):
    for deal in range(20_000, 20_100):
        game = Game(name, deal)
        while len(game.moves) < 120 and (line := solve(game, 2000).actions):
            game.play(tapped(game, line[0]))
        if game.won:
            return game


def play_to_the_win(player, game, make):
    for count, move in enumerate(game.moves):
        if len(player.saved_hand(game.rules.name)["moves"]) > count:
            break
        make(move)
    expect(player.page.locator("#won")).to_be_visible()
    hand = player.saved_hand(game.rules.name)
    assert after(hand["moves"], game.rules.name, game.deal).won
    assert hand["automatic"] > 0
    return hand


def test_a_deal_is_won_by_taps_on_a_phone_and_counts_once(visit):
    game = won_by_taps("dragon")
    player = visit(f"?deal={game.deal}", **PHONE)
    for item in player.page.locator("nav button:visible, #game, .spot:visible").all():
        box = item.bounding_box()
        assert 0 <= box["x"] <= box["x"] + box["width"] <= 360
        assert min(box["width"], box["height"]) >= 40
    assert player.page.evaluate("document.documentElement.scrollWidth") == 360
    hand = play_to_the_win(player, game, player.tap)
    player.press("Undo")
    player.expect_moves(own := len(hand["moves"]) - hand["automatic"] - 1)
    player.page.locator("main").evaluate("main => main.scrollTo(0, 0)")
    player.tap(game.moves[own], touch=True)
    player.press("Statistics")
    expect(player.page.locator("#totals tr").first.locator("td")).to_have_text(["Dragon", "1", "1", "100%"])


def test_a_deal_is_won_by_drags(visit):
    game = after(solve(Game("klondike3", 10_001)).actions, "klondike3", 10_001)
    player = visit("?game=klondike3&deal=10001")
    play_to_the_win(player, game, player.drag)


def test_an_ace_takes_any_vacant_foundation_and_comes_back(visit):
    def ace_that_can_return(deal):
        moves = Game("dragon", deal).legal_moves()
        return next((m for m in moves if m % 8 < 7 and m // 8 % 13 == 0 and m | 7 in moves), None)

    deal = next(deal for deal in range(20_000, 21_000) if ace_that_can_return(deal))
    down, player = ace_that_can_return(deal), visit(f"?deal={deal}")
    for slot in (2, 0):
        player.drag(down | 7, slot)
        spot = player.page.locator(".foundation").nth(slot)
        assert player.card(down // 8).bounding_box() == spot.bounding_box()
        player.drag(down)
    player.expect_position(after([down | 7, down] * 2, deal=deal))
    player.drag(down // 8 * 8 + (down + 1) % 7)  # it does not fit there
    player.expect_moves(4)


def test_undo_and_the_hand_survive_a_reload(visit):
    moves, player = evaluate("heuristic", "dragon", [DEAL]).records[0].moves[:5], visit(LINK)
    for move in moves:
        player.drag(move)
    player.press("More")
    player.page.select_option("#theme", "water")
    player.page.reload()
    expect(player.page.locator("html")).to_have_attribute("data-theme", "water")
    for count in range(5, 0, -1):
        player.expect_moves(count)
        player.expect_position(after(moves[:count]))
        player.press("Undo")
    expect(player.page.locator("#undo")).to_be_disabled()


def test_new_restart_links_and_deal_numbers(visit):
    player = visit(LINK)
    player.tap(416)
    player.press("New")
    assert int(player.saved_hand()["deal"]) >= 2**32
    player.choose("Recent hands")
    player.press(f"Deal {DEAL}")
    player.expect_position(after([416]))
    player.choose("Restart")
    player.expect_position(after([]))
    player.press("More")
    player.page.fill("#number", str(2**64 - 1))
    player.press("Go")
    player.expect_position(Game("dragon", 2**64 - 1))
    expect(visit(f"?deal={2**64}").status).to_contain_text("whole number from 0")
    expect(visit("?game=<b>x</b>").status).to_contain_text('no game "<b>x</b>"')


def test_the_keyboard_alone(visit):
    player, game = visit(LINK), Game("dragon", DEAL)
    move = next(move for move in game.legal_moves() if move % 8 < 7)
    pile, cards = next(found for found in enumerate(game.table.piles) if move // 8 in found[1])
    player.page.get_by_role("button", name="More").focus()
    ups = len(cards) - 1 - cards.index(move // 8)
    for key in ["Tab", "ArrowDown", *["ArrowRight"] * (pile + 7), *["ArrowUp"] * ups]:
        player.page.keyboard.press(key)
    expect(player.card(move // 8)).to_be_focused()
    player.page.keyboard.press(str(move % 8 + 1))
    player.expect_position(after([move]))
    expect(player.page.locator("#spoken")).to_contain_text(" onto ")
    player.page.keyboard.press("u")
    player.page.keyboard.press("Enter")
    player.page.keyboard.press("d")
    player.expect_position(after([tapped(game, move), 416]))
