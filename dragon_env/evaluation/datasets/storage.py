"""Writing a Minari dataset, whole or not at all."""

import contextlib
import os
import shutil
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.evaluation.datasets.episodes import Episode
from dragon_env.extras import needs_extra
from dragon_env.files import writing
from dragon_env.jobs.variables import environment

with needs_extra("minari"):
    import h5py
    import minari
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

_EPISODE_OVERHEAD, _FILE_OVERHEAD = 16 << 10, 1 << 20  # bytes, for HDF5's own headers and indexes


def make_namespace(dataset_id: str) -> None:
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


def path_of(dataset_id: str) -> Path:
    return get_dataset_path(dataset_id)


@contextlib.contextmanager
def _staged(dataset_id: str) -> Iterator[None]:
    """Have Minari write elsewhere, and move the dataset into place once it is whole."""
    final = get_dataset_path(dataset_id).absolute()  # Minari cannot measure a dataset at a relative path
    folder = final.with_name(f".{final.name}.staging")
    shutil.rmtree(folder, ignore_errors=True)  # that of a run which was killed
    try:
        with environment({"MINARI_DATASETS_PATH": str(folder)}):
            yield
            get_dataset_path(dataset_id).rename(final)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _size(array: np.ndarray) -> int:
    return sum(2 * len(text.encode()) + 64 for text in array) if array.dtype == object else array.nbytes


def _check_room(file: Path, episodes: Sequence[Episode]) -> None:
    """Grow the file by more than these need, and cut it back: a write that fails in HDF5 crashes Python."""
    end = file.stat().st_size
    try:
        with file.open("ab") as growing:
            growing.write(bytes(_FILE_OVERHEAD + end // 1000))
            for episode in episodes:
                growing.write(bytes(sum(map(_size, episode.arrays.values())) + _EPISODE_OVERHEAD))
    finally:
        os.truncate(file, end)


class _Writer:
    """Episodes in Minari's layout, by h5py's low-level calls.

    Minari's own writer makes every array resizable, which takes several times as long as playing the game.
    """

    def __init__(self, file: Any) -> None:
        self.file, self.types, self.spaces = file, dict[Any, Any](), dict[Any, Any]()
        self.flags: dict[tuple[str, bytes], bytes] = {}  # where each row of `info` flags is: many are equal
        self.no_times = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        self.no_times.set_obj_track_times(False)
        self.with_groups = h5py.h5p.create(h5py.h5p.LINK_CREATE)
        self.with_groups.set_create_intermediate_group(True)

    def _form(self, array: np.ndarray) -> tuple[Any, Any]:
        if array.dtype not in self.types:
            self.types[array.dtype] = h5py.h5t.py_create(array.dtype, logical=True)
        if array.shape not in self.spaces:
            self.spaces[array.shape] = h5py.h5s.create_simple(array.shape)
        return self.types[array.dtype], self.spaces[array.shape]

    def add(self, number: int, episode: Episode) -> None:
        group = h5py.h5g.create(self.file.id, b"episode_%d" % number)
        facts = {b"id": number, b"options/deal": episode.deal, b"total_steps": len(episode.arrays["actions"])}
        for fact, value in facts.items():
            kind, space = self._form(array := np.array(value))
            h5py.h5a.create(group, fact, kind, space).write(array, kind)
        for name, array in episode.arrays.items():
            if array.dtype == object:
                h5py.Group(group).create_dataset(name, data=array, dtype=h5py.string_dtype())
            elif array.dtype != np.bool_ or not name.startswith("infos/"):
                self._create(group, name, array)
            elif same := self.flags.get(key := (name, array.tobytes())):
                group.links.create_hard(name.encode(), self.file.id, same, self.with_groups)
            else:
                self._create(group, name, array)
                self.flags[key] = f"episode_{number}/{name}".encode()

    def _create(self, group: Any, name: str, array: np.ndarray) -> None:
        kind, space = self._form(array)
        made = h5py.h5d.create(group, name.encode(), kind, space, self.no_times, self.with_groups)
        made.write(h5py.h5s.ALL, h5py.h5s.ALL, array, kind)


@contextlib.contextmanager
def new_dataset(dataset_id: str, env: gym.Env[Any, Any], **about: Any) -> Iterator[Any]:
    """The storage of an empty dataset, which gets its place when the block ends. `about` goes to Minari."""
    path = get_dataset_path(dataset_id)
    with _staged(dataset_id):
        with writing(path), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # no author or link is ours to give
            dataset = minari.create_dataset_from_buffers(dataset_id, [], env, env, **about)
        yield dataset.storage


def add_episodes(storage: Any, episodes: Sequence[Episode]) -> None:
    _check_room(path := storage.data_path / "main_data.hdf5", episodes)
    count, steps = storage.total_episodes, sum(len(episode.arrays["actions"]) for episode in episodes)
    with h5py.File(path, "a") as file:
        writer = _Writer(file)
        for number, episode in enumerate(episodes, count):
            writer.add(number, episode)
    totals = {"total_episodes": count + len(episodes), "total_steps": storage.total_steps + steps}
    storage.update_metadata(totals | {"dataset_size": storage.get_size()})
