import http.client
import json
import queue
import re
import socket
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import httpx
import pytest

from dragon_env import Game, evaluate, verdicts
from dragon_env.cli import main
from dragon_env.evaluation.play import play_on
from dragon_env.formats.records import Record
from dragon_env.judge.advice import advise, review
from dragon_env.search.solver import Solution
from dragon_env.web import app, games_table, searches, serving
from plain import numbered_layout, replay


def record(game="dragon", deal=20_000, moves=()):
    return {"game": game, "deal": str(deal), "moves": list(moves), "won": False}


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server, timeout=120, trust_env=False) as client:
        yield client


def test_the_pages_table_of_games_is_current():
    assert games_table.PATH.read_text() == games_table.source()


def test_the_page_keeps_every_file_for_offline_use_and_names_no_other_host():
    kept = set(re.findall(r'^  "(\w.*)",', (app.STATIC / "offline.js").read_text(), re.MULTILINE))
    assert kept == {path.name for path in app.STATIC.iterdir()} - {"offline.js", "server.json"}
    for path in app.STATIC.iterdir():
        assert "://" not in path.read_text(encoding="utf-8").replace("http://www.w3.org/2000/svg", "")


@pytest.mark.parametrize("game", games_table.ON_THE_PAGE)
def test_an_agent_plays_on_from_any_position(client, game):
    line = client.post("api/agents/heuristic", json=record(game)).json()["actions"]
    assert line == evaluate("heuristic", game, [20_000]).records[0].moves
    for agent in client.get("server.json").json()["agents"] if game == "dragon" else ["random"]:
        rest = client.post(f"api/agents/{agent}", json=record(game, moves=line[:2])).json()["actions"]
        assert rest
        replay(game, numbered_layout(game, 20_000), line[:2] + rest)


def test_the_judges_routes_give_what_its_functions_give(client):
    played = evaluate("heuristic", "klondike3", [38]).records[0]
    asked = record("klondike3", 38, played.moves[:14])
    game = Record(**asked).replayed()
    assert client.post("api/advise", json=asked).json() == {"advice": list(map(asdict, advise(game)))}
    assert client.post("api/review", json=asked).json() == asdict(review(game))


def test_the_aim_is_where_the_advised_draws_lead(client):
    def aim(moves):
        return client.post("api/aim", json=record("klondike1", 1, moves)).json()["action"]

    looked = [416] * 24
    assert aim(looked[:5]) is None
    game = Record(**record("klondike1", 1, looked)).replayed()
    for _ in range(25):
        if (best := advise(game)[0].action) != 416:
            break
        game.play(best)
    assert aim(looked) == best != 416


def test_the_solver_answers_within_its_cap(client, monkeypatch):
    monkeypatch.setattr(app, "SOLVER_SECONDS", 0.2)
    for name, label in (("dragon", True), ("dragon", False), ("klondike3", None)):
        assert (
            client.post("api/solve", json=record(name, verdicts(name).index(label))).json()["winnable"]
            is label
        )


def test_the_server_answers_while_it_searches_and_turns_away_a_crowd(client, monkeypatch):
    searching, finish = threading.Semaphore(0), threading.Event()

    def slow_solve(game, seconds, stop):
        searching.release()
        finish.wait(60)
        return Solution(None, [], 0)

    monkeypatch.setattr(app, "solve", slow_solve)
    with ThreadPoolExecutor() as pool:
        asked = [pool.submit(client.post, "api/solve", json=record()) for _ in range(app.MAX_SEARCHES)]
        assert all(searching.acquire(timeout=60) for _ in asked)
        codes = client.get("").status_code, client.post("api/solve", json=record()).status_code
        finish.set()
    assert codes == (200, 503)
    assert {one.result().status_code for one in asked} == {200}


def endless_play(*given):
    deadline = time.monotonic() + 100
    while time.monotonic() < deadline:
        play_on(*given)


@pytest.mark.parametrize(
    ("path", "work"),
    [("solve", "solve"), ("explain", "explain_within"), ("agents/heuristic", "agents_line")],
)
def test_a_search_that_nobody_waits_for_is_stopped(client, monkeypatch, path, work):
    begun, ended, real = queue.Queue(), queue.Queue(), getattr(app, work)
    hard = record("klondike3", verdicts("klondike3").index(None))

    def watched(*given, **named):
        begun.put(None)
        try:
            return real(*given, **named)
        finally:
            ended.put(None)

    with monkeypatch.context() as patch:
        patch.setattr(app, work, watched)
        patch.setattr(app, "SOLVER_SECONDS", 100)
        patch.setattr(app, "EXPLAIN_SECONDS", 300)
        patch.setattr(searches, "play_on", endless_play)
        for _ in range(app.MAX_SEARCHES + 1):
            asking = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
            asking.request("POST", f"/api/{path}", json.dumps(hard), JSON)
            begun.get(timeout=60)
            asking.close()
            ended.get(timeout=60)
    assert client.post("api/solve", json=record()).status_code == 200


@pytest.mark.parametrize(
    ("seconds_for", "verdict", "move", "spent"),
    [
        ({0: 1.2, 8: 1.2, 13: 1.1, 14: 1.1, 16: 0.6}, "thrown away", 14, 4.0),  # as klondike3 deal 38
        ({14: 5.0}, "thrown away", 14, 7.7),
        ({14: 9.0}, "undecided", 14, 8.0),
    ],
)
def test_a_post_mortem_uses_its_time_where_it_is_needed(monkeypatch, seconds_for, verdict, move, spent):
    game, clock = Game("klondike3", 38), types.SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    for _ in range(63):
        game.play(416)

    def solve(position, nodes=None, seconds=None, stop=None):
        needed = seconds_for.get(len(position.moves), 0)
        clock.now += min(needed, seconds)
        return Solution(len(position.moves) < 14 if needed <= seconds else None, [416], 0)

    monkeypatch.setattr(searches, "solve", solve)
    monkeypatch.setattr(searches, "time", clock)
    found = searches.explain_within(game, 8, threading.Event())
    assert (found.verdict, found.move, clock.now) == (verdict, move, pytest.approx(spent, abs=0.1))


def test_the_server_warms_up_beside_its_work_and_does_not_wait_for_that(monkeypatch):
    warming, done = queue.Queue(), threading.Event()
    monkeypatch.setattr(
        serving, "warm_up", lambda _: (warming.put(threading.current_thread()), done.wait(60))
    )
    monkeypatch.setattr(serving.uvicorn.Server, "run", lambda *_: None)
    assert main(["play", "--port", "0", "--no-browser"]) == 0
    thread = warming.get(timeout=60)
    assert (thread.is_alive(), thread.daemon) == (True, True)
    done.set()


def test_warming_up_asks_every_agent(monkeypatch):
    lines = []
    monkeypatch.setattr(searches, "play_on", lambda *given: lines.append(play_on(*given)))
    searches.warm_up(["heuristic", "one that cannot be loaded", "random"])
    assert list(map(bool, lines)) == [True, True]


JSON = {"content-type": "application/json"}


@pytest.mark.parametrize(
    ("path", "request_", "status", "cause"),
    [
        ("api/solve", {"json": record(moves=[416, 416])}, 422, "move 2"),
        ("api/solve", {"json": record(moves=[417])}, 422, "moves.0"),
        ("api/solve", {"json": record("spider")}, 422, "unknown game"),
        ("api/explain", {"json": record(deal=2**64)}, 422, "deal number"),
        ("api/explain", {"json": record() | {"deal": None, "layout": {"piles": 3}}}, 422, "must be a list"),
        ("api/solve", {"content": "{", "headers": JSON}, 422, "JSON"),
        ("api/solve", {"content": "[" * 60_000, "headers": JSON}, 400, "parsing"),
        ("api/solve", {"content": " " * 70_000, "headers": JSON}, 413, "at most"),
        ("api/solve", {"content": iter([b"{}"]), "headers": JSON}, 411, "length"),
        ("api/solve", {"content": json.dumps(record())}, 415, "application/json"),
        ("api/solve", {"json": record(), "headers": {"host": "other.invalid"}}, 400, "host"),
        ("api/agents/json:loads", {"json": record()}, 404, "the agents are"),
        ("api/agents/tests", {"json": record()}, 404, "the agents are"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, path, request_, status, cause):
    response = client.post(path, **request_)
    assert response.status_code == status
    assert cause in response.text


def test_an_agent_that_cannot_be_loaded_is_refused_with_its_cause(client, monkeypatch):
    def prepare(name, game):
        raise ValueError(f"{name} has no weights for {game}")

    monkeypatch.setattr(searches, "prepare", prepare)
    response = client.post("api/agents/random", json=record())
    assert (response.status_code, response.json()) == (422, {"detail": "random has no weights for dragon"})


def test_a_busy_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["play", "--port", str(port), "--no-browser"]) == 2
    assert f"port {port} is in use" in capsys.readouterr().err
