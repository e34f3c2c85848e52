"""Our agents and examples use only what a user can: the names in docs/api.md."""

import ast
import re

import pytest

from generate import names, public
from helpers import ROOT

DOCUMENTED = {module: names.names_in(module) for module in public.MODULES}


def names_used(source, packages):
    """Each dotted name from these packages that some code imports, or reaches through an imported package."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            dotted = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            dotted = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            dotted = [ast.unparse(node)] if isinstance(node, ast.Attribute) else []
        yield from (
            name for name in dotted if name.split(".")[0] in packages and re.fullmatch(r"[\w.]+", name)
        )


def is_documented(name):
    parts = name.split(".")
    depth = 2 if ".".join(parts[:2]) in DOCUMENTED else 1
    inside = parts[depth:]
    return not inside or (inside[0] in DOCUMENTED[".".join(parts[:depth])] and "._" not in ".".join(inside))


def private_names(source, packages=("dragon_env",)):
    return sorted({name for name in names_used(source, packages) if not is_documented(name)})


@pytest.mark.parametrize("folder", ["dragon_agents", "examples"])
def test_only_documented_names_are_used(folder):
    packages = ("dragon_env", "dragon_agents") if folder == "examples" else ("dragon_env",)
    found = {
        path.name: private_names(path.read_bytes(), packages)
        for path in (ROOT / "agents" / folder).glob("*.py")
    }
    assert found
    assert {name: private for name, private in found.items() if private} == {}


def test_a_private_name_is_noticed():
    source = "import dragon_env.engine\nfrom dragon_env.sb3 import Batch, make_vec_env\ndragon_env.files"
    assert private_names(source) == ["dragon_env.engine", "dragon_env.files", "dragon_env.sb3.Batch"]
