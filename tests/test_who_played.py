"""The agent that is scored is the one that was given, by whatever route."""

import importlib
import inspect
import json
import multiprocessing
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import StopTrainingOnRewardThreshold

import dragon_agents
import dragon_env
from dragon_env import VALIDATION_DEALS, evaluate, evaluate_suite, load_result
from dragon_env.cli import main
from dragon_env.evaluation import player
from dragon_env.jobs import workers
from dragon_env.runs.identity import Identity
from dragon_env.runs.key import CONDITIONS, METHOD, SEED
from dragon_env.sb3 import WinRateCallback

GAME, DEALS = "klondike1", VALIDATION_DEALS[:12]
MODULE = """
import dragon_agents, gymnasium as gym
from sb3_contrib import MaskablePPO

KEYWORDS = {"observation": "cards", "shortcuts": True, "mask": "useful", "repeats": "mask"}
env = gym.make("KlondikeDraw1-v0", **KEYWORDS)
policy = MaskablePPO(dragon_agents.CardPolicy, env, policy_kwargs={"width": 8}).policy


def act(observations, masks):
    return policy.predict(observations, deterministic=True, action_masks=masks)[0]


act.keywords, act.batch_size = KEYWORDS, 6


class Agent:
    keywords, batch_size = KEYWORDS, 6

    def __call__(self, observations, masks):
        return act(observations, masks)
"""
FLAGGED = """
LAST = False


def act(observations, masks):
    return masks.cumsum(1).argmax(1) if LAST else masks.argmax(1)


def imports_late(observations, masks):
    import flagged

    return flagged.act(observations, masks)


act.batch_size = imports_late.batch_size = 2
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        names.append(name)
        return importlib.import_module(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)


def resumed(agent, monkeypatch):
    play_batch, played = player.play_batch, []

    def once(*arguments):
        if played:
            raise KeyboardInterrupt
        played.append(None)
        return play_batch(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(player, "play_batch", once) or evaluate(agent, GAME, DEALS, out="resumed.json")
    return evaluate(agent, GAME, DEALS, out="resumed.json")


def test_one_agent_wins_the_same_games_by_every_route(own_module, monkeypatch):
    small = {"envs": 8, "batch_size": 64, "eval_deals": 2, "width": 8}
    dragon_agents.train(dragon_agents.Settings(game=GAME, budget=2000, **small), "run")
    mine, stored = own_module("mymodel", MODULE), dragon_agents.load("run").policy.state_dict()
    untrained = evaluate(mine.act, GAME, DEALS)
    mine.policy.load_state_dict(stored)
    env = gym.make("KlondikeDraw1-v0", **mine.KEYWORDS)
    model = MaskablePPO(dragon_agents.CardPolicy, env, n_steps=64, policy_kwargs={"width": 8})
    model.policy.load_state_dict(stored)
    stop = StopTrainingOnRewardThreshold(-1)  # at the first evaluation, before any update
    watch = WinRateCallback(1, len(DEALS), best_model_save_path="watched", callback_on_new_best=stop)
    model.learn(1, callback=watch)
    agents = {
        "function": mine.act,
        "attribute": "mymodel:act",
        "object": mine.Agent(),
        "model": model,
        "zip": "watched/best_model.zip",
        "run": Path("run"),
    }
    results = {name: evaluate(agent, GAME, DEALS) for name, agent in agents.items()}
    for name, agent in agents.items():
        results[f"{name}, wrapped"] = evaluate(agent, GAME, DEALS, wrap=lambda env: env)
    results["on workers"] = evaluate("mymodel:act", GAME, DEALS, workers=2)
    results["resumed"], results["callback"] = resumed(mine.Agent(), monkeypatch), watch.history[0]
    for agent in ("run", "watched/best_model.zip"):  # each knows its game
        assert main(["eval", "--agent", agent, "--validation", "--deals", "12", "--out", "typed.json"]) == 0
        results[f"{agent}, typed"] = load_result("typed.json")
        Path("typed.json").unlink()
    expected = results["run"].records
    assert untrained.records != expected
    assert [name for name, result in results.items() if result.records != expected] == []
    assert len({results[name].weights_digest for name in ("model", "zip", "run", "callback")}) == 1


def test_every_agent_reaches_a_worker_as_it_is_now(own_module):
    def through_a_parcel(agent):
        ready, keywords = dragon_env.evaluation.agents.prepare(agent, "dragon")
        work = player.Player(agent, ready, "dragon", keywords, 0)
        parcel, deals = workers.Parcel(work), [player.Deal(game="dragon", deal=deal) for deal in DEALS[:2]]
        here = [game["actions"] for game in work(deals)]
        flagged.LAST = False  # as a fresh import has it
        return here, [game["actions"] for game in parcel(deals)]

    flagged = own_module("flagged", FLAGGED)
    for agent in (flagged.act, "flagged:act", lambda *seen: flagged.act(*seen), "judge", "fast-ppo", "ppo"):
        flagged.LAST = True
        here, there = through_a_parcel(agent)
        assert here == there


def test_a_users_agent_stays_here_or_is_refused_where_it_cannot_be_copied(own_module, monkeypatch):
    flagged = own_module("flagged", FLAGGED)
    flagged.LAST = True
    with pytest.raises(ValueError, match="other games on a worker than here"):
        evaluate(flagged.imports_late, "dragon", 4, workers=2)
    monkeypatch.setattr(workers, "_SECONDS_WORTH_WORKERS", 0)
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_Processes", lambda *_: 1 / 0)
    assert evaluate(flagged.act, "dragon", 12).games == 12
    with pytest.raises(ZeroDivisionError):
        evaluate("first", "dragon", 1000)


def test_a_daemon_process_starts_no_workers(monkeypatch, caplog):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert evaluate("first", "dragon", 300, workers=2).games == 300
    assert "works alone" in caplog.text


def test_every_argument_and_every_field_of_an_identity_is_in_one_part_of_the_key():
    parts = [*METHOD, *SEED, *CONDITIONS]
    assert len(set(parts)) == len(parts)
    assert set(Identity.model_fields) <= set(parts)
    in_the_key_as = {"wrap": "wrapped", "split": "game", "validation": "deals"}
    change_no_game = {"workers", "ray", "out", "progress", "luck"}
    for function in (evaluate, evaluate_suite):
        names = {in_the_key_as.get(name, name) for name in inspect.signature(function).parameters}
        assert names - change_no_game <= set(parts)
    asked = evaluate(dragon_env.language.agent(lambda messages: "resign"), "dragon", 1).player_settings
    assert set(inspect.signature(dragon_env.language.agent).parameters) - set(asked) == {
        "ask",
        "name",
        "in_flight",
    }


def test_a_result_names_the_release_and_tells_judge_from_best(capsys):
    judge, best = (evaluate(name, "dragon-mini", 1) for name in ("judge", "best"))
    assert (judge.player, best.player, judge.weights_digest) == ("judge", "best", best.weights_digest)
    assert json.loads(judge.summary().model_dump_json())["release"] == dragon_env.__version__
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"dragon {dragon_env.__version__}\n"
