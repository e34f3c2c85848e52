import os
import shutil

import pytest

from helpers import ROOT, run_python

PROBE = """
from dragon_env.engine.deals import mix
from dragon_env.engine.jit import kernel

@kernel
def probe():
    return mix(1)
"""
CALL = "from probe import probe; print(probe(), sum(probe.stats.cache_hits.values()))"


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(
        ROOT / "dragon_env", tmp_path / "dragon_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "probe.py").write_text(PROBE)
    return tmp_path


def test_the_cache_is_used_until_a_callee_in_another_file_changes(folder):
    first, hits = run_python("-c", CALL, cwd=folder).split()
    assert (hits, run_python("-c", CALL, cwd=folder).split()) == ("0", [first, "1"])
    deals = folder / "dragon_env" / "engine" / "deals.py"
    deals.write_text(deals.read_text().replace("0xBF58476D1CE4E5B9", "3"))
    assert run_python("-c", CALL, cwd=folder).split()[0] != first


def test_kernels_work_where_no_cache_folder_can_be_made(folder):
    # Files in the folders' places stop root too, which permissions would not.
    for blocked in (
        folder / "__pycache__",
        folder / "dragon_env" / "engine" / "__pycache__",
        folder / "home",
    ):
        blocked.touch()
    home = str(folder / "home")
    env = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": home}
    assert run_python("-c", CALL, cwd=folder, env=env).split() == [str(0x5692161D100B05E5), "0"]
