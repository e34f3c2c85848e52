"""The judges that earlier releases shipped. They check the luck of the results that cite them."""

from pathlib import Path


def earlier_judges(game: str) -> list[Path]:
    """Each is named `GAME.NUMBER.safetensors`."""
    return [
        path
        for path in sorted(Path(__file__).parent.glob("*.safetensors"))
        if path.name.split(".")[0] == game
    ]
