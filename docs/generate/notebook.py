"""The tour as a notebook."""

from pathlib import Path

import jupytext

from .pages import find


def fresh_files() -> dict[Path, str]:
    page = find("tour.md")
    notebook = jupytext.read(page)
    notebook.metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # they are random otherwise
    return {page.with_suffix(".ipynb"): jupytext.writes(notebook, "ipynb") + "\n"}
