"""Every result that can be written can be read back."""

import json
import tracemalloc

import pytest

from dragon_env import GAMES, Game, States, evaluate, load_result, verify
from dragon_env.cli import main
from dragon_env.engine.cards import N_ACTIONS, N_CARDS
from dragon_env.formats.baselines import load_scored
from dragon_env.formats.records import MAX_MOVES, Record
from dragon_env.formats.results import MAX_DEALS, MAX_RESULT_BYTES, Summary
from dragon_env.runs.folder import RunFolder
from helpers import DATA


@pytest.fixture(scope="module")
def result():
    return evaluate("heuristic", "klondike1", 20)


def test_the_most_deals_of_the_longest_games_fit_the_limit():
    position = Game("klondike1", 0, reveal=True).position()
    steps = max(rules.step_limit for rules in GAMES.values())
    moves = [N_ACTIONS - 1] * (steps + N_CARDS)  # with those of autoplay
    record = Record(game="klondike1", position=position, moves=moves, won=False)
    own_rules = json.dumps(GAMES["klondike1"].to_dict())
    assert (len(record.model_dump_json()) + len(own_rules)) * MAX_DEALS < MAX_RESULT_BYTES


@pytest.mark.parametrize("kind", ["deal", "layout", "position"])
def test_a_result_past_the_limit_of_other_files_is_read(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("dragon_env.formats.results.MAX_JSON_BYTES", 100)
    monkeypatch.setattr("dragon_env.reporting.floors.floor_of", lambda result: None)  # it reads such files
    path, dealt = tmp_path / "mine.json", States.deal("klondike1", range(3))
    starts = {"deal": 3, "layout": dealt, "position": dealt.step([416] * 3)}[kind]
    result = evaluate("heuristic", "klondike1", starts, out=path)
    assert getattr(result.records[1], kind)
    assert load_result(path) == result
    for command, *more in (["verify"], ["report", "--baselines"], ["compare", str(path)]):
        assert main([command, str(path), *more]) == 0
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_result(path) == result
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(ValueError, match="does not end after its last record"):
        load_result(path)


def test_a_result_in_another_layout_is_read_whole(result, tmp_path):
    result.save(path := tmp_path / "mine.json")
    text = path.read_text()
    for other in (json.dumps(json.loads(text), indent=1), text.replace('"moves":', '\n"moves":')):
        path.write_text(other)
        assert load_result(path) == result
    path.write_text(text + "]")
    with pytest.raises(ValueError, match="not JSON"):
        load_result(path)


def test_a_file_past_the_limit_is_refused(result, tmp_path, monkeypatch):
    result.save(path := tmp_path / "mine.json")
    monkeypatch.setattr("dragon_env.formats.results.MAX_RESULT_BYTES", 100)
    with pytest.raises(ValueError, match="larger than the limit of 100 bytes"):
        load_result(path)


def test_a_move_takes_about_eight_bytes_of_memory(result, tmp_path):
    longest = result.records[0].model_copy(update={"moves": [N_ACTIONS - 1] * MAX_MOVES})
    result.model_copy(update={"records": [longest] * 30}).save(tmp_path / "mine.json")
    tracemalloc.start()
    loaded = load_result(tmp_path / "mine.json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 14 * sum(len(record.moves) for record in loaded.records)


def test_a_result_a_summary_and_a_baseline_of_1_0_say_who_played():
    result = load_result(DATA / "formats" / "result-1-identity.json")
    assert (result.release, result.player, result.title) == ("1.0.0", "judge", "JudgePlayer at effort 0.5")
    assert (result.labels, result.simulated_moves > 0, verify(result)) == (
        ["search", "init", "features"],
        True,
        [],
    )
    summary = Summary.model_validate_json((DATA / "formats" / "summary-1-identity.json").read_bytes())
    (published,) = load_scored(DATA / "formats" / "baseline-2-identity.json")
    assert (summary, published.identity) == (result.summary(), result.identity)


def test_a_stored_result_names_its_weights():
    result = load_result(DATA / "formats" / "result-1-run.json")
    assert result.weights_digest == RunFolder(DATA / "formats" / "run-1").weights_digest()
    assert (result.agent_kind, result.training_settings["steps"]) == ("stored weights", 64)
    assert verify(result) == []
