"""An interrupted run resumes, and its result is that of one agent on the right deals."""

import json
import shutil

import pytest

from dragon_env import evaluate, load_result
from dragon_env.evaluation import evaluate as evaluating
from dragon_env.jobs.fingerprints import fingerprint
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from helpers import DATA, run_python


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
    assert play.shards == 3 + 5  # the spot checks, and those that were left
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
    journal = play(Agent(), stop_after=5, deals=40, keywords={"autoplay": True})
    damage(lines := journal.read_text().splitlines())
    journal.write_bytes("".join(f"{line}\n" for line in lines).encode())
    result = play(Agent(), deals=40, keywords={"autoplay": True})
    assert play.shards <= 7
    assert result.records == evaluate(Agent(), "dragon", 40, keywords={"autoplay": True}).records


def first_move(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("sample", ["result-1.json.journal", "journal-2.jsonl"])
def test_a_stored_journal_resumes(play, tmp_path, sample):
    line = json.loads((DATA / "formats" / sample).read_text().splitlines()[1])
    shutil.copy(DATA / "formats" / sample, tmp_path / "result.json.journal")
    kept = line["results"] if isinstance(line, dict) else line
    assert play(first_move, deals=3).seconds_per_game == pytest.approx(kept[0]["seconds"])


def test_a_version_1_journal_of_the_solver_is_kept_up_to_its_first_damaged_line(tmp_path):
    job = Job(lambda shard: ["new"] * len(shard), range(6), 2, "settings")
    header = {"format": "dragon-journal", "version": 1, "job": job.digest()}
    lines = header, ["old", "old"], None, ["old", "old"]
    (tmp_path / "out.journal").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    with running(job, Workers(1), tmp_path / "out", progress=False) as results:
        assert list(results) == ["old"] * 2 + ["new"] * 4


SOURCE = """
import functools, numpy
WEIGHTS = numpy.arange(3)

@functools.cache
def bonus():
    return 1

class Agent:
    @property
    def depth(self):
        return 2

    def __call__(self, observations, masks, noise=4):
        return WEIGHTS + bonus() + self.depth

agent = Agent()
agent.width = 5
"""


def test_a_fingerprint_follows_code_globals_and_state():
    def of(source):
        exec(source, names := {"__name__": "mine"})
        return fingerprint(names["agent"])

    assert of(SOURCE) == of(f"# a comment\n{SOURCE}")
    assert len({of(SOURCE), *(of(SOURCE.replace(digit, "9")) for digit in "12345")}) == 6


def test_a_fingerprint_is_the_same_in_another_process():
    code = f"{SOURCE}\nfrom dragon_env.jobs.fingerprints import fingerprint\nprint(fingerprint(agent))"
    assert run_python("-c", code) == run_python("-c", code)
