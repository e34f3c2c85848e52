"""Finding and opening a weights file, whichever learner wrote it."""

from pathlib import Path
from typing import Any, NamedTuple

from dragon_agents import weights
from dragon_agents.settings import Settings
from dragon_env import judge, learning
from dragon_env.toolkit import WeightsFile, WeightsHeader, weights_at

LAYOUTS = {"judge": judge.LAYOUT, "fast-ppo": learning.POLICY_LAYOUT}
"""For each learner whose network is compiled, a hash of the features that it reads."""


class Stored(NamedTuple):
    """A weights file."""

    file: WeightsFile
    settings: Settings

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def header(self) -> WeightsHeader:
        return self.file.header

    def tensors(self, prefix: str = "", framework: str = "numpy") -> dict[str, Any]:
        """Those whose names have a prefix, by the rest of their names."""
        tensors = self.file.tensors(framework)
        return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}


def load(path: Path) -> Stored:
    file = WeightsFile(path)
    try:
        settings = Settings.parse(file.header.identity.training_settings or {})  # an older run's, completed
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if settings.learner in LAYOUTS or file.header.layout:  # a `FastNetwork` reads the features of fast-ppo
        judge.check_layout(path, file.header.layout, LAYOUTS.get(settings.learner, learning.POLICY_LAYOUT))
    return Stored(file, settings)


def locate(source: str | Path) -> Path:
    """The file of shipped weights by name, a weights file itself, or the best of a run's folder."""
    if isinstance(source, str) and source in weights.names():
        return weights.weights_file(source)
    if not (path := weights_at(source)).is_file():
        raise ValueError(
            f"{source} is no training run or weights file, nor one of {', '.join(weights.names())}"
        )
    return path
