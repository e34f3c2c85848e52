"""The site, made from the repository's own Markdown: `sphinx-build -W -c docs . build/site`.

The source folder is the repository's root, so a relative link leads to the same place here as there.
"""

import re
import runpy
import shutil
from pathlib import Path

from sphinx.application import Sphinx

DOCS = Path(__file__).parent

project = "Dragon Solitaire"
author = copyright = "The Dragon Solitaire authors"
release = runpy.run_path(str(DOCS.parent / "dragon_env" / "version.py"))["__version__"]

extensions = ["myst_parser", "sphinx_copybutton"]
root_doc = "README"
source_suffix = {".md": "markdown", ".py": "markdown"}  # see `show_script`
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**.md", "agents/examples/*.py"]
exclude_patterns = [".*", "build", "runs"]
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4
smartquotes = False  # it would turn the -- of a flag into a dash

html_theme = "furo"
html_title = f"{project} {release}"
html_css_files = ["site.css"]
html_static_path = ["site.css"]
html_copy_source = False
html_use_index = False


def sidebar() -> str:
    """A toctree for each heading of index.md, with the pages that its list links to."""
    trees = []
    for part in (DOCS / "index.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        links = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", part, re.MULTILINE)
        entries = "".join(f"{title} <docs/{page}>\n" for title, page in links)
        trees.append(f"\n```{{toctree}}\n:hidden:\n:caption: {part.splitlines()[0]}\n\n{entries}```\n")
    return "".join(trees)


def show_script(path: Path, code: str) -> str:
    return f"# `{path.name}`\n\n````python\n{code}````\n"


def without_folder_links(path: Path, text: str) -> str:
    """The site has no page for a folder."""
    link = r"\[([^]]*)\]\(([^)#:]+)\)"
    return re.sub(link, lambda found: found[1 if (path.parent / found[2]).is_dir() else 0], text)


def adapt(app: Sphinx, name: str, source: list[str]) -> None:
    """Add what only the site needs, so that the pages can stay plain Markdown."""
    path, unlisted = Path(app.env.doc2path(name)), "---\norphan: true\n---\n"
    text = (show_script if path.suffix == ".py" else without_folder_links)(path, source[0])
    if path.suffix == ".py" or name == "docs/index":
        text = unlisted + text
    source[0] = text + sidebar() if name == root_doc else text


def add_front_page(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt)
    app.connect("build-finished", add_front_page)
