import minari
import numpy as np
import pytest

from dragon_env import evaluate
from dragon_env.benchmark import datasets
from dragon_env.cli import main
from helpers import DATA, ROOT, run_python


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return tmp_path


def record(line, status=0):
    assert main(["dataset", *line.split()]) == status
    return None if status else minari.load_dataset(line.split()[0])


@pytest.mark.parametrize(
    ("flags", "peeked", "size"),
    [
        ("--agent heuristic", False, 124),
        ("--agent heuristic --game klondike3 --observation planes", False, 1510),
        ("--agent random --reveal", True, 124),
        ("--agent solver", True, 1510),
        ("--agent solver --game klondike1 --observation compact", True, 124),
    ],
)
def test_a_dataset_replays_with_its_masks(flags, peeked, size):
    dataset = record(f"dragon/test-v0 --deals 8 {flags}")
    assert dataset.storage.metadata["dragon"]["saw_hidden_cards"] is peeked
    assert dataset.observation_space.shape == (size,)
    assert 2 <= len(dataset) <= 8
    env = dataset.recover_environment()
    for episode, facts in zip(
        dataset, dataset.storage.get_episode_metadata(range(len(dataset))), strict=True
    ):
        assert facts["options"]["deal"] >= 2**32
        observation, info = env.reset(options=facts["options"])
        for step, action in enumerate(episode.actions):
            assert (observation == episode.observations[step]).all()
            assert (info["action_mask"] == episode.infos["action_mask"][step]).all()
            assert info["action_mask"][action]
            observation, reward, terminated, _, info = env.step(action)
            assert reward == episode.rewards[step]
        assert terminated == episode.terminations[-1]
        assert info["is_success"] or "solver" not in flags


def test_an_interrupted_recording_leaves_no_dataset_and_resumes(root, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(datasets, "_episode", interrupt)
        record("test-v0 --agent heuristic --deals 5", status=130)
    assert [path.name for path in root.iterdir()] == ["test-v0.journal"]
    dataset = record("test-v0 --agent heuristic --deals 5")
    deal = next(iter(dataset.storage.get_episode_metadata([4])))["options"]["deal"]
    assert np.array_equal(dataset[4].actions, evaluate("heuristic", "dragon", [deal]).records[0].moves)
    for line, cause in (
        ("test-v0", "exists already"),
        ("../test-v0", "no Minari dataset id"),
        ("test", "no Minari"),
    ):
        record(f"{line} --agent random", status=2)
        assert cause in capsys.readouterr().err


def test_a_version_1_dataset_opens(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(DATA / "formats"))
    dataset = minari.load_dataset("dataset-v1")
    episode, facts = dataset[0], dataset.storage.metadata["dragon"]
    assert (facts["version"], facts["saw_hidden_cards"]) == (1, False)
    options = next(iter(dataset.storage.get_episode_metadata([0])))["options"]
    assert (dataset.recover_environment().reset(options=options)[0] == episode.observations[0]).all()


def test_the_cloning_example_learns_from_its_teacher():
    record("dragon/heuristic-v0 --agent heuristic --deals 300")
    report = run_python(ROOT / "agents" / "examples" / "clone_behaviour.py", "dragon/heuristic-v0", 2)
    assert float(report.split("won:")[1].split("%")[0]) > 13  # random play wins 6%
    assert "refused" not in report
