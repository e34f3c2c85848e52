"""An interrupted run resumes, and its result is that of one agent on the right deals."""

import functools
import json
import shutil

import numpy as np
import pytest
import torch

from dragon_env import evaluate, load_result
from dragon_env.evaluation import luck
from dragon_env.evaluation import player as evaluating
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.runs.key import share_to_replay
from helpers import DATA


class Agent:
    """Plays the first move on offer, but the last one once `falters` cards are home."""

    batch_size = 4
    keywords = {"observation": "compact"}  # noqa: RUF012

    def __init__(self, falters=99):
        self.falters = falters

    def __call__(self, observations, masks):
        late = observations[:, 118:122].sum(axis=1) >= self.falters
        return masks.argmax(axis=1) * ~late + (416 - masks[:, ::-1].argmax(axis=1)) * late


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Evaluates into one file, perhaps stopping early, and notes how many shards were played."""
    play_batch = evaluating.play_batch

    def run(agent, stop_after=None, deals=120, **options):
        def counted(*arguments):
            if run.shards == stop_after:
                raise KeyboardInterrupt
            run.shards += 1
            return play_batch(*arguments)

        run.shards = 0
        with monkeypatch.context() as patch:
            patch.setattr(evaluating, "play_batch", counted)
            try:
                return evaluate(agent, "dragon", deals, out=tmp_path / "result.json", workers=1, **options)
            except KeyboardInterrupt:
                return tmp_path / "result.json.journal"

    return run


def test_an_interrupted_run_resumes(play, tmp_path):
    with play(Agent(), stop_after=25).open("a") as file:
        file.write('{"check":"01')
    with pytest.raises(ValueError, match="other settings"):
        play(Agent(), seed=1)
    result = play(Agent())
    assert play.shards == 30  # nothing tells who it is, so all are played again
    assert result.records == evaluate(Agent(), "dragon", 120).records
    assert load_result(tmp_path / "result.json") == result
    assert [path.name for path in tmp_path.iterdir()] == ["result.json"]
    with pytest.raises(ValueError, match="exists already"):
        play(Agent())


def test_a_changed_agent_must_repeat_every_game(play):
    before, fixed = (evaluate(agent, "dragon", 120).records for agent in (Agent(falters=20), Agent()))
    assert before[:4] == fixed[:4]
    assert before[:100] != fixed[:100]
    journal = play(Agent(falters=20), stop_after=25)
    stored = journal.read_bytes()
    with pytest.raises(ValueError, match="played differently"):
        play(Agent())
    assert journal.read_bytes() == stored
    assert play(Agent(falters=20.0)).records == before
    assert play.shards == 30


def test_an_agent_may_vouch_for_itself(play):
    agent = Agent()
    agent.fingerprint = "version 1"
    play(agent, stop_after=25)
    play(agent)
    assert play.shards == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines.pop(2),
        lambda lines: lines.insert(2, lines[1]),
        lambda lines: lines.insert(1, lines.pop(3)),
        lambda lines: lines.insert(2, "null"),
        lambda lines: lines.append(lines.pop(1).replace('"shard":0', '"shard":7')),
        lambda lines: lines.append(lines.pop(1).replace("false", "true")),
    ],
)
def test_a_damaged_line_is_played_again(play, damage):
    agent = Agent()
    agent.fingerprint = "version 1"
    journal = play(agent, stop_after=5, deals=40, keywords={"autoplay": True})
    damage(lines := journal.read_text().splitlines())
    journal.write_bytes("".join(f"{line}\n" for line in lines).encode())
    result = play(agent, deals=40, keywords={"autoplay": True})
    assert play.shards <= 6
    assert result.records == evaluate(Agent(), "dragon", 40, keywords={"autoplay": True}).records


def first_move(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("sample", ["result-1.json.journal", "journal-2.jsonl", "journal-3.jsonl"])
def test_a_stored_journal_resumes(play, tmp_path, sample):
    line = json.loads((DATA / "formats" / sample).read_text().splitlines()[1])
    shutil.copy(DATA / "formats" / sample, tmp_path / "result.json.journal")
    kept = line["results"] if isinstance(line, dict) else line
    assert play(first_move, deals=3).seconds_per_game == pytest.approx(kept[0]["seconds"])


def test_a_version_1_journal_of_the_solver_is_kept_up_to_its_first_damaged_line(tmp_path):
    job = Job(lambda shard: ["new"] * len(shard), range(6), 2, "settings")
    header = {"format": "dragon-journal", "version": 1, "job": job.digest("settings")}
    lines = header, ["old", "old"], None, ["old", "old"]
    (tmp_path / "out.journal").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    with running(job, Workers(1), tmp_path / "out", progress=False) as results:
        assert list(results) == ["old"] * 2 + ["new"] * 4


def test_known_weights_are_spot_checked_unless_they_play_through_wrappers(play, tmp_path):
    agent = Agent()
    agent.weights_digest = "mine"
    play(agent, stop_after=25)
    other = Agent()
    other.weights_digest = "other"
    with pytest.raises(ValueError, match=r"other settings, in weights_digest \('mine' and 'other'\)"):
        play(other)
    play(agent)
    assert play.shards == 3 + 5
    key = load_result(tmp_path / "result.json").key | {"fingerprint": "vouched"}
    assert [share_to_replay(key, key | {"wrapped": wrapped}) for wrapped in (None, True)] == [0, 1]


def test_a_budget_may_be_declared_on_resuming(play):
    play(Agent(), stop_after=2, deals=12)
    assert play(Agent(), deals=12, budget=1000).budget == 1000


class Sampler(Agent):
    def __init__(self, sample):
        self.sample = sample

    def __call__(self, observations, masks):
        return (self.sample(masks.shape) * masks + masks).argmax(axis=1)


@pytest.mark.parametrize("sample", [np.random.random, lambda shape: torch.rand(shape).numpy()])
def test_an_agent_that_samples_from_a_global_generator_resumes(play, sample):
    def next_numbers(between):
        np.random.seed(1), torch.manual_seed(1)
        between()
        return sample((3,)).tolist()

    assert next_numbers(lambda: play(Sampler(sample), stop_after=2, deals=12)) == next_numbers(int)
    result = play(Sampler(sample), deals=12)
    assert result.records == evaluate(Sampler(sample), "dragon", 12).records
    assert result.records != evaluate(Sampler(sample), "dragon", 12, seed=1).records


def test_an_agent_that_cannot_repeat_its_games_loses_none_once_it_is_vouched_for(play):
    agent = Sampler(np.random.default_rng().random)
    play(agent, stop_after=2, deals=12)
    agent.fingerprint = "any"
    with pytest.raises(ValueError, match="set its `fingerprint` to 'Sampler'"):
        play(agent, deals=12)
    agent.fingerprint = "Sampler"
    play(agent, deals=12)
    assert play.shards == 1


def test_the_measure_of_luck_resumes(tmp_path, monkeypatch):
    measure, calls = luck._measure, []

    def stopping(judge, records):
        calls.append(len(records))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return measure(judge, records)

    monkeypatch.setattr(luck, "_measure", stopping)
    monkeypatch.setattr(luck, "_SHARD", 4)
    run = functools.partial(evaluate, "heuristic", "dragon", 11, luck=True, workers=1)
    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path / "result.json")
    resumed = run(out=tmp_path / "result.json")
    assert calls == [4, 4, 4, 3]
    assert resumed.luck_adjusted == run().luck_adjusted
    assert [path.name for path in tmp_path.iterdir()] == ["result.json"]
