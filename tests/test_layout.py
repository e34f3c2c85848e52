"""Imports run one way, and the light ones stay light."""

import graphlib
import subprocess
import sys

import grimp
import pytest
from importlinter.cli import lint_imports

from helpers import ROOT


def test_each_part_imports_only_from_those_before_it(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert lint_imports(no_cache=True) == 0


@pytest.mark.parametrize("package", ["dragon_env", "dragon_agents"])
def test_no_modules_import_each_other_in_a_circle(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    imports.get("dragon_env.states", set()).discard("dragon_env.search.solver")  # as in pyproject.toml
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_importing_the_package_loads_no_heavy_library():
    heavy = {"torch", "jax", "inspect_ai", "PIL", "matplotlib", "pygame", "scipy.stats"}
    code = (
        f"import sys, dragon_env, dragon_agents.cli; sys.exit(', '.join(sys.modules.keys() & {heavy}) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""
