"""Finding what users name, and writing their files."""

import json
import re
import sys
from pathlib import Path

import gymnasium
import pytest

from dragon_env import GAMES
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.toolkit import find_own, open_game, read_json, write_atomically

OWN_RULES = GAMES["klondike3"].to_dict() | {"name": "own-draw2", "env_id": "OwnDraw2-v0", "draw": 2}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, as a console script has it: not on the path. What it loads is forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)
    GAMES.pop(OWN_RULES["name"], None)
    gymnasium.registry.pop(OWN_RULES["env_id"], None)


@pytest.mark.parametrize("module", ["own_code", "own_code.py", "own-code", "2nd_try"])
def test_an_attribute_is_found_in_the_current_folder(folder, module):
    (folder / module).with_suffix(".py").write_text("class Agent:\n    depth = 7\n")
    assert find_own(f"{module}:Agent.depth") == 7
    with pytest.raises(ValueError, match=r"cannot import '.*:Agnet': .* has no attribute 'Agnet'"):
        find_own(f"{module}:Agnet")


@pytest.mark.parametrize("spec", ["no_such_module:act", ":act", "./code:act", ".my-code:act", "json:a b"])
def test_what_cannot_be_imported_is_named(folder, spec):
    with pytest.raises(ValueError, match=f"cannot import '{spec}'"):
        find_own(spec)


@pytest.mark.parametrize("text", ["rules.JSON", "own_rules:RULES", "registering:own-draw2"])
def test_a_game_of_ones_own_is_opened_and_registered(folder, text):
    (folder / "rules.JSON").write_text(json.dumps(OWN_RULES))
    (folder / "own_rules.py").write_text(f"from dragon_env import Rules\nRULES = Rules(**{OWN_RULES})")
    (folder / "registering.py").write_text(
        "import dragon_env, own_rules\ndragon_env.register(own_rules.RULES)"
    )
    assert open_game(text).to_dict() == OWN_RULES
    assert open_game("OwnDraw2-v0") == open_game("own-draw2") == open_game(text)


def fill_the_disk(monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("this system has no device that is always full")
    real = Path.open
    monkeypatch.setattr(
        Path,
        "open",
        lambda path, mode="r", **more: real(path if "r" in mode else Path("/dev/full"), mode, **more),
    )


def test_a_full_disk_names_the_file_and_leaves_it_whole(tmp_path, monkeypatch):
    write_atomically(path := tmp_path / "result.json", "old")
    fill_the_disk(monkeypatch)
    with pytest.raises(OSError, match=re.escape(f"No space left on device: '{path}'")):
        write_atomically(path, "new")
    assert path.read_text() == "old"


def test_a_full_disk_names_the_journal_which_then_resumes(tmp_path, monkeypatch):
    done, out = [], tmp_path / "out"
    job = Job(lambda shard: done.extend(shard) or list(shard), range(3), 1, "settings")
    message = re.escape(f"No space left on device: '{out}.journal'")

    def fill_after_one_shard(patch):
        with running(job, Workers(1), out, progress=False) as results:
            for _ in results:
                fill_the_disk(patch)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=message):
        fill_after_one_shard(patch)
    with running(job, Workers(1), out, progress=False) as results:
        assert list(results) == [0, 1, 2]
    assert done == [0, 1, 1, 2]


def test_a_key_that_is_given_twice_is_refused(folder):
    (folder / "rules.json").write_text('{"draw": 1, ' + json.dumps(OWN_RULES)[1:])
    with pytest.raises(ValueError, match=r"rules.json: the key 'draw' is given twice"):
        open_game("rules.json")
    (folder / "settings.json").write_text('{"keywords": {"mask": "legal", "mask": "useful"}}')
    with pytest.raises(ValueError, match="the key 'mask' is given twice"):
        read_json(folder / "settings.json", 1000)
