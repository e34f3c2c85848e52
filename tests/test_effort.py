"""Search is counted, and has a dial."""

import json

import numpy as np
import pytest

from dragon_env import VALIDATION_DEALS, SearchAgent, compare, evaluate, load_agent, load_result, report
from dragon_env.cli import main
from dragon_env.judge import JudgePlayer

DEALS = VALIDATION_DEALS[:4]


def counts(agent, game="dragon", deals=DEALS, **options):
    result = evaluate(agent, game, deals, **options)
    return result.simulated_moves, result.valued_positions


def test_agents_that_do_not_search_say_so_and_others_are_unknown():
    class Mine(JudgePlayer):
        pass

    assert counts("heuristic") == counts("random") == (0, 0)
    policy = evaluate("fast-ppo", "dragon", DEALS)
    assert (policy.simulated_moves, 0 < policy.valued_positions <= policy.mean_choices) == (0, True)
    assert counts(lambda observations, masks: masks.argmax(1)) == counts(Mine("dragon")) == (None, None)


def test_a_users_agent_reports_its_own_search():
    class Mine:
        simulated_moves, batch_size = 1000, 3

        def __call__(self, observations, masks):
            self.simulated_moves += 7 * len(masks)
            return masks.argmax(1)

    result = evaluate(Mine(), "dragon", DEALS)
    assert (result.simulated_moves, result.valued_positions) == (pytest.approx(7 * result.mean_choices), None)


@pytest.mark.parametrize("game", ["dragon", "klondike3"])
def test_the_positions_valued_are_those_that_the_value_function_got(game):
    got = []
    agent = SearchAgent(game, lambda states: got.append(len(states)) or states.progress, nodes=10)
    moves, positions = counts(agent, game)
    assert moves > positions == pytest.approx(sum(got) / len(DEALS))


@pytest.mark.parametrize(
    ("name", "efforts"), [("judge", (0.05, 1, 5)), ("planner", (0.02, 0.2)), ("best", (0.01, 0.3))]
)
def test_more_effort_is_more_search(name, efforts):
    found = [counts(load_agent(name, "klondike3", effort), "klondike3", DEALS[:2]) for effort in efforts]
    moves, positions = np.array(found).T
    assert (moves[1:] > 1.2 * moves[:-1]).all()
    assert positions.any() == (name != "planner")


def test_effort_is_part_of_who_played_and_a_report_draws_it(tmp_path, capsys):
    files = [str(tmp_path / f"{effort}.json") for effort in (0.1, 1)]
    for effort, file in zip(("0.1", "1"), files, strict=True):
        assert main(["eval", "--agent", "judge", "--effort", effort, "--deals", "9", "--out", file]) == 0
    assert "judge at effort 0.1 on dragon" in capsys.readouterr().out
    low, usual = map(load_result, files)
    assert usual.records == evaluate("judge", "dragon", 9).records
    assert (low.player_settings["effort"], "effort" in usual.player_settings) == (0.1, False)
    with pytest.raises(ValueError, match="seed"):
        compare([low, usual], usual)
    made = report(files, baselines=["random-repeats"], out=tmp_path)
    assert [row.simulated_moves for row in made.rows[:2]] == [low.simulated_moves, usual.simulated_moves]
    assert "moves simulated" in made.markdown()
    (axes,) = made.search().axes
    assert axes.lines[0].get_xydata().tolist() == [
        [one.simulated_moves, one.win_rate] for one in (low, usual)
    ]
    assert (tmp_path / "search.png").exists()
    assert main(["suite", "--agent", "planner", "--effort", "0.01", "--deals", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["deals"] == 1


@pytest.mark.parametrize(
    ("name", "effort", "cause"),
    [
        ("heuristic", 2, "none of them"),
        ("fast-ppo", 0.5, "none of them"),
        ("best", 0, "from 0.01"),
        ("best", np.nan, "from 0.01"),
        ("judge", "2", "must be a number"),
    ],
)
def test_an_effort_that_cannot_be_honoured_is_refused(name, effort, cause):
    with pytest.raises(ValueError, match=cause):
        load_agent(name, "dragon", effort)
