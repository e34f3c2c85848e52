"""Shards as tasks on a Ray cluster."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any
from unittest import mock

from dragon_env.extras import needs_extra
from dragon_env.jobs.variables import environment

with needs_extra("ray"):
    import ray
    from ray._private import node, ray_constants, services
    from ray.exceptions import RayError, RayTaskError

_RETRIES = 3


@contextlib.contextmanager
def on_this_machine() -> Iterator[None]:
    """The nodes that start within send nothing off the machine.

    Ray has no switch for this. Should it rename what is patched here, no node starts.
    """
    with (
        # Even with the dashboard and the statistics off, this process asks cloud metadata addresses.
        mock.patch.object(node.Node, "start_api_server"),
        # A node would find its address by the route to a public name server. Ray reads this at import.
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        environment({ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}),
    ):
        yield


def start_ray(**options: Any) -> None:
    """`ray.init`, for a cluster on this machine that sends nothing off it. It has no dashboard."""
    if options.pop("include_dashboard", False):
        raise ValueError("Ray's dashboard asks cloud metadata addresses: to have it, call ray.init yourself")
    if options.pop("address", None) not in (None, "local"):
        raise ValueError("start_ray starts a cluster: to join one at an address, call ray.init yourself")
    # Ray would ask Google's metadata about a TPU.
    resources = {"TPU": 0, **(options.pop("resources", None) or {})}
    with on_this_machine():
        ray.init("local", include_dashboard=False, resources=resources, **options)


def _run(work: Any, shard: Any) -> Any:
    return work(shard)


class RayPool:
    """Ray itself runs a task again when its worker or node dies, and no other task is touched."""

    def __init__(self, work: Any, address: str) -> None:
        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            # Workers' output would get between the results.
            quiet: dict[str, Any] = {"logging_level": logging.WARNING, "log_to_driver": False}
            if (address or services.get_ray_address_from_environment(None, None) or "local") == "local":
                start_ray(**quiet)
            else:
                ray.init(address or None, **quiet)
        self.size = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        self._task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run)
        self._work = ray.put(work)

    def submit(self, shard: Any) -> Future[Any]:
        return self._task.remote(self._work, shard).future()

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except RayTaskError as error:
            raise error.cause from error
        except RayError as error:
            raise ChildProcessError(f"Ray could not finish a shard: {error}") from None

    def close(self) -> None:
        if self._connected_here:
            ray.shutdown()
