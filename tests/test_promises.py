"""What users rely on: the public names, the flags, and files from earlier releases."""

import importlib
import inspect
import json
import re
import shutil

import pytest

import dragon_agents
from dragon_env import evaluate, load_result, verify
from dragon_env.cli import main
from dragon_env.formats.results import Summary, load_played
from helpers import DATA, ROOT

FORMATS = DATA / "formats"
PINNED = json.loads((DATA / "public_api.json").read_text())


def signature(function):
    found = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def public_names(name):
    module = importlib.import_module(name)
    values = {key: getattr(module, key) for key in module.__all__}
    return {
        key: signature(value) if callable(value) and not hasattr(value, "model_fields") else ""
        for key, value in values.items()
    }


def flags(command, capsys):
    with pytest.raises(SystemExit):
        dragon_agents.cli.main(["--help"]) if command == "train" else main([command, "--help"])
    return sorted(set(re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.MULTILINE)))


@pytest.mark.parametrize("module", PINNED["modules"])
def test_the_public_names_are_pinned_and_documented(module):
    assert public_names(module) == PINNED["modules"][module]
    reference, search = (
        (ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("api.md", "search.md")
    )
    for name, arguments in public_names(module).items():
        if module == "dragon_env.compiled":
            assert re.search(rf"`@?{name}[`(]", search)
        else:
            assert f"| `{name}{arguments}` |" in reference or f"| `{name}` |" in reference


@pytest.mark.parametrize("command", PINNED["commands"])
def test_the_flags_are_pinned(command, capsys):
    importlib.import_module("dragon_agents.cli")
    assert flags(command, capsys) == PINNED["commands"][command]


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
