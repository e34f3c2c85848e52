"""The weights that come with the package, each beside the settings that trained it."""

from pathlib import Path

FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.safetensors"))


def weights_file(name: str) -> Path:
    if name not in names():
        raise ValueError(
            f"no weights ship for {name}, only for {', '.join(names())}: "
            "train some with dragon-train, and give that run's path"
        )
    return FOLDER / f"{name}.safetensors"
