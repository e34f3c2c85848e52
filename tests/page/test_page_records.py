"""Records on the board, and questions to the agents and the solver."""

import json
import re

import pytest
from playwright.sync_api import expect

from dragon_env import evaluate, solve, verdicts
from dragon_env.formats.results import load_played
from dragon_env.search.solver import Solution
from dragon_env.web import app
from helpers import DATA
from plain import numbered_layout
from player import DEAL, LINK, after, record_text


def test_records_go_both_ways(visit, tmp_path):
    player = visit(LINK)
    player.tap(416)
    with player.page.expect_download() as download:
        player.choose("Export")
    assert load_played(download.value.path()).replayed().table == after([416]).table
    result = evaluate("heuristic", "klondike3", [5, numbered_layout("klondike3", 6)], out=tmp_path / "r.json")
    player.open_file((tmp_path / "r.json").read_text())
    player.page.select_option("#records", "1")
    player.page.fill("#slider", "20")
    player.press("Next move")
    player.expect_position(after(result.records[1].moves[:21], "klondike3", 6))
    player.press("Back to my hand")
    player.expect_position(after([416]))


def test_a_language_models_result_opens(visit):
    player, path = visit(LINK), DATA / "formats" / "result-1-transcripts.json"
    player.open_file(path.read_text(encoding="utf-8"))
    player.page.select_option("#records", "1")
    player.page.fill("#slider", "12")
    player.expect_position(after(load_played(path).records[1].moves[:12], "klondike3", 10_001))


def test_a_game_among_ten_thousand_is_found_by_its_deal(visit):
    player = visit(LINK)
    records = [{"game": "dragon", "deal": str(deal), "moves": [416]} for deal in range(10_000)]
    player.open_file(json.dumps({"format": "dragon-result", "records": records}))
    games, find = player.page.locator("#records"), player.page.locator("#find")
    expect(games).to_be_visible()
    games.press("7")
    expect(player.page.locator("#deal")).to_have_text("Deal 7")
    games.press("d")
    expect(games).to_be_focused()
    find.fill("9,876")
    find.press("Enter")
    expect(games).to_have_value("9876")
    player.expect_position(after([], deal=9876))
    for typed, answer in (("10000", "no game of deal 10000"), ("dud", "A deal is a whole number")):
        find.press_sequentially(typed)
        find.press("Enter")
        expect(player.status).to_contain_text(answer)


def test_a_broken_record_file_is_named_and_costs_nothing(visit):
    player, good = (
        visit(LINK),
        {"format": "dragon-record", "version": 1, "game": "dragon", "deal": "1", "moves": []},
    )
    player.tap(416)
    short = numbered_layout("dragon", 1) | {"stock": []}
    for values, cause in [
        ([], "not a game record"),
        ({"format": "dragon-summary"}, "a summary, which has no moves"),
        (good | {"version": 3}, "later version"),
        (good | {"version": 2, "deal": None, "position": {}}, "starts from a position under way"),
        (good | {"game": "dragon-mini"}, "no short decks"),
        (good | {"moves": [416, 416]}, "move 2 is not legal"),
        (good | {"moves": "416"}, "no list of moves"),
        (good | {"deal": 2**60}, "whole number"),
        (good | {"deal": None, "layout": short}, "is missing"),
        (good | {"game": "<img src=x>"}, 'no game "<img src=x>"'),
    ]:
        player.open_file(json.dumps(values))
        expect(player.status).to_contain_text(cause)
        expect(player.status).to_contain_text(re.compile(r"\. (Choose a file|Show it with|Upgrade)"))
    player.open_file(json.dumps(good)[:-5])
    expect(player.status).to_contain_text("not JSON")
    player.expect_position(after([416]))


def test_an_agent_suggests_steps_and_plays_on_and_the_solver_answers(visit):
    player, moves = visit(LINK, served=True), evaluate("heuristic", "dragon", [DEAL]).records[0].moves
    player.press("Agent")
    player.page.select_option("#agent", "heuristic")
    player.press("Can it be won?")
    expect(player.status).to_contain_text(
        "can still be won" if solve(after([])).winnable else "cannot be won"
    )
    player.press("Its move")
    expect(player.status).to_contain_text("heuristic agent would play")
    player.press("Step")
    player.expect_position(after(moves[:1]))
    player.press("Watch")
    expect(player.page.locator("#moves")).not_to_have_text("1 move")
    player.press("Pause")
    paused = player.saved_hand()["moves"]
    player.page.wait_for_timeout(1000)
    assert player.saved_hand()["moves"] == paused == moves[: len(paused)]


def test_an_agent_has_no_move_once_the_hand_has_finished_itself(visit):
    player = visit(LINK, served=True, reduced_motion="no-preference")
    moves = evaluate("heuristic", "dragon", [DEAL]).records[0].moves
    player.open_file(record_text(moves[:-3]))
    player.page.fill("#slider", str(len(moves) - 3))
    player.press("Play from here")
    player.press("Agent")
    player.page.select_option("#agent", "heuristic")
    player.press("Step")
    player.expect_moves(len(moves))
    player.press("Step")
    expect(player.status).to_have_text("The hand is won.", timeout=5000)
    assert after(player.saved_hand()["moves"]).won
    player.page.select_option("#agent", "random")
    expect(player.status).to_have_text("")
    player.press("Can it be won?")
    expect(player.status).to_have_text("The hand is won.")


def test_every_button_acts_on_the_record_that_is_shown(visit):
    player, moves = visit(LINK, served=True), evaluate("heuristic", "klondike3", [5]).records[0].moves
    player.tap(416)
    player.open_file(record_text(moves, "klondike3", 5))
    player.page.fill("#slider", "9")
    player.press("Undo")
    player.keys("u", "d")
    player.expect_position(after(moves[:7], "klondike3", 5))
    expect(player.page.locator("#game")).to_have_value("klondike3")
    player.press("Agent")
    for button, count in (("Can it be won?", 7), ("Its move", 7), ("What lost it?", len(moves))):
        held = player.hold("{solve,explain,agents/*}")
        player.press(button)
        player.wait_for(held, 1)
        asked = held[0].request.post_data_json
        assert (asked["game"], asked["deal"], asked["moves"]) == ("klondike3", "5", moves[:count])
        held[0].abort()
        expect(player.status).to_contain_text("cannot be reached")
    expect(player.page.locator("#step")).to_be_disabled()
    expect(player.page.locator("#watch")).to_be_disabled()
    with player.page.expect_download() as download:
        player.choose("Export")
    assert load_played(download.value.path()).moves == moves
    player.choose("Rules and tips")
    expect(player.page.locator("#help-title")).to_have_text("Klondike, draw 3")
    player.keys("Escape")
    expect(player.page.locator("#moves")).to_have_text(f"Move 7 of {len(moves)}")
    player.keys("Escape")
    player.expect_position(after([416]))


def test_a_file_outlasts_a_new_theme_another_tab_and_a_return_to_the_hand(visit, tmp_path):
    result = evaluate("heuristic", "dragon", [5, 6], out=tmp_path / "r.json")
    player, shown = visit(LINK), after(result.records[1].moves[:4], deal=6)
    player.open_file((tmp_path / "r.json").read_text())
    player.page.select_option("#records", "1")
    player.page.fill("#slider", "4")
    player.press("More")
    player.page.select_option("#theme", "forest")
    player.keys("Escape")
    other = player.new_tab()
    other.press("More")
    other.page.select_option("#theme", "water")
    expect(player.page.locator("html")).to_have_attribute("data-theme", "water")
    player.expect_position(shown)
    for leave in ("Back to my hand", "Play from here"):
        player.press(leave)
        expect(player.page.locator("#records")).to_be_hidden()
        player.choose("Back to game.json")
        expect(player.page.locator("#records")).to_be_visible()
        expect(player.page.locator("#records")).to_have_value("1")
        player.expect_position(shown)


def test_one_question_is_open_at_a_time_no_step_is_lost_and_a_failure_is_named(visit):
    player, legal = visit(LINK, served=True), after([]).legal_moves()
    held = player.hold("agents/*")
    player.press("Agent")
    player.page.select_option("#agent", "heuristic")
    player.press("Its move")
    player.wait_for(held, 1)
    player.page.select_option("#agent", "random")
    held[0].fulfill(json={"actions": legal[:1]})
    expect(player.status).to_have_text("")
    for _ in range(3):
        player.press("Step")
    player.wait_for(held, 2)
    line = solve(after([])).actions
    held[1].fulfill(json={"actions": line})
    player.expect_moves(3)
    player.expect_position(after(line[:3]))
    assert [route.request.url.rpartition("/")[2] for route in held] == ["heuristic", "random"]
    player.page.route("**/api/solve", lambda route: route.fulfill(status=500, body="Internal Server Error"))
    player.press("Can it be won?")
    expect(player.status).to_have_text("No answer: the server failed, with status 500.")


def test_the_solver_names_the_move_that_lost_a_hand(visit):
    played = evaluate("heuristic", "dragon-full", 30).records
    lost = next(one for one in played if verdicts("dragon-full")[one.deal] and not one.won)
    player = visit(f"?game=dragon-full&deal={lost.deal}", served=True)
    player.rush(lost.moves)
    player.press("Agent")
    player.press("What lost it?")
    expect(player.status).to_contain_text("lost it, judged with all cards known")
    before = lost.moves[: int(player.page.input_value("#slider"))]
    assert solve(after(before, "dragon-full", lost.deal)).winnable
    assert solve(after(lost.moves[: len(before) + 1], "dragon-full", lost.deal)).winnable is False
    player.press("Play from here")
    player.expect_moves(len(before))


@pytest.mark.parametrize("move", [None, 1])
def test_a_search_for_the_losing_move_that_runs_out_of_time_says_just_that(visit, move):
    player = visit(LINK, served=True)
    answer = {"verdict": "undecided", "text": "Undecided.", "move": move, "played": None, "better": 416}
    player.page.route("**/api/explain", lambda route: route.fulfill(json=answer))
    player.tap(416)
    player.press("Agent")
    player.page.locator("#coach [data-do=explain]").click()
    expect(player.status).to_have_text("The search for the losing move ran out of time.")
    player.expect_moves(1)


def test_searches_that_the_player_leaves_make_room_for_the_next(visit, monkeypatch):
    begun = []

    def solve_until_stopped(game, seconds, stop):
        begun.append(stop)
        return Solution(True, [], 0) if len(game.moves) == 4 or not stop.wait(60) else Solution(None, [], 0)

    monkeypatch.setattr(app, "solve", solve_until_stopped)
    player = visit("?game=klondike1&deal=1", served=True)
    player.press("Agent")
    for count in range(1, 5):
        player.press("Can it be won?")
        player.wait_for(begun, count)
        player.keys("d")
    player.press("Can it be won?")
    expect(player.status).to_contain_text("can still be won")
    assert all(stop.is_set() for stop in begun[:4])
