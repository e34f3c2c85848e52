"""What users rely on: the public names, the flags, and files from earlier releases."""

import json
import shutil

import pytest

import dragon_agents
import pins
from dragon_env import evaluate, load_result, verify
from dragon_env.formats.results import Summary, load_played
from helpers import DATA

FORMATS = DATA / "formats"


def test_the_public_names_and_flags_are_pinned():
    pinned, today = json.loads(pins.PINS.read_text()), pins.today()
    assert list(pins.broken(pinned, today)) == []
    assert today == pinned, "run python tests/pins.py"


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("(a, b=1, d=0, *, e=3, c=2)", True),
        ("(a=0, b=1, c=2)", True),
        ("(a, b=5, *, c=2)", False),
        ("(a, d=0, b=1, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=2, d)", False),
    ],
)
def test_a_signature_may_only_grow(new, kept):
    assert pins.keeps_calls("(a, b=1, *, c=2)", new) == kept


def test_version_1_records_and_results_open():
    assert load_played(FORMATS / "record-1.json").replayed().won
    result = load_result(FORMATS / "result-1.json")
    assert (result.games, verify(result)) == (3, [])
    assert Summary.model_validate_json((FORMATS / "summary-1.json").read_bytes()) == result.summary()


def first_move(observations, masks):
    return masks.argmax(axis=1)


def test_a_version_1_journal_resumes(tmp_path):
    journal = shutil.copy(FORMATS / "result-1.json.journal", tmp_path)
    kept = json.loads((tmp_path / "result-1.json.journal").read_text().splitlines()[1])
    result = evaluate(first_move, "dragon", 3, out=journal.removesuffix(".journal"))
    assert result.seconds_per_game == pytest.approx(kept[0]["seconds"])


def test_a_version_1_checkpoint_resumes(tmp_path):
    shutil.copytree(FORMATS / "run-1", tmp_path / "run")
    assert evaluate(dragon_agents.load(tmp_path / "run"), "dragon", 3).illegal_actions == 0
    result = dragon_agents.resume(tmp_path / "run", steps=128)
    earlier = json.loads((FORMATS / "run-1" / "result.json").read_text())["evaluations"]
    assert result["evaluations"][:-1] == earlier
