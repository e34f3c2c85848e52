import functools
import json
import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dragon_env import States, compare, evaluate, load_agent, load_result, verdicts, verify
from dragon_env.formats.results import Summary, load_played
from dragon_env.statistics import mcnemar_p_value, paired_interval, wilson_interval
from helpers import DATA, YUKON, registered, run_python
from plain import numbered_layout, replay


def first_move(observations, masks):
    return masks.argmax(axis=1)


def games(result):
    return [(record.deal, record.won, record.moves) for record in result.records]


def test_the_report(game):
    result = evaluate("heuristic", game, 300)
    labels = verdicts(game)[:300]
    assert (result.games, result.split, result.track) == (300, "test", "fair")
    assert result.wins == sum(record.won for record in result.records)
    assert result.ci95 == wilson_interval(result.wins, 300)
    winnable = labels.count(True)
    expected = (winnable / 300, result.wins / winnable) if labels else (None, None)
    assert (result.ceiling, result.winnable_won) == expected
    assert f"{result.wins} of 300 deals" in str(result)
    for record in result.records[:10]:
        assert replay(game, numbered_layout(game, record.deal), record.moves).won == record.won
    assert verify(result) == []


def test_records_hold_the_moves_of_autoplay():
    result = evaluate(first_move, "klondike1", 60, keywords={"autoplay": True})
    won = next(record for record in result.records if record.won)
    assert replay("klondike1", numbered_layout("klondike1", won.deal), won.moves).won
    assert verify(result) == []


def test_a_game_that_is_cut_off_is_lost_and_illegal_actions_are_counted():
    result = evaluate(lambda observations, masks: masks.argmin(axis=1), "dragon", 3)
    assert (result.wins, result.illegal_actions, result.mean_moves) == (0, 1500, 0)


@pytest.mark.parametrize("keywords", [{}, {"shortcuts": True}, {"autoplay": True}, {"mask": "legal"}])
def test_a_result_counts_how_its_games_ended(keywords):
    result = evaluate("random", "klondike3", 60, keywords=keywords)
    ends = States.of(record.replayed() for record in result.records)
    stuck = ~ends.masks("useful", "shortcuts" in keywords).any(axis=1) & ~result.won
    assert (result.endings.get("won", 0), sum(result.endings.values())) == (result.wins, 60)
    assert (
        0
        < result.endings["only_repeats"]
        == 60 - result.wins - result.cut_off - result.endings.get("dead_end", 0)
    )
    assert (
        result.endings.get("dead_end", 0) <= stuck.sum() <= result.endings.get("dead_end", 0) + result.cut_off
    )
    assert f"{result.endings['only_repeats']} with only repeats left" in str(result)
    result.endings["won"] = result.wins + 1
    assert "endings are given as" in verify(result)[0]


def test_no_game_ends_for_its_repeats_where_they_are_allowed():
    for shortcuts in (False, True):
        result = evaluate("random", "klondike3", 40, keywords={"repeats": "allow", "shortcuts": shortcuts})
        assert "only_repeats" not in result.endings
    assert evaluate(lambda _, masks: masks.argmin(axis=1), "dragon", 2, illegal_limit=2).endings == {
        "illegal_limit": 2
    }


def test_a_partial_function_and_a_class_are_agents():
    class First:
        __call__ = staticmethod(first_move)

    expected = games(evaluate(first_move, "dragon", 5))
    assert games(evaluate(First, "dragon", 5)) == expected
    assert (
        games(evaluate(functools.partial(lambda o, m, axis: m.argmax(axis), axis=1), "dragon", 5)) == expected
    )


class Spy:
    keywords = {"observation": "compact"}  # noqa: RUF012

    def __init__(self):
        self.seeds, self.turns, self.most_seen = [], [], 0

    def start(self, seeds):
        self.seeds += seeds.tolist()
        self.turns = np.zeros(len(seeds), int)

    def __call__(self, observations, masks, games):
        if not self.turns.any():
            self.most_seen = (observations[:, :52] != 10).sum(axis=1).max()
        self.turns[games] += 1
        return masks.argmax(axis=1)


def test_an_agent_with_memory_is_told_its_games_and_no_more():
    by_number, by_layout, reseeded, revealed = Spy(), Spy(), Spy(), Spy()
    result = evaluate(by_number, "dragon", 4)
    assert by_number.turns.tolist() == [len(record.moves) for record in result.records]
    evaluate(by_layout, "dragon", [numbered_layout("dragon", deal) for deal in range(4)])
    evaluate(reseeded, "dragon", 4, seed=1)
    assert by_layout.seeds == by_number.seeds
    assert len({*by_number.seeds, *reseeded.seeds}) == 8
    assert evaluate(revealed, "dragon", 4, keywords={"reveal": True}).track == "reveal"
    assert (by_number.most_seen, revealed.most_seen) == (28, 52)


def test_any_number_of_workers_gives_the_same_games(monkeypatch):
    monkeypatch.setenv("PATH", "")  # as in a slim container, which has no pgrep
    assert games(evaluate("random", "dragon", 900, workers=2)) == games(
        evaluate("random", "dragon", 900, workers=1)
    )


def test_a_worker_that_dies_costs_only_a_retry(tmp_path):
    def dies_once(observations, masks):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return masks.argmax(axis=1)

    assert games(evaluate(dies_once, "dragon", 600, workers=2)) == games(evaluate(first_move, "dragon", 600))
    assert (tmp_path / "died").exists()


def test_an_agent_that_cannot_be_copied_stays_here_unless_workers_are_asked_for(monkeypatch):
    lock = threading.Lock()

    def locked(observations, masks):
        return lock and masks.argmax(axis=1)

    with pytest.raises(ValueError, match="use one worker"):
        evaluate(locked, "dragon", 600, workers=2)
    monkeypatch.setattr("dragon_env.jobs.workers._SECONDS_WORTH_WORKERS", 0)
    assert evaluate(locked, "dragon", 1000).games == 1000


def test_a_path_is_never_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="no agent at random"):
        evaluate(Path("random"), "dragon", 1)
    shutil.copytree(DATA / "formats" / "run-1", "ppo")
    result = evaluate(Path("ppo"), "dragon", 5)
    assert (result.agent, games(result)) == (
        "./ppo",
        games(evaluate(DATA / "formats" / "run-1", "dragon", 5)),
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("nobody", "dragon", 1), "unknown agent"),
        (("no_such_module:agent", "dragon", 1), "cannot import"),
        (("json:agent", "dragon", 1), "cannot import 'json:agent'"),
        ((7, "dragon", 1), "int does not"),
        (("random", "spider", 1), "unknown game"),
        (("random", "dragon", 0), "from 1 to 10000"),
        (("random", "dragon", []), "from 1 to"),
        (("random", "dragon", range(10**12)), "from 1 to"),
        (("random", "dragon", [-1]), "deal number"),
        (("random", "dragon", [5, numbered_layout("dragon", 5)]), "one attempt"),
        ((lambda observations, masks: 0, "dragon", 2), "shape"),
        ((load_agent("heuristic", "chinese"), "dragon", 1), "plays chinese"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(*arguments)


def first_with(values, won):
    return next(record for record in values["records"] if record["won"] == won)


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda values: values.update(wins=values["wins"] + 1), "wins is given as"),
        (lambda values: values.update(ci95=[0.5, 0.6]), "ci95 is given as"),
        (lambda values: values.update(ceiling=0.3), "ceiling is given as"),
        (lambda values: values.update(undecided=5), "undecided is given as"),
        (
            lambda values: values.update(undecided=9, ceiling=0.7, winnable_won=7.0),
            "winnable_won is given as",
        ),
        (lambda values: values.update(mean_steps=1.0), "mean_steps is given as"),
        (lambda values: values.update(mean_choices=1.0), "mean_choices is given as"),
        (lambda values: values.update(illegal_actions=-1), "illegal_actions is given as"),
        (lambda values: values.update(resigned=30), "resigned is given as"),
        (lambda values: values["keywords"].update(mask="none"), "mask must be"),
        (lambda values: values["keywords"].update(reveal=True), "track is given as"),
        (lambda values: first_with(values, False).update(won=True), "do not win"),
        (lambda values: first_with(values, True)["moves"].pop(), "do not win"),
        (lambda values: first_with(values, True)["moves"].insert(0, 415), r"move 1: action 415"),
        (lambda values: values["records"].append(first_with(values, True)), "same deal"),
        (lambda values: values["records"].remove(first_with(values, False)), "split is given as test"),
        (lambda values: values["records"][0].update(moves=[416] * 1001, won=False), "limit of 1000 steps"),
    ],
)
def test_verify_catches_a_false_claim(tmp_path, tamper, fault):
    path = tmp_path / "result.json"
    evaluate("heuristic", "klondike3", 30, out=path)
    values = json.loads(path.read_text())
    tamper(values)
    path.write_text(json.dumps(values))
    assert fault in "\n".join(verify(load_result(path)))


def test_claiming_autoplay_does_not_lift_the_step_limit():
    def hesitant(observations, masks):
        """Plays a card up only when nothing else is on offer."""
        return (masks * (1 + (np.arange(417) % 8 != 7))).argmax(axis=1)

    result = evaluate(hesitant, "klondike1", 5)
    assert verify(result) == []
    result.keywords["autoplay"] = True
    assert "a safe card was left to wait" in "\n".join(verify(result))


@pytest.mark.parametrize("keywords", [{}, {"autoplay": True}, {"shortcuts": True, "observation": "compact"}])
def test_states_are_deals_whose_records_replay(tmp_path, keywords):
    played = [record for record in evaluate("heuristic", "klondike3", 30).records if len(record.moves) > 40]
    ends = [record.model_copy(update={"moves": record.moves[:40]}).replayed() for record in played]
    states, first_seen = States.of(ends), []

    def agent(observations, masks):
        first_seen.append(observations)
        return masks.argmax(axis=1)

    result = evaluate(agent, "klondike3", states, keywords=keywords, out=tmp_path / "result.json")
    loaded = load_result(tmp_path / "result.json")
    assert (loaded, loaded.version, loaded.split, loaded.ceiling, verify(loaded)) == (
        result,
        2,
        "other",
        None,
        [],
    )
    assert any(record.position["seen"] for record in loaded.records)
    starts = States.of(record.start() for record in loaded.records)
    assert np.array_equal(starts.observe(), states.observe())
    assert [record.replayed().won for record in loaded.records] == [record.won for record in result.records]
    assert "shortcuts" in keywords or np.array_equal(first_seen[0], states.observe("planes"))


def test_fresh_states_are_stored_as_layouts_and_pair_with_their_numbers():
    by_number = evaluate("heuristic", "dragon", 20)
    by_state = evaluate("heuristic", "dragon", States.deal("dragon", range(20)))
    assert (by_state.version, by_state.records[3].layout) == (1, numbered_layout("dragon", 3))
    assert [record.moves for record in by_state.records] == [record.moves for record in by_number.records]
    assert compare(by_state, by_number).games == 20


def test_a_start_that_shows_hidden_cards_is_never_fair():
    states = States.deal("klondike3", range(2), reveal=True)
    with pytest.raises(ValueError, match="deals are of klondike3"):
        evaluate(first_move, "dragon", states)
    with pytest.raises(ValueError, match="hidden cards known"):
        evaluate(first_move, "klondike3", states)
    result = evaluate(first_move, "klondike3", states, keywords={"reveal": True})
    result.keywords["reveal"], result.track = False, "fair"
    assert "hidden cards known" in verify(result)[0]


def test_a_start_that_is_over_needs_no_move():
    won = next(record for record in evaluate("heuristic", "dragon", 20).records if record.won)
    result = evaluate(first_move, "dragon", [won.replayed()])
    assert (result.wins, result.mean_moves, verify(result)) == (1, 0, [])


def test_a_result_counts_choices_and_steps():
    calls = []

    def agent(observations, masks):
        calls.append(len(masks))
        return masks.argmax(axis=1)

    result = evaluate(agent, "klondike3", 10, keywords={"shortcuts": True})
    assert sum(calls) / 10 == result.mean_choices < result.mean_steps == result.mean_moves
    assert "choices in" in str(result)
    assert verify(result) == []


def test_an_agent_may_answer_in_words_resign_or_run_out_of_answers():
    text = {"observation": "text"}
    result = evaluate(lambda texts, masks: ["resign"] * len(texts), "dragon", 3, keywords=text)
    assert (result.resigned, result.mean_moves, verify(result)) == (3, 0, [])
    result = evaluate(lambda texts, masks: ["hm"] * len(texts), "dragon", 3, keywords=text, illegal_limit=2)
    assert (result.illegal_actions, result.illegal_limit, result.wins, verify(result)) == (6, 2, 0, [])


def test_what_an_agent_was_trained_with_is_not_shown_to_it():
    spy = Spy()
    spy.keywords = Spy.keywords | {"critic": True, "starts": [1, 2]}
    assert "critic" not in evaluate(spy, "dragon", 4, keywords={"critic": True}).keywords
    assert spy.most_seen == 28
    with pytest.raises(ValueError, match="starts cannot be given"):
        evaluate(spy, "dragon", 4, keywords={"starts": [1, 2]})


def test_own_rules_reach_workers_and_travel_in_their_files(tmp_path):
    with registered(YUKON):
        result = evaluate("random", YUKON, 300, workers=2, out=tmp_path / "result.json")
        assert result.records == evaluate("random", "yukon", 300, workers=1).records
    assert (result.version, result.ceiling, result.rules) == (2, None, YUKON.to_dict())
    assert "Verified" in run_python("-m", "dragon_env.cli", "verify", tmp_path / "result.json")
    with registered(replace(YUKON, same_suit=True)), pytest.raises(ValueError, match="other rules"):
        load_result(tmp_path / "result.json")


def test_version_2_records_and_results_open():
    record = load_played(DATA / "formats" / "record-2.json")
    assert record.position["seen"]
    assert record.replayed().won
    with registered(YUKON):
        result = load_result(DATA / "formats" / "result-2.json")
        assert (result.games, verify(result)) == (2, [])
        assert (
            Summary.model_validate_json((DATA / "formats" / "summary-2.json").read_bytes())
            == result.summary()
        )


def test_a_luck_adjusted_rate_is_stored_and_checked(tmp_path, caplog):
    result = evaluate("heuristic", "dragon", 20, luck=True, out=tmp_path / "result.json")
    adjusted = load_result(tmp_path / "result.json").luck_adjusted
    assert adjusted == result.luck_adjusted == result.summary().luck_adjusted
    assert f"adjusted: {adjusted.win_rate:.1%}" in str(result)
    assert verify(result, luck=True) == []
    assert not caplog.text
    result.luck_adjusted.win_rate += 0.01
    assert "luck_adjusted.win_rate is given as" in verify(result, luck=True)[0]
    assert verify(result) == []
    assert "not checked" in caplog.text
    result.luck_adjusted.judge = "an older judge"
    assert verify(result, luck=True) == []
    assert "it is by an older judge" in caplog.text
    assert "luck_adjusted" not in evaluate("heuristic", "dragon", 1).summary().model_dump()


def test_luck_is_refused_before_any_play_where_it_means_nothing():
    def never(observations, masks):
        raise AssertionError

    with pytest.raises(ValueError, match="fair play only"):
        evaluate(never, "dragon", 2, keywords={"reveal": True}, luck=True)
    with pytest.raises(ValueError, match="fair play only"):
        verify(evaluate(first_move, "dragon", 2, keywords={"reveal": True}), luck=True)


def test_a_result_states_its_distance_from_perfect_fair_play(monkeypatch):
    monkeypatch.setattr("dragon_env.evaluation.tally.optima", lambda game: (0.25, 0.75, 1.0))
    result = evaluate(lambda observations, masks: ["resign"] * len(masks), "dragon", [0, 1])
    assert (result.fair_optimum, verify(result)) == (0.5, [])
    assert "50.0 points below" in str(result)
    result.fair_optimum = 0.1
    assert "fair_optimum is given as" in verify(result)[0]
    assert evaluate(first_move, "dragon", 4).fair_optimum is None
    assert evaluate(first_move, "dragon", 2, keywords={"reveal": True}).fair_optimum is None


def test_a_deal_number_of_64_bits_survives_the_file(tmp_path):
    evaluate("random", "dragon", [2**64 - 1], out=tmp_path / "result.json")
    assert '"deal":"18446744073709551615"' in (tmp_path / "result.json").read_text()
    assert load_result(tmp_path / "result.json").records[0].deal == 2**64 - 1


def test_compare_pairs_the_shared_deals():
    first, second = evaluate("heuristic", "dragon", 300), evaluate("random", "dragon", range(399, 99, -1))
    found = compare(first, second)
    ours, theirs = (
        {r.deal for r in result.records if r.won} & set(range(100, 300)) for result in (first, second)
    )
    assert (found.games, found.only_first, found.only_second) == (200, len(ours - theirs), len(theirs - ours))
    assert 0 < found.ci95[0] < found.difference < found.ci95[1]
    assert found.p_value < 0.01
    assert compare(first, first).p_value == 1
    with pytest.raises(ValueError, match="differ in game"):
        compare(first, evaluate("random", "chinese", 1))


def test_the_statistics():
    assert wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert mcnemar_p_value(0, 5) == 2 / 32
    draws = np.random.default_rng(0).multinomial(200, [0.1, 0.04, 0.86], 2000)
    intervals = np.array([paired_interval(first, second, 200) for first, second, _ in draws])
    assert 0.93 < ((intervals[:, 0] < 0.06) & (intervals[:, 1] > 0.06)).mean() < 0.97
