"""Following hints: they end, they keep their word, and they say what they are for."""

import itertools

import pytest
from playwright.sync_api import expect

from dragon_env import Game, verdicts
from player import DEAL, LINK, after, name, returns_to_a_position


def patient(page):
    """For `before`: the page waits for the judge, however slow the machine is."""
    page.add_init_script("""{
        const real = setTimeout;
        setTimeout = (work, delay, ...rest) => real(work, delay === 2000 ? 60_000 : delay, ...rest);
    }""")


def hints_end(player, game, deal):
    """Follow the hints to their end, and return whether that is a win."""
    last = player.follow_hints(400)[-1]
    played = after(player.saved_hand(game)["moves"], game, deal)
    assert last == ("The hand is won." if played.won else "No useful move is left.")
    expect(player.page.locator("#stuck")).to_be_visible(visible=not played.won)
    assert not returns_to_a_position(played)
    return played.won


def near_the_end_of_a_lost_hand(visit, game):
    deal = verdicts(game).index(False)
    player = visit(f"?game={game}&deal={deal}", judged=True)
    player.rush(player.own_hints(game, deal)[:-8])
    return player, deal


@pytest.mark.parametrize(("game", "deal"), [("klondike3", 9), ("klondike1", 3)])
def test_served_hints_end(visit, game, deal):
    hints_end(visit(f"?game={game}&deal={deal}", judged=True), game, deal)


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
