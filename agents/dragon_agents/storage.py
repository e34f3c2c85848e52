"""A torch network and its optimizer, to and from a weights file."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dragon_agents import weights
from dragon_agents.settings import Settings
from dragon_env.judge import LAYOUT, check_layout
from dragon_env.toolkit import WeightsHeader, read_weights, weights_at, write_weights


class Stored(NamedTuple):
    """The contents of a weights file."""

    settings: Settings
    header: WeightsHeader
    tensors: dict[str, Tensor]

    def _named(self, prefix: str) -> dict[str, Tensor]:
        return {
            key.removeprefix(prefix): value for key, value in self.tensors.items() if key.startswith(prefix)
        }

    def restore(self, network: nn.Module, optimizer: torch.optim.Optimizer | None = None) -> None:
        """Load the weights, and the state of an optimizer if one is given."""
        try:
            network.load_state_dict(self._named("policy."))
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise ValueError(
                f"the stored weights do not fit the network of these settings: {cause:.200}"
            ) from None
        if optimizer is not None:
            optimizer.load_state_dict(optimizer.state_dict() | {"state": self._optimizer_state(optimizer)})

    def _optimizer_state(self, optimizer: torch.optim.Optimizer) -> dict[int, dict[str, Tensor]]:
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        shapes = {str(number): parameter.shape for number, parameter in enumerate(parameters)}
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in self._named("optimizer.").items():
            number, _, name = key.partition(".")
            if number not in shapes or value.shape != (() if name == "step" else shapes[number]):
                raise ValueError(f"the checkpoint is damaged: optimizer.{key:.40} fits no weight")
            state.setdefault(int(number), {})[name] = value
        if len({frozenset(values) for values in state.values()}) > 1:
            raise ValueError("the checkpoint is damaged: part of the optimizer's state is missing")
        return state


def save(
    path: Path, header: WeightsHeader, network: nn.Module, optimizer: torch.optim.Optimizer | None = None
) -> None:
    tensors = {f"policy.{key}": value for key, value in network.state_dict().items()}
    for parameter, state in optimizer.state_dict()["state"].items() if optimizer else ():
        tensors |= {f"optimizer.{parameter}.{name}": value for name, value in state.items()}
    # Copies, as safetensors refuses weights that layers share.
    tensors = {key: value.detach().cpu().contiguous().clone() for key, value in tensors.items()}
    if header.settings.get("learner") == "judge":
        header = header.model_copy(update={"layout": LAYOUT})
    write_weights(path, header, tensors, "torch")


def load(path: Path) -> Stored:
    header, tensors = read_weights(path, "torch")
    if header.settings.get("learner") == "judge":
        check_layout(path, header.layout)
    try:
        return Stored(Settings.parse(header.settings), header, tensors)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def locate(source: str | Path) -> Path:
    """The file of shipped weights by name, a weights file itself, or the best of a run's folder."""
    if isinstance(source, str) and source in weights.names():
        return weights.weights_file(source)
    if not (path := weights_at(source)).is_file():
        raise ValueError(
            f"{source} is no training run or weights file, nor one of {', '.join(weights.names())}"
        )
    return path
