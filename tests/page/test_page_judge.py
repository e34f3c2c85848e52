"""The judge on the page: hints, the win chance, its graph and the costliest moves."""

import json

import pytest
from playwright.sync_api import expect

from dragon_env import evaluate
from dragon_env.judge.advice import advise, review
from player import DEAL, LINK, PHONE, SIDEWAYS, after, record_text


def percent(chance):
    rounded = f"{chance:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(rounded, rounded) if 0 < chance < 1 else rounded


def test_a_hint_is_the_judges_move_and_comes_with_the_win_chance(visit):
    player, game = visit(LINK, judged=True, **PHONE), after([])
    player.press("Agent")
    for _ in range(3):
        best = advise(game)[0]
        expect(player.page.locator("#chance")).to_have_text(percent(best.win_chance))
        player.keys("h")
        expect(player.status).to_contain_text(f"Win chance: {percent(best.win_chance)}")
        player.tap(best.action, touch=True)
        game.play(best.action)
        assert player.saved_hand()["moves"] == game.moves


def test_the_pages_own_hint_stands_in_for_a_judge_that_fails_or_is_slow(visit):
    player = visit(LINK, judged=True)
    held = player.hold("advise")
    player.press("Hint")
    player.wait_for(held, 1)
    held[0].fulfill(status=500)
    expect(player.status).to_contain_text("Hint: ")
    player.tap(416)
    player.press("Hint")
    expect(player.status).to_contain_text("Hint: ")
    player.wait_for(held, 2)
    player.press("Undo")
    held[1].fulfill(json={"advice": [{"action": 416, "win_chance": 0.5}]})
    player.press("More")
    expect(player.status).to_have_text("")


def test_a_win_chance_that_hangs_times_out_and_the_next_move_asks_again(visit):
    player = visit(LINK, judged=True, before=lambda page: page.clock.install())
    held, chance = player.hold("advise"), player.page.locator("#chance")
    player.press("Agent")
    player.wait_for(held, 1)
    player.page.clock.fast_forward(10_000)
    expect(chance).to_have_text("unknown")
    player.tap(416)
    player.wait_for(held, 2)
    held[1].fulfill(json={"advice": [{"action": 416, "win_chance": 0.5}]})
    expect(chance).to_have_text("50%")


def test_a_graph_that_hangs_times_out_and_the_next_step_asks_again(visit):
    player = visit(judged=True, before=lambda page: page.clock.install())
    held = player.hold("review")
    player.open_file(record_text([416]))
    player.wait_for(held, 1)
    player.page.clock.fast_forward(30_000)
    expect(player.page.locator("#mistakes")).to_have_text("No graph: the server took too long.")
    player.press("Next move")
    player.wait_for(held, 2)
    held[1].fulfill(json={"chances": [0.5, 0.25], "mistakes": []})
    expect(player.page.locator("#graph-label")).to_have_text("Win chance 25%")


@pytest.mark.parametrize("screen", [PHONE, SIDEWAYS, {}])
def test_a_records_graph_and_the_agent_bar_leave_the_cards_room(visit, screen):
    player, record = visit(judged=True, **screen), json.loads(record_text([416]))
    mistake = {"move": 1, "played": 416, "better": after([]).legal_moves()[0], "cost": 0.25}
    answer = {"chances": [0.5, 0.25], "mistakes": [mistake] * 3}
    player.page.route("**/api/review", lambda route: route.fulfill(json=answer))
    player.open_file(json.dumps({"format": "dragon-result", "records": [record] * 2}))
    player.press("Agent")
    expect(player.page.locator("#graph-label")).to_have_text("Win chance 50%")
    for part in player.page.locator("#graph, #review :is(button, select, input), #coach [data-do=ask]").all():
        expect(part).to_be_in_viewport(ratio=1)
    cards, label, graph = (
        player.page.locator(one).bounding_box() for one in ("main", "#graph-label", "#graph")
    )
    assert cards["height"] > 0.45 * player.page.viewport_size["height"]
    assert label["y"] + label["height"] <= graph["y"]


def test_a_record_shows_its_win_chance_and_its_costliest_moves(visit):
    for played in evaluate("random", "dragon", list(range(DEAL, DEAL + 10))).records:
        moves = played.moves[:12]
        if (judged := review(after(moves, deal=played.deal))).mistakes:
            break
    player = visit(judged=True)
    player.open_file(record_text(moves, deal=played.deal))
    buttons = player.page.locator("#mistakes button")
    expect(buttons).to_contain_text([f"Move {one.move} " for one in judged.mistakes[:3]])
    points = [point.split(",") for point in player.page.get_attribute("#graph-line", "points").split()]
    assert [1 - float(y) / 100 for _, y in points] == pytest.approx(judged.chances)
    buttons.first.click()
    worst = judged.mistakes[0]
    player.expect_position(after(moves[: worst.move - 1], deal=played.deal))
    expect(player.page.locator("#graph-label")).to_have_text(
        f"Win chance {percent(judged.chances[worst.move - 1])}"
    )
    for mark, action in (("hinted", worst.better), ("blamed", worst.played)):
        item = player.page.locator(".stock") if action == 416 else player.card(action // 8)
        assert mark in item.get_attribute("class").split()
