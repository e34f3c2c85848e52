"""Finding pages, and writing Markdown into them."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent
_WRITER = "written by `python -m docs.generate`"


def find(name: str) -> Path:
    """The page or picture of that file name, in whichever folder."""
    (path,) = DOCS.rglob(name)
    return path


def link(page: Path, target: str) -> str:
    """The way from a page to a `target` such as "rules.md#the-suite"."""
    name, mark, anchor = target.partition("#")
    return Path(os.path.relpath(find(name), page.parent)).as_posix() + mark + anchor


def cite(page: Path, name: str) -> str:
    """A link from one page to another, under that one's title."""
    title = find(name).read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
    return f"[{title}]({link(page, name)})"


def with_links(page: Path, text: str) -> str:
    """Words from the code, in which each page that they name becomes a link."""
    return re.sub(r"docs/(?:\w+/)?([\w-]+\.md)", lambda named: cite(page, named[1]), text)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in (head, *rows)]
    return "".join([lines[0], "|---" * len(head) + "|\n", *lines[1:]])


def with_table(page: Path, name: str, fresh: str) -> str:
    """A page's text with a new table under the mark of that name."""
    before, mark, after = _split(page, f"<!-- {name}: {_WRITER} -->\n")
    return before + mark + fresh + re.sub(r"\A(\|.*\n)*", "", after)


def with_rest(page: Path, fresh: str) -> str:
    """A page's opening, which is written by hand, and then new text."""
    before, mark, _ = _split(page, f"<!-- The rest is {_WRITER}. -->\n")
    return f"{before}{mark}\n{fresh}"


def _split(page: Path, mark: str) -> tuple[str, str, str]:
    if mark not in (text := page.read_text(encoding="utf-8")):
        raise ValueError(f"{page} lacks the line {mark}")
    return text.partition(mark)
