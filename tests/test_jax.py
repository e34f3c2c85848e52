"""JAX runs in a process of its own: its threads make a fork unsafe, and other tests fork."""

import os
import subprocess
import sys

import pytest

from helpers import ROOT, needs_module

EXAMPLES = ("jax_ppo.py", "jax_search.py")
"""Those that jax_checks.py runs."""


def test_the_checks_pass():
    needs_module("jax")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/jax_checks.py"]
    quick = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=os.environ | quick, timeout=1200
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_jax_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    for name in [name for name in sys.modules if name.startswith("dragon_env.jax")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[jax\]"'):
        import dragon_env.jax  # noqa: F401
