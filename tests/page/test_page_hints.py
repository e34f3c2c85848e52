"""Following hints: they end, they keep their word, and they say what they are for."""

import itertools

import pytest
from playwright.sync_api import expect

from dragon_env import Game, verdicts
from player import DEAL, LINK, after, name, returns_to_a_position, takes_back


def patient(page):
    """For `before`: the page waits for the judge, however slow the machine is."""
    page.add_init_script("""{
        const real = setTimeout;
        setTimeout = (work, delay, ...rest) => real(work, delay === 2000 ? 60_000 : delay, ...rest);
    }""")


def hints_end(player, game, deal):
    """Follow the hints to their end, and return whether that is a win."""
    first = len(player.saved_hand(game)["moves"])
    *said, last = player.follow_hints(400)
    played = after(player.saved_hand(game)["moves"], game, deal)
    assert last == ("The hand is won." if played.won else "No useful move is left.")
    expect(player.page.locator("#stuck")).to_be_visible(visible=not played.won)
    assert not returns_to_a_position(played)
    assert not takes_back(played)
    for at, text in enumerate(said, first):
        if "That leads to" in text:
            card = next(move for move in played.moves[at:] if move != 416) // 8
            table = after(played.moves[:at], game, deal).table
            assert f"leads to the {name(card)}." in text
            assert card in (*table.stock, *table.waste)
    return played.won


def near_the_end_of_a_lost_hand(visit, game):
    deal = verdicts(game).index(False)
    player = visit(f"?game={game}&deal={deal}", judged=True)
    player.rush(player.own_hints(game, deal)[:-8])
    return player, deal


@pytest.mark.parametrize(("game", "deal"), [("klondike3", 68), ("klondike1", 3)])
@pytest.mark.parametrize("judged", [True, False])
def test_hints_end_keep_their_word_and_take_nothing_back(visit, game, deal, judged):
    hints_end(visit(f"?game={game}&deal={deal}", judged=judged, before=patient), game, deal)


def test_an_advised_card_that_no_pile_needs_goes_straight_home(visit):
    game = next(
        game
        for game in (after([416], "klondike1", deal) for deal in range(500))
        if game.table.waste[-1] % 13 == 0
        and sum(m // 8 == game.table.waste[-1] for m in game.legal_moves()) > 1
    )
    ace, player = (
        game.table.waste[-1],
        visit(f"?game=klondike1&deal={game.deal}", judged=True, before=patient),
    )
    onto_a_two = next(move for move in game.legal_moves() if move // 8 == ace)
    player.page.wait_for_selector("body.served")
    advice = {"advice": [{"action": onto_a_two, "win_chance": 0.5}]}
    player.page.route("**/api/advise", lambda route: route.fulfill(json=advice))
    player.keys("d", "h")
    expect(player.status).to_have_text(f"Hint: {name(ace)} to its foundation. Win chance: 50%.")


def test_a_hint_is_legal_though_the_judge_aims_at_a_covered_card(visit):
    game = after([416] * 8, "klondike3", 11)
    covered = 8 * game.table.piles[6][0] + 7
    player = visit("?game=klondike3&deal=11", judged=True, before=patient)
    advice = {"advice": [{"action": 416, "win_chance": 0.5}]}
    player.page.route("**/api/advise", lambda route: route.fulfill(json=advice))
    player.page.route("**/api/aim", lambda route: route.fulfill(json={"action": covered}))
    player.page.wait_for_selector("body.served")
    player.rush(game.moves)
    with player.page.expect_request("**/api/aim"):
        player.follow_hints(1)
    assert len(player.saved_hand("klondike3")["moves"]) == 9


def test_served_hints_agree_with_the_bar_in_a_lost_hand(visit, game):
    player, deal = near_the_end_of_a_lost_hand(visit, game)
    assert not hints_end(player, game, deal)


def test_hints_end_though_the_judge_goes_round_in_circles(visit):
    def advise(route):
        legal = after(route.request.post_data_json["moves"], "klondike3", deal).legal_moves()
        route.fulfill(json={"advice": [{"action": move, "win_chance": 0.5} for move in legal]})

    player, deal = near_the_end_of_a_lost_hand(visit, "klondike3")
    player.page.route("**/api/advise", advise)
    assert not hints_end(player, "klondike3", deal)


def test_draws_name_the_card_that_they_lead_to_and_make_no_idle_pass(visit):
    player = visit("?game=klondike1&deal=1", judged=True, before=patient)
    said = player.follow_hints(50)
    moves = player.saved_hand("klondike1")["moves"]
    assert all("Win chance" in text for text in said)
    assert max(len(list(run)) for move, run in itertools.groupby(moves) if move == 416) < 24
    game, named = Game("klondike1", 1), 0
    for at, (text, move) in enumerate(zip(said, moves, strict=True)):
        aim = next((later for later in moves[at:] if later != 416), None)
        if move == 416 and set(game.table.stock) - game.table.seen:
            assert "Part of the stock is still unseen." in text
        elif move == 416 and aim is not None:
            assert f"That leads to the {name(aim // 8)}." in text
            named += 1
        game.play(move)
    assert named


def test_a_slow_judge_leaves_the_hint_that_is_shown(visit):
    player = visit(LINK, judged=True)
    held, own = player.hold("advise"), player.own_hints("dragon", DEAL, 1)
    player.press("Agent")
    player.press("Hint")
    expect(player.status).to_contain_text("Hint: ")
    shown, other = player.status.inner_text(), next(m for m in after([]).useful_moves() if [m] != own)
    held[0].fulfill(json={"advice": [{"action": other, "win_chance": 0.5}]})
    expect(player.page.locator("#chance")).to_have_text("50%")
    assert player.status.inner_text() == shown
    assert player.follow_hints(1) == [shown]


def test_a_hints_card_and_its_target_look_different(visit):
    player = visit("?deal=31")
    moves = player.own_hints("dragon", 31)
    move = next(move for move in moves if move % 8 < 7)
    player.rush(moves[: moves.index(move)])
    player.keys("h")
    expect(player.status).to_contain_text(" onto ")
    looks = "item => [getComputedStyle(item).backgroundColor, getComputedStyle(item, '::before').borderStyle]"
    card, target = (item.evaluate(looks) for item in (player.card(move // 8), player.page.locator(".target")))
    assert card[0] != target[0]
    assert (card[1], target[1]) == ("none", "dashed")
