"""A job's work, packed for other processes."""

import contextlib
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Callable
from typing import Any

import cloudpickle

from dragon_env.engine.rules import GAMES
from dragon_env.registry import register

_OURS = ("dragon_env", "dragon_agents")
_unpacked: dict[uuid.UUID, Callable[[Any], Any]] = {}


class NotPortableError(ValueError):
    """The work holds something that cannot be pickled."""


def packed_as_it_is(value: Any) -> bytes:
    """A pickle that holds what it uses of the user's own modules. A name would bring a fresh import."""
    installed = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    by_value = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as afterwards:
        for name, module in list(sys.modules.items()):
            attributes = getattr(module, "__dict__", {})  # a lazy module would import what is asked of it
            file, is_ours = str(attributes.get("__file__")), name.partition(".")[0] in _OURS
            is_users = file.endswith(".py") and not (is_ours or file.startswith(installed))
            if is_users and attributes.get("__name__") == name and name not in by_value:
                cloudpickle.register_pickle_by_value(module)
                afterwards.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


class Parcel:
    """Does the same as `work`. A worker learns the registered games from it, and unpacks it once."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        try:
            self._packed = cloudpickle.dumps(work)  # as plain bytes, or Ray would make its arrays read-only
        except Exception as error:  # an object's own pickling may raise anything
            raise NotPortableError(
                f"the agent cannot be copied to other processes ({error}): use one worker"
            ) from error
        self._games = list(GAMES.values())
        self._token = uuid.uuid4()

    def __call__(self, shard: Any) -> Any:
        if self._token not in _unpacked:
            for rules in self._games:
                if GAMES.get(rules.name) != rules:
                    register(rules)
            _unpacked.clear()
            _unpacked[self._token] = pickle.loads(self._packed)
        return _unpacked[self._token](shard)
