from collections import Counter
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import GAMES, Game, States, evaluate, explain, solve, verdicts
from dragon_env.search import solver
from dragon_env.statistics import wilson_interval
from dragon_env.wrappers import WinnableDeals
from exhaustive import LOST, WON, checked_verdict, small_position
from helpers import pick, position
from plain import STOCK_ACTION, action, numbered_layout, replay


def test_every_winning_line_replays_in_the_plain_engine(game):
    wins = 0
    for deal in range(20_000, 20_030):
        solution = solve(Game(game, deal), nodes=20_000)
        assert bool(solution.actions) == bool(solution.winnable)
        if solution.winnable:
            wins += 1
            assert len(solution.actions) <= GAMES[game].step_limit
            assert replay(game, numbered_layout(game, deal), solution.actions).won
    assert wins >= 5


def test_pruned_and_unpruned_search_agree(game):
    rng, agreed = np.random.default_rng(1), Counter()
    for _ in range(1200):
        agreed[checked_verdict(small_position(game, rng, reveal=bool(rng.integers(2))), 50_000)] += 1
    assert min(agreed[WON], agreed[LOST]) >= 8


def test_a_loss_stays_a_loss_after_any_legal_move(game):
    """On whole deals, which brute force cannot finish: a wrong rule would hide a win behind some move."""
    rng, lost = np.random.default_rng(0), [n for n, label in enumerate(verdicts(game)) if label is False]
    quick = [deal for deal in lost[:80] if solve(Game(game, deal), 2000).winnable is False]
    assert len(quick) >= 5
    for deal in quick[:10]:
        played = Game(game, deal)
        while (moves := played.legal_moves()) and len(played.moves) < 40:
            played.play(rng.choice(moves))
            assert not solve(played, 2000).winnable, played.moves


def test_a_budget_that_ends_proves_nothing():
    deal = verdicts("klondike3").index(None)
    assert solve(Game("klondike3", deal), nodes=3000) == solver.Solution(None, [], 3000)
    assert solve(Game("klondike3", deal), seconds=0.01).winnable is None


def test_compiling_does_not_count_against_the_seconds(monkeypatch):
    clock, run = [0.0], solver.try_each

    def slow_at_first(*arguments, **keywords):
        clock[0] = 100.0
        return run(*arguments, **keywords)

    monkeypatch.setattr(solver, "try_each", slow_at_first)
    monkeypatch.setattr(solver, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    solver._compile.cache_clear()
    assert solve(Game("dragon", verdicts("dragon").index(False)), seconds=1).winnable is False


def test_a_win_that_does_not_fit_the_step_limit_is_no_win():
    game = position("dragon", "KH QH JH TH")
    for limit in (1, 3, 4):
        search = solver._Search(game, solver._THOROUGH)
        search.step_limit = limit
        search.go_on(100, lambda: False)
        assert (search.line() is not None) == (limit == 4)


def test_a_full_table_proves_nothing(monkeypatch):
    losses = (Game("dragon", deal) for deal, label in enumerate(verdicts("dragon")) if label is False)
    game = next(game for game in losses if 10_000 < solve(game, 50_000).nodes < 50_000)
    monkeypatch.setattr(solver._Search, "largest_table", 1024)
    assert solve(game, 100_000).winnable is None


def test_the_game_is_left_as_it_was_and_a_won_game_needs_no_move():
    game = Game("klondike1", 20_000)
    states, before = States.of([game]), game.observation()
    assert solve(game).winnable is states.solve()[0] is True
    assert (game.observation() == before).all()
    assert (states.observe() == before).all()
    assert solve(position("dragon")) == solver.Solution(True, [], 1)


@pytest.mark.parametrize("budget", [{"nodes": 0}, {"nodes": 1.5}, {"seconds": 0}, {"seconds": float("nan")}])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ValueError, match=next(iter(budget))):
        solve(Game("dragon", 0), **budget)


def test_the_shipped_verdicts_are_the_solvers(game):
    labels = verdicts(game)
    assert len(labels) == 10_000
    found = {deal: solve(Game(game, deal), 5000).winnable for deal in range(0, 10_000, 100)}
    decided = {deal: verdict for deal, verdict in found.items() if verdict is not None}
    assert len(decided) > 60
    assert decided == {deal: labels[deal] for deal in decided}
    assert labels.count(None) <= (10 if game in ("dragon", "dragon-full") else 300)


@pytest.mark.parametrize(("name", "published"), [("klondike1", 0.90480), ("klondike3", 0.81945)])
def test_the_klondike_verdicts_bracket_the_published_rates(name, published):
    labels = Counter(verdicts(name))
    assert (
        wilson_interval(labels[True], 10_000)[0]
        < published
        < wilson_interval(10_000 - labels[False], 10_000)[1]
    )


def random_game(name, deal):
    rng, env = np.random.default_rng(deal), gym.make(GAMES[name].env_id, mask="useful", repeats="mask")
    _, info = env.reset(options={"deal": deal})
    while info["action_mask"].any():
        info = env.step(pick(rng, info["action_mask"]))[4]
    return env.unwrapped.game()


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_explain_finds_the_move_that_lost(name):
    found = Counter()
    for deal in range(20_000, 20_016):
        game = random_game(name, deal)
        told = explain(game, nodes=30_000)
        found[told.verdict] += 1
        if told.verdict == "never winnable":
            assert solve(Game(name, deal)).winnable is False
        elif told.verdict == "thrown away":
            while len(game.moves) > told.move:
                game.undo()
            assert solve(game).winnable is False
            assert game.undo() == told.played
            assert game.describe(told.played) in told.text
            assert game.describe(told.better) in told.text
            game.play(told.better)
            assert solve(game).winnable
    assert found["thrown away"] >= 3


@pytest.mark.parametrize("name", ["klondike3", "klondike1", "dragon"])
def test_explain_answers_a_player_of_shortcuts_with_a_shortcut(name):
    keywords = {"shortcuts": True, "repeats": "mask"}
    lost_by_a_choice = 0
    for record in evaluate("random", name, range(20_000, 20_012), keywords=keywords).records:
        game = record.replayed()
        told = explain(game, nodes=30_000, shortcuts=True)
        if told.verdict != "thrown away":
            continue
        lost_by_a_choice += 1
        while len(game.moves) >= told.move:
            game.undo()
        before = States.of([game])
        after = before[[0, 0]].step([told.played, told.better], shortcuts=True)  # both are on offer
        assert after.solve(300_000).tolist() == [False, True]
        assert f"({game.describe(told.played)})" in told.text
        assert told.text.endswith(f": {game.describe(told.better)}.")
    assert lost_by_a_choice >= 2


def test_explain_says_what_a_draw_is_for():
    game = Game.from_position("klondike3", [[]] * 7, foundations=[13, 13, 13, 12], stock=["KS"], seen=["KS"])
    assert explain(game).text.endswith("draw, on the way to K♠ to its foundation.")
    assert explain(game, shortcuts=True).better == action("KS", 7)


def test_explain_on_games_that_were_not_thrown_away():
    game = position("dragon", "KH")
    assert (explain(game).verdict, explain(game).better) == ("still winnable", action("KH", 7))
    game.play(action("KH", 7))
    assert explain(game).verdict == "won"
    assert explain(Game("dragon", verdicts("dragon").index(False))).verdict == "never winnable"
    hard = Game("klondike3", verdicts("klondike3").index(None))
    hard.play(STOCK_ACTION)
    assert explain(hard, nodes=100).verdict == "undecided"


def test_winnable_deals_skips_the_others_but_not_one_that_is_named():
    env = WinnableDeals(gym.make("DragonSolitaireFull-v0"))

    def deals():
        for seed in [0, *[None] * 14]:
            env.reset(seed=seed)
            yield env.unwrapped.game().deal

    dealt = list(deals())
    assert dealt == list(deals())
    assert len(set(dealt)) == 15
    assert all(deal >= 2**32 and solve(Game("dragon-full", deal)).winnable for deal in dealt)
    lost = verdicts("dragon-full").index(False)
    env.reset(options={"deal": lost})
    assert env.unwrapped.game().deal == lost
