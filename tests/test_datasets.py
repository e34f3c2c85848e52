import subprocess
import sys

import minari
import numpy as np
import pytest

from dragon_env import Game, evaluate, solve
from dragon_env.cli import main
from dragon_env.engine.deals import training_deal
from dragon_env.evaluation import datasets
from helpers import DATA, ROOT, run_python

needs_recent_minari = pytest.mark.skipif(
    minari.__version__ == "0.5.3", reason="Minari 0.5.3 opens no later dataset, and garbles what it combines"
)


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return tmp_path


def record(line, status=0):
    assert main(["dataset", *line.split()]) == status
    return None if status else minari.load_dataset(line.split()[0])


def deals_of(dataset):
    return [facts["options"]["deal"] for facts in dataset.storage.get_episode_metadata(range(len(dataset)))]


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
    deals = [int(training_deal(np.uint64(0), np.uint64(episode))) for episode in range(8)]
    if "solver" in flags:
        game = dataset.storage.metadata["dragon"]["game"]
        deals = [deal for deal in deals if solve(Game(game, deal), datasets.SOLVER_NODES).winnable]
    assert deals_of(dataset) == deals != []
    env = dataset.recover_environment()
    for episode, deal in zip(dataset, deals, strict=True):
        observation, info = env.reset(options={"deal": deal})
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
    deal = deals_of(dataset)[4]
    assert np.array_equal(dataset[4].actions, evaluate("heuristic", "dragon", [deal]).records[0].moves)
    for line, cause in (
        ("test-v0", "exists already"),
        ("../test-v0", "no Minari dataset id"),
        ("test", "no Minari"),
        ("data/test-v0", "namespace named data"),
        ("dragon/data/test-v0", "namespace named data"),
        ("test-v0/inner-v0", "is a dataset"),
    ):
        record(f"{line} --agent random", status=2)
        assert cause in capsys.readouterr().err
    assert list(minari.list_local_datasets()) == ["test-v0"]


class Hasty:
    keywords = {"shortcuts": True}  # noqa: RUF012

    def __call__(self, observations, masks):
        return masks.argmax(axis=1)


@pytest.mark.parametrize("observation", ["cards", "text"])
def test_any_observation_is_stored_as_it_was(observation):
    agent = "--agent test_datasets:Hasty --game klondike3"
    dataset = record(f"test-v0 {agent} --deals 2 --observation {observation}")
    env, episode = dataset.recover_environment(), dataset[0]
    seen = [env.reset(options={"deal": deals_of(dataset)[0]})[0]]
    for action in episode.actions:
        observation, _, _, _, info = env.step(action)
        assert not info["illegal"]
        seen.append(observation)
    if isinstance(observation, dict):
        seen = {key: np.stack([one[key] for one in seen]) for key in observation}
    np.testing.assert_equal(episode.observations, seen)


def test_a_full_disk_is_an_error_that_leaves_only_the_journal(root):
    pytest.importorskip("resource")
    limited = (
        "import resource, sys; from dragon_env.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20)); sys.exit(main())"
    )
    line = "test-v0 --agent heuristic --deals 60"
    done = subprocess.run([sys.executable, "-c", limited, "dataset", *line.split()], capture_output=True)
    assert done.returncode == 2
    assert f"File too large: '{root / 'test-v0'}'" in done.stderr.decode()
    assert [path.name for path in root.iterdir()] == ["test-v0.journal"]
    (root / ".test-v0.staging" / "test-v0").mkdir(parents=True)  # as a run that was killed leaves it
    assert len(record(line)) == 60
    assert [path.name for path in root.iterdir()] == ["test-v0"]


@needs_recent_minari
def test_a_version_1_dataset_opens(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(DATA / "formats"))
    dataset = minari.load_dataset("dataset-v1")
    episode, facts = dataset[0], dataset.storage.metadata["dragon"]
    assert (facts["version"], facts["saw_hidden_cards"]) == (1, False)
    options = next(iter(dataset.storage.get_episode_metadata([0])))["options"]
    assert (dataset.recover_environment().reset(options=options)[0] == episode.observations[0]).all()


@pytest.mark.skipif(minari.__version__.startswith("0.5."), reason="Minari 0.5 drops an episode's options")
def test_combined_datasets_keep_their_deals_and_who_saw_what():
    halves = [record(f"half-v{seed} --agent random --deals 2 --seed {seed}") for seed in (0, 1)]
    both = minari.combine_datasets(halves, "both-v0")
    assert deals_of(both) == deals_of(halves[0]) + deals_of(halves[1])
    assert "dragon" not in both.storage.metadata
    assert [episode.infos["saw_hidden_cards"][0] for episode in both] == [False] * 4


@needs_recent_minari
def test_the_cloning_example_learns_from_its_teacher():
    halves = [record(f"dragon/half-v{seed} --agent heuristic --deals 60 --seed {seed}") for seed in (0, 1)]
    minari.combine_datasets(halves, "dragon/heuristic-v0")
    report = run_python(ROOT / "agents" / "examples" / "clone_behaviour.py", "dragon/heuristic-v0", 2)
    assert float(report.split("won:")[1].split("%")[0]) > 13  # random play wins 6%
    assert "saw hidden cards: False." in report
    assert "refused" not in report
