"""A torch network and its optimizer, to and from a weights file."""

from pathlib import Path

import torch
from torch import Tensor, nn

from dragon_agents.storage import Stored
from dragon_env.toolkit import NETWORK, OPTIMIZER, WeightsHeader, tensors_digest, write_weights


def restore(stored: Stored, network: nn.Module, optimizer: torch.optim.Optimizer | None = None) -> None:
    """Load the weights, and the state of an optimizer if one is given."""
    try:
        network.load_state_dict(stored.tensors(NETWORK, "torch"))
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise ValueError(
            f"the stored weights do not fit the network of these settings: {cause:.200}"
        ) from None
    if optimizer is not None:
        optimizer.load_state_dict(optimizer.state_dict() | {"state": _optimizer_state(stored, optimizer)})


def _optimizer_state(stored: Stored, optimizer: torch.optim.Optimizer) -> dict[int, dict[str, Tensor]]:
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    shapes = {str(number): parameter.shape for number, parameter in enumerate(parameters)}
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in stored.tensors(OPTIMIZER, "torch").items():
        number, _, name = key.partition(".")
        if number not in shapes or value.shape != (() if name == "step" else shapes[number]):
            raise ValueError(f"the checkpoint is damaged: {OPTIMIZER}{key:.40} fits no weight")
        state.setdefault(int(number), {})[name] = value
    if len({frozenset(values) for values in state.values()}) > 1:
        raise ValueError("the checkpoint is damaged: part of the optimizer's state is missing")
    return state


def digest_of(network: nn.Module) -> str:
    """That of a weights file which held it."""
    flat = {name: one.cpu().contiguous().reshape(-1) for name, one in network.state_dict().items()}
    return tensors_digest(
        {NETWORK + name: one.view(torch.uint8).numpy().tobytes() for name, one in flat.items()}
    )


def save(
    path: Path, header: WeightsHeader, network: nn.Module, optimizer: torch.optim.Optimizer | None = None
) -> None:
    tensors = {NETWORK + key: value for key, value in network.state_dict().items()}
    for parameter, state in optimizer.state_dict()["state"].items() if optimizer else ():
        tensors |= {f"{OPTIMIZER}{parameter}.{name}": value for name, value in state.items()}
    write_weights(path, header, tensors, "torch")
