import subprocess
import sys

import minari
import numpy as np
import pytest

from dragon_env import GAMES, Game, __version__, advise, evaluate, solve
from dragon_env.cli import main
from dragon_env.engine.deals import training_deal
from dragon_env.evaluation.datasets import recording, references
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
        ("--agent heuristic --game klondike3 --keywords shortcuts=true --noise 0.3", False, 124),
        ("--agent random --keywords shortcuts=true autoplay=true reward=win critic=true", False, 124),
        ("--agent first --game klondike1 --keywords repeats=allow memory=false", False, 124),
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
        deals = [deal for deal in deals if solve(Game(game, deal), recording.SOLVER_NODES).winnable]
    assert deals_of(dataset) == deals != []
    env = dataset.recover_environment()
    for episode, deal in zip(dataset, deals, strict=True):
        observation, info = env.reset(options={"deal": deal})
        for step, action in enumerate(episode.actions):
            assert (observation == episode.observations[step]).all()
            assert all(np.array_equal(info[key], episode.infos[key][step]) for key in info)
            assert info["action_mask"][action]
            observation, reward, terminated, truncated, info = env.step(action)
            assert (reward, terminated) == (episode.rewards[step], episode.terminations[step])
            assert episode.truncations[step] == (truncated and not terminated)
        assert terminated or truncated
        assert (observation == episode.observations[-1]).all()
        assert info["is_success"] or "solver" not in flags


def test_an_interrupted_recording_leaves_no_dataset_and_resumes(root, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(recording.storage, "add_episodes", interrupt)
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


def test_shortcuts_are_the_same_games_in_fewer_actions():
    flags = "--agent heuristic --game klondike3 --deals 20"
    single, short = record(f"single-v0 {flags}"), record(f"short-v0 {flags} --keywords shortcuts=true")
    assert short.total_steps < single.total_steps / 2
    wins = [[episode.infos["is_success"][-1] for episode in dataset] for dataset in (single, short)]
    assert wins[0] == wins[1] != [False] * 20
    facts = short.storage.metadata["dragon"]
    assert (facts["release"], facts["identity"]["player"]) == (__version__, "heuristic")
    assert facts["keywords"]["shortcuts"] is short.env_spec.kwargs["shortcuts"] is True


def test_noise_replaces_that_share_of_the_choices():
    flags = "--agent first --game klondike3 --keywords shortcuts=true --noise 0.25"
    dataset = record(f"noisy-v0 {flags} --deals 150")
    masks, meant = (
        np.concatenate([episode.infos[key][:-1] for episode in dataset])
        for key in ("action_mask", "teacher_action")
    )
    changed = np.concatenate([episode.actions for episode in dataset]) != meant
    assert (meant == masks.argmax(axis=1)).all()
    assert changed.mean() == pytest.approx(0.25 * (1 - 1 / masks.sum(axis=1)).mean(), abs=0.02)
    assert np.array_equal(record(f"fewer-v0 {flags} --deals 3")[2].actions, dataset[2].actions)


def test_the_judges_values_are_those_of_its_advice():
    dataset = record("test-v0 --agent judge --keywords shortcuts=true --values --deals 1")
    episode, env = dataset[0], dataset.recover_environment()
    values = episode.infos["teacher_values"]
    assert (np.isfinite(values[:-1]) == episode.infos["action_mask"][:-1]).all()
    env.reset(options={"deal": deals_of(dataset)[0]})
    best = advise(env.unwrapped.game(), shortcuts=True)[0]
    assert values[0, best.action] == pytest.approx(best.win_chance)


class Valuing(Hasty):
    def move_values(self, observations, masks):
        return np.tile(np.arange(417) / 1000, (len(masks), 1))


def test_an_agent_of_ones_own_gives_its_values():
    (episode,) = record("test-v0 --agent test_datasets:Valuing --keywords shortcuts=true --values --deals 1")
    steps = np.arange(len(episode.actions))
    assert episode.infos["teacher_values"][steps, episode.actions] == pytest.approx(episode.actions / 1000)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--agent heuristic --values", "a teacher that values moves"),
        ("--agent heuristic --effort 2", "effort scales the search"),
        ("--agent heuristic --noise 1.5", "from 0 to 1"),
        ("--agent heuristic --noise nan", "from 0 to 1"),
        ("--agent solver --keywords shortcuts=true", "one line of single moves"),
        ("--agent test_datasets:Hasty --noise 0.1", "add --keywords shortcuts=true"),
        ("--agent random --keywords shortcut=true", "unknown keyword"),
        ("--agent random --keywords mask=legal mask=useful", "gives mask twice"),
        ("--agent random --observation cards --keywords observation=text", "either --observation"),
    ],
)
def test_what_cannot_be_recorded_is_refused(root, capsys, flags, cause):
    record(f"test-v0 {flags} --deals 2", status=2)
    assert cause in capsys.readouterr().err
    assert not list(root.iterdir())


def test_a_recording_resumes_only_with_the_same_noise(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(recording.storage, "add_episodes", lambda *_: open("/no/such/folder/file"))  # noqa: SIM115
        record("test-v0 --agent heuristic --deals 5 --noise 0.5", status=2)
    for noise in (0, 0.2):
        record(f"test-v0 --agent heuristic --deals 5 --noise {noise}", status=2)
        assert "other settings" in capsys.readouterr().err
    resumed, fresh = (
        record(f"{name}-v0 --agent heuristic --deals 5 --noise 0.5") for name in ("test", "fresh")
    )
    assert resumed.storage.metadata["dragon"] == fresh.storage.metadata["dragon"]


@pytest.mark.parametrize("reward", ["progress", "win"])
def test_random_play_has_a_normalised_score_of_0(reward):
    dataset = record(f"test-v0 --agent random --deals 400 --keywords reward={reward}")
    returns = np.array([episode.rewards.sum() for episode in dataset])
    assert minari.get_normalized_score(dataset, returns).mean() == pytest.approx(0, abs=0.15)
    stored = dataset.storage.metadata["dragon"]["references"]
    assert stored["random"] == references.mean_returns("random", GAMES["dragon"])[reward]
    assert minari.get_normalized_score(dataset, np.array(stored["judge"])) == 1


@pytest.mark.parametrize(
    ("game", "digest"), [("dragon", "0e3b47f75e547dab"), ("klondike3", "430d9a9eb97a9cb1")]
)
def test_the_fixed_datasets_begin_as_published(game, digest):
    """If `judge` plays otherwise, they need a new version, and benchmarks/cloning.py a new run."""
    dataset = record(f"test-v0 --game {game} --agent judge --keywords shortcuts=true --deals 20")
    assert dataset.storage.metadata["dragon"]["digest"] == digest


def test_the_folder_of_datasets_may_be_relative(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "mine")
    assert len(record("test-v0 --agent random --deals 2")) == 2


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


@needs_recent_minari
def test_a_version_2_dataset_opens(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(DATA / "formats"))
    dataset = minari.load_dataset("dataset-v2")
    episode, facts, env = dataset[0], dataset.storage.metadata["dragon"], dataset.recover_environment()
    assert (facts["version"], facts["noise"], facts["keywords"]["shortcuts"]) == (2, 0.25, True)
    env.reset(options={"deal": deals_of(dataset)[0]})
    assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()
    assert np.isfinite(episode.infos["teacher_values"][0, episode.infos["teacher_action"][0]])


@pytest.mark.skipif(minari.__version__.startswith("0.5."), reason="Minari 0.5 drops an episode's options")
def test_combined_datasets_keep_their_deals_and_who_saw_what():
    halves = [record(f"half-v{seed} --agent random --deals 2 --seed {seed}") for seed in (0, 1)]
    both = minari.combine_datasets(halves, "both-v0")
    assert deals_of(both) == deals_of(halves[0]) + deals_of(halves[1])
    assert "dragon" not in both.storage.metadata
    assert [episode.infos["saw_hidden_cards"][0] for episode in both] == [False] * 4


@needs_recent_minari
def test_the_cloning_example_learns_from_its_teacher():
    flags = "--agent heuristic --keywords shortcuts=true --deals 100"
    halves = [record(f"dragon/half-v{seed} {flags} --seed {seed}") for seed in (0, 1)]
    minari.combine_datasets(halves, "dragon/heuristic-v0")
    report = run_python(ROOT / "agents" / "examples" / "clone_behaviour.py", "dragon/heuristic-v0", 2)
    assert float(report.split("won:")[1].split("%")[0]) > 13  # random play wins 6%
    assert "saw hidden cards: False." in report
    assert "refused" not in report
