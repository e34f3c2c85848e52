"""Move quality: what an agent's choices gave away."""

import json
import re

import numpy as np
import pytest

from dragon_env import GAMES, States, advise, baseline, evaluate, language, move_quality
from dragon_env.cli import main
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.choices import choices_in
from dragon_env.evaluation.quality import _ratio
from dragon_env.judge import Judge
from dragon_env.judge.advice import chances_of_moves
from helpers import DATA, position
from plain import STOCK_ACTION, action
from scripted import offers_in, stumbling

DEALS = range(10_000, 10_003)
SHORTCUTS = {"shortcuts": True}


def quality(result, **options):
    return move_quality(result, workers=1, progress=False, **options)


@pytest.mark.parametrize("keywords", [{}, SHORTCUTS, SHORTCUTS | {"autoplay": True}, {"autoplay": True}])
@pytest.mark.parametrize("game", ["dragon", "klondike1", "klondike3"])
def test_the_choices_are_found_again_from_the_moves(game, keywords):
    rng, made = np.random.default_rng(0), []

    def agent(observations, masks):
        offered = np.flatnonzero(masks[0]).tolist()
        made.append((offered, int(rng.choice(offered))))
        return [made[-1][1]]

    result = evaluate(agent, game, DEALS[:1], keywords=keywords)
    choices, end = choices_in(result.records[0], Keywords(**result.keywords))
    assert ([(one.offered.tolist(), one.action) for one in choices], len(end.offered)) == (made, 0)


def test_a_shortcut_that_the_step_limit_stopped_is_no_fault():
    def agent(
        observations, masks
    ):  # deal 10,000 opens with 9 moves, and its first shortcut takes more than 2
        calls.append(None)
        return (
            masks.argmin(axis=1) if len(calls) <= GAMES["klondike3"].step_limit - 11 else masks.argmax(axis=1)
        )

    calls = []
    result = evaluate(agent, "klondike3", DEALS[:1], keywords=SHORTCUTS)
    assert (result.cut_off, choices_in(result.records[0], Keywords(**result.keywords))[0]) == (1, [])
    assert quality(result).forfeited > 0


def test_costs_are_the_advices_differences_over_every_shortcut_on_offer():
    result = evaluate("first", "klondike3", DEALS[2:], keywords=SHORTCUTS)
    found, (choices, _) = quality(result), choices_in(result.records[0], Keywords(**result.keywords))
    assert found.choices == len(choices) == result.mean_choices
    assert (found.cost, found.cost_ci95) == (pytest.approx(np.mean(found.costs[0])), None)
    worst, choice = found.blunders[0], choices[np.argmax(found.costs[0])]
    advice = {one.text: one.win_chance for one in advise(choice.state.game(0), shortcuts=True)}
    assert worst.cost == pytest.approx(advice[worst.better] - advice[worst.played], abs=0.02)
    assert (worst.cost, worst.table) == (max(found.costs[0]), str(choice.state.game(0)))


def test_shortcuts_are_valued_where_the_forced_one_would_repeat():
    game = position("chinese", "KS QS", "KH", "KD", "KC QH", "QC")
    state, others = States.of([game]), np.array([action("QS", 1), action("QH", 5)])
    assert not state.masks(shortcuts=True)[0, others].any()
    assert chances_of_moves(Judge.load("chinese"), state, others, True).tolist() == [0.999, 0.999]


def test_a_better_agent_gives_less_away():
    judge, random = (
        quality(evaluate(name, "klondike3", DEALS[:2], keywords=SHORTCUTS)) for name in ("judge", "random")
    )
    assert judge.relative_cost < 0.35 < random.relative_cost


def test_refusals_are_no_choices_and_giving_up_is_not_free():
    stumbled = quality(evaluate(language.agent(stumbling), "klondike3", DEALS[2:]))
    assert stumbled.costs == quality(evaluate("first", "klondike3", DEALS[2:], keywords=SHORTCUTS)).costs
    resigned = quality(evaluate(language.agent(lambda messages: "resign"), "klondike3", DEALS))
    assert (resigned.choices, resigned.cost) == (3, pytest.approx(resigned.forfeited))
    assert resigned.forfeited > 0.1 > stumbled.forfeited
    assert "giving up cost" in str(resigned)


def resigning_unless_a_card_turns(messages):
    prompt = messages[-1]["content"]
    covers = re.findall(r"^Pile \d: (?:## )+(\w+[♣♦♥♠])", prompt, re.MULTILINE)
    return next((offer for offer in offers_in(prompt) if offer.split()[0] in covers), "resign")


def test_stopping_before_the_hard_choices_ranks_below_chance():
    result = evaluate(language.agent(resigning_unless_a_card_turns), "klondike3", DEALS)
    assert quality(result).relative_cost > 1


def drawing(observations, masks):
    return [STOCK_ACTION if mask[STOCK_ACTION] else mask.argmax() for mask in masks]


def test_a_circle_counts_once_and_a_dead_end_of_repeats_is_giving_up():
    circling = quality(evaluate(drawing, "klondike3", DEALS[:1], keywords={"repeats": "allow"}))
    assert (circling.choices < 30, circling.relative_cost > 1) == (True, True)
    result = evaluate(drawing, "klondike3", DEALS[:2], keywords={"repeats": "mask"})
    assert (result.cut_off, quality(result).forfeited > 0.1) == (0, True)


def test_a_cost_counts_in_a_game_where_chance_would_have_had_none():
    assert _ratio(np.array([0.1, 0.5, 0]), np.array([0.2, 0, 0]))[0] == pytest.approx(3)


def test_the_interval_covers_the_true_ratio():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        counts = rng.integers(5, 40, 30)
        low, high = _ratio(counts * rng.gamma(2, 0.02, 30), counts)[1]  # a game's choices are all alike
        covered += low < 0.04 < high
    assert 0.9 < covered / 400 < 0.98


def test_the_command(capsys):
    command = [
        "quality",
        str(DATA / "formats" / "result-1-transcripts.json"),
        "--games",
        "1",
        "--blunders",
        "1",
    ]
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert main(command) == 0
    assert f"gave away {100 * found['cost']:.2f} points" in capsys.readouterr().out


def test_what_cannot_be_judged_is_refused():
    with pytest.raises(ValueError, match="fair play only"):
        quality(evaluate("first", "dragon", DEALS, keywords={"reveal": True}))
    with pytest.raises(ValueError, match="no moves to replay"):
        quality(baseline("dragon", "random")[0])
