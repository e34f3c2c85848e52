"""Writing a report into a folder."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dragon_env.files import write_atomically


def save_report(report: Any, figures: Mapping[str, Any], folder: str | Path) -> None:
    """Its table in three formats, and each figure, by its name, in two."""
    files: dict[str, str | bytes] = {
        "table.md": report.markdown(),
        "table.csv": report.csv(),
        "table.tex": report.latex(),
    }
    for name, figure in figures.items():
        for kind in ("png", "pdf"):
            figure.savefig(picture := io.BytesIO(), format=kind, dpi=150)
            files[f"{name}.{kind}"] = picture.getvalue()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(Path(folder) / name, content)
