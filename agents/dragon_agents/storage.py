"""Weights and checkpoints: tensors with a JSON header, in safetensors files. Nothing is pickled."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from stable_baselines3.common.policies import BasePolicy

from dragon_agents.settings import Settings
from dragon_env.files import write_atomically

FORMAT = "dragon-weights"
VERSION = 1


class Stored(NamedTuple):
    """The contents of a weights file."""

    settings: Settings
    steps: int
    evaluations: list[dict[str, int]]
    tensors: dict[str, torch.Tensor]

    def _named(self, prefix: str) -> dict[str, torch.Tensor]:
        return {
            key.removeprefix(prefix): value for key, value in self.tensors.items() if key.startswith(prefix)
        }

    def restore(self, policy: BasePolicy) -> None:
        """Load the weights, and the optimizer's state if it was stored."""
        try:
            policy.load_state_dict(self._named("policy."))
        except RuntimeError as error:
            raise ValueError(f"the stored weights do not fit their own settings: {error}") from None
        state = policy.optimizer.state_dict()
        for key, value in self._named("optimizer.").items():
            parameter, name = key.split(".")
            state["state"].setdefault(int(parameter), {})[name] = value
        policy.optimizer.load_state_dict(state)


def save(
    path: Path,
    policy: BasePolicy,
    settings: Settings,
    steps: int,
    evaluations: list[dict[str, int]],
    with_optimizer: bool = False,
) -> None:
    tensors = {f"policy.{key}": value for key, value in policy.state_dict().items()}
    if with_optimizer:
        for parameter, state in policy.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{parameter}.{name}": value for name, value in state.items()}
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "settings": asdict(settings)}
    header |= {"steps": steps, "evaluations": evaluations}
    tensors = {key: value.detach().cpu().contiguous() for key, value in tensors.items()}
    write_atomically(path, safetensors.torch.save(tensors, {"dragon": json.dumps(header)}))


def load(path: Path) -> Stored:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})["dragon"])
            if header["format"] != FORMAT or header["version"] != VERSION:
                raise ValueError(
                    f"it is {header['format']} version {header['version']}, "
                    f"and this release reads {FORMAT} version {VERSION}"
                )
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            return Stored(Settings.parse(header["settings"]), header["steps"], header["evaluations"], tensors)
    except KeyError as error:
        raise ValueError(f"cannot read {path}: its header has no {error}") from None
    except (safetensors.SafetensorError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
