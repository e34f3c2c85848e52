"""Games on training deals as a Minari dataset, for offline learning."""

import contextlib
import os
import pickle
import shutil
import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import check_seed, training_deal
from dragon_env.engine.rules import GAMES
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.evaluate import MAX_DEALS, Player
from dragon_env.extras import needs_extra
from dragon_env.files import writing
from dragon_env.formats.records import Deal
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.variables import environment
from dragon_env.jobs.workers import Workers
from dragon_env.search.solver import solve

with needs_extra("minari"):
    import h5py  # noqa: F401 - Minari would miss it only after the games are played
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

SOLVER = "solver"
SOLVER_NODES = 200_000
_EPISODES_AT_ONCE = 50
_EPISODE_OVERHEAD = 128 << 10  # bytes; HDF5 indexes each array of each episode


def _solver_games(deals: Sequence[Deal]) -> list[dict[str, Any]]:
    return [{"actions": solve(deal.start(), SOLVER_NODES).actions} for deal in deals]


def _storable(observations: list[Any]) -> Any:
    """Minari 0.5.3, the last for Python 3.10, would take a list or an array of these for JPEG pictures."""
    if isinstance(observations[0], dict):
        return {key: deque(one[key] for one in observations) for key in observations[0]}
    return observations if isinstance(observations[0], str) else deque(observations)


def _episode(env: gym.Env[Any, Any], deal: int, actions: list[int], saw_hidden_cards: bool) -> Any:
    options = {"deal": deal}
    observation, info = env.reset(options=options)
    observations, rewards, terminations, _, infos = zip(*map(env.step, actions), strict=True)
    seen = [observation, *observations]
    return EpisodeBuffer(
        options=options,
        observations=_storable(seen),
        actions=np.array(actions),
        rewards=list(rewards),
        terminations=list(terminations),
        truncations=[False] * (len(actions) - 1) + [not terminations[-1]],
        # Minari's `combine_datasets` drops the metadata that says the same.
        infos={key: np.array([one[key] for one in (info, *infos)]) for key in info}
        | {"saw_hidden_cards": np.full(len(seen), saw_hidden_cards)},
    )


@contextlib.contextmanager
def _staged(dataset_id: str) -> Iterator[None]:
    """Have Minari write elsewhere, and move the dataset into place once it is whole."""
    final = get_dataset_path(dataset_id)
    folder = final.with_name(f".{final.name}.staging")
    shutil.rmtree(folder, ignore_errors=True)  # that of a run which was killed
    try:
        with environment({"MINARI_DATASETS_PATH": str(folder)}):
            yield
            get_dataset_path(dataset_id).rename(final)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _check_room(folder: Path, episodes: Sequence[Any]) -> None:
    """Grow the file by more than these need, and cut it back: a write that fails in HDF5 crashes Python."""
    file = folder / "main_data.hdf5"
    end = file.stat().st_size
    try:
        with file.open("ab") as growing:
            for episode in episodes:
                growing.write(bytes(2 * len(pickle.dumps(episode)) + _EPISODE_OVERHEAD))
    finally:
        os.truncate(file, end)


def _write(dataset_id: str, env: gym.Env[Any, Any], episodes: Iterator[Any], facts: dict[str, Any]) -> int:
    sight = "saw the hidden cards" if facts["saw_hidden_cards"] else "saw no hidden card"
    description = f"{facts['game']} training deals, played by {facts['player']}, which {sight}."
    path = get_dataset_path(dataset_id)
    with _staged(dataset_id):
        with writing(path), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # no author or link is ours to give
            dataset = minari.create_dataset_from_buffers(
                dataset_id, [], env, env, algorithm_name=facts["player"], description=description
            )
        while some := list(islice(episodes, _EPISODES_AT_ONCE)):
            with writing(path):
                _check_room(dataset.storage.data_path, some)
                dataset.storage.update_episodes(some)
        with writing(path):
            dataset.storage.update_metadata({"dragon": {"version": 1, **facts}})
        if not (count := dataset.storage.total_episodes):
            raise ValueError(f"there is no game to record: {facts['player']} gave no line for these deals")
    return count


def _make_namespace(dataset_id: str) -> None:
    try:
        namespace = parse_dataset_id(dataset_id)[0]
    except (TypeError, ValueError):
        raise ValueError(f"{dataset_id!r:.80} is no Minari dataset id, such as dragon/heuristic-v0") from None
    if not namespace:
        return
    # Minari takes any folder that holds one named `data` for a dataset, and looks no further.
    if "data" in namespace.lower().split("/"):
        raise ValueError("a namespace named data would break Minari's list of datasets: choose another")
    for folder in (Path(namespace), *Path(namespace).parents[:-1]):
        if (get_dataset_path(str(folder)) / "data").exists():
            raise ValueError(f"{folder} is a dataset, and cannot be a namespace too")
    if namespace not in list_local_namespaces():
        with writing(get_dataset_path(namespace)):
            create_namespace(namespace)


def record_dataset(
    dataset_id: str,
    player: str,
    game: str,
    count: int,
    seed: int,
    overrides: Mapping[str, Any],
    workers: Workers,
) -> tuple[int, Path]:
    """Play a seed's first `count` deals. Returns the number of episodes, and where they are."""
    seed, count = check_seed(seed), whole_number(count, "the number of deals", 1, MAX_DEALS)
    numbers = [int(training_deal(np.uint64(seed), np.uint64(episode))) for episode in range(count)]
    deals = [Deal(game=game, deal=number) for number in numbers]
    if player == SOLVER:
        keywords = Keywords.parse({"mask": "useful", **overrides})
        job = Job(_solver_games, deals, 20, player)
    else:
        agent, keywords = prepare(player, game, {"reveal": True} if overrides.get("reveal") else None)
        job = Player(player, agent, game, keywords, seed).job(deals)
        # The same games can be stored in any observation, and are stored as single moves.
        keywords = replace(keywords, **overrides, shortcuts=False)
    facts: dict[str, Any] = {
        "game": game,
        "player": player,
        "seed": str(seed),
        "deals": count,
        "keywords": keywords.as_dict(),
    }
    facts["saw_hidden_cards"] = player == SOLVER or keywords.reveal
    if not GAMES[game].shipped:
        facts["rules"] = GAMES[game].to_dict()
    _make_namespace(dataset_id)
    env, path = gym.make(GAMES[game].env_id, **keywords.as_dict()), get_dataset_path(dataset_id)
    with running(job, workers, path, progress=True) as outcomes:
        episodes = (
            _episode(env, deal, outcome["actions"], facts["saw_hidden_cards"])
            for deal, outcome in zip(numbers, outcomes, strict=True)
            if outcome["actions"]
        )
        return _write(dataset_id, env, episodes, facts), path
