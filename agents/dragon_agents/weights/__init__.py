"""The weights that come with the package, each beside the settings that trained it."""

from pathlib import Path

FOLDER = Path(__file__).parent
FOLDERS = {"ppo": FOLDER, "fast-ppo": FOLDER / "fast-ppo", "no-search": FOLDER / "no-search"}
GENERAL = "general"


def names(learner: str = "ppo") -> list[str]:
    return sorted(path.stem for path in FOLDERS[learner].glob("*.safetensors"))


def weights_file(name: str, learner: str = "ppo") -> Path:
    """A game that has none of its own gets the learner's general weights, if it has such."""
    if name not in names(learner) and GENERAL in names(learner):
        name = GENERAL
    if name not in names(learner):
        advice = "train some with dragon-train, and give that run's path"
        if learner == "no-search":
            advice = "fast-ppo plays any game with no search"
        raise ValueError(f"no weights ship for {name}, only for {', '.join(names(learner))}: {advice}")
    return FOLDERS[learner] / f"{name}.safetensors"
