import ast
import dis
import errno
import gc
import importlib
import json
import os
import sys
import types
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pytest

from dragon_env import Game, States, jit, solve
from dragon_env.engine.game import position_in
from dragon_env.engine.moves import play
from dragon_env.engine.position import progress
from dragon_env.jit import cache, helper, pipeline
from dragon_env.jit.fingerprint import fingerprint
from helpers import ROOT, run_python
from plain import STOCK_ACTION

CALLEE = """
from dragon_env.compiled import helper

FACTOR = 2

@helper
def scale(number):
    return FACTOR * number
"""
PROBE = """
from callee import scale
from dragon_env.compiled import kernel

@kernel
def probe(number):
    return scale(number)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "callee.py").write_text(CALLEE)
    (tmp_path / "probe.py").write_text(PROBE)
    return tmp_path


def imported():
    """The kernel as a new process would have it."""
    for name in ("callee", "probe"):
        sys.modules.pop(name, None)
    return importlib.import_module("probe").probe


def call(probe):
    return probe(7), "cached" if probe.stats.cache_hits else "compiled"


def edit_callee(folder, factor):
    (folder / "callee.py").write_text(CALLEE.replace("2", str(factor)))


def test_the_cache_is_used_until_a_callee_in_another_file_changes(folder):
    assert [call(imported()), call(imported())] == [(14, "compiled"), (14, "cached")]
    edit_callee(folder, 3)
    assert call(imported()) == (21, "compiled")
    assert len(list(folder.glob("__pycache__/*.nbc"))) == 1


def test_venvs_with_other_versions_keep_each_others_entries(folder, monkeypatch):
    def under(numpy):
        for module in ("cache", "fingerprint"):
            monkeypatch.setattr(f"dragon_env.jit.{module}.VERSIONS", (numba.__version__, numpy))
        return call(imported())[1]

    assert [under(numpy) for numpy in ("1.26", "2.4") * 2] == ["compiled", "compiled", "cached", "cached"]


def compiler_of(probe):
    assert probe(7) == 14
    (compiled,) = probe.overloads.values()
    return "ours" if isinstance(compiled.library, pipeline._KernelLibrary) else "Numba's"


def test_our_compiler_and_numbas_private_options_are_on(folder):
    """If this fails under a new release of Numba, all still works, but a first use is much slower."""
    assert compiler_of(imported()) == "ours"
    assert jit._OPTIONS.keys() >= {"_nrt", "no_cfunc_wrapper"}
    assert jit._INLINED.keys() == {"no_cpython_wrapper", "forceinline"}
    assert isinstance(imported()._cache._cache_file, cache._Entries)
    known = numba.core.compiler_machinery._pass_registry._registry
    assert {one.name() for one in known} >= pipeline._NEEDLESS_PASSES


def test_the_switch_selects_numbas_compiler_and_not_what_ours_cached(folder, monkeypatch):
    call(imported())
    monkeypatch.setenv("DRAGON_QUICK_COMPILER", "0")
    options = {name: value for name, value in jit._OPTIONS.items() if name != "pipeline_class"}
    monkeypatch.setattr(jit, "_OPTIONS", options | jit._quick_compiler())
    assert (compiler_of(probe := imported()), call(probe)) == ("Numba's", (14, "compiled"))
    monkeypatch.setenv("DRAGON_QUICK_COMPILER", "off")
    with pytest.raises(ValueError, match="must be 0 or 1, not 'off'"):
        jit._quick_compiler()


@pytest.mark.parametrize(
    "name",
    [
        "numba.core.codegen.RuntimeLinker.PREFIX",
        "llvmlite.binding.newpassmanagers.ModulePassManager.add_constant_merge_pass",
    ],
)
def test_where_a_private_name_is_gone_numbas_compiler_takes_over(folder, monkeypatch, name):
    has_all_names = pipeline._has_all_names

    def without_it(compiler):
        with monkeypatch.context() as patch:
            patch.delattr(name)
            return has_all_names(compiler)

    monkeypatch.setattr(pipeline, "_has_all_names", without_it)
    monkeypatch.setattr(pipeline.QuickCompiler, "_is_supported", None)
    assert compiler_of(imported()) == "Numba's"


def test_our_compiler_checks_every_name_that_it_uses():
    def of_kind(kind, tree):
        return [node for node in ast.walk(tree) if isinstance(node, kind)]

    def names_in(tree):
        functions = of_kind(ast.FunctionDef, tree)
        return {node.attr for node in of_kind(ast.Attribute, tree)} | {node.name for node in functions}

    tree = ast.parse(Path(pipeline.__file__).read_text(encoding="utf-8"))
    (check,) = [node for node in tree.body if getattr(node, "name", "") == "_used_names"]
    checked = names_in(check).union(*(str(node.value).split() for node in of_kind(ast.Constant, check)))
    used = set().union(*map(names_in, of_kind(ast.ClassDef, tree)))
    pythons = {"opname"}.union(*map(dir, (str, gc, dis, types, types.CodeType, types.FunctionType)))
    ours = (
        "_function _in_circle _inlined _is_supported _link_called _link_inlined _needless _optimize_fully "
        "_pass_builder called code is_large symbol"
    )
    assert used - pythons - checked == set(ours.split())


SCALE = "\n@helper\ndef scale(number):\n    return "
WAYS_TO_HOLD_A_NUMBER = {
    "slice": "PART = slice(0, 2)" + SCALE + "PART.stop * number",
    "enum": "import enum\nclass Size(enum.Enum):\n    BIG = 2" + SCALE + "Size.BIG.value * number",
    "default": "import typing\nclass Pair(typing.NamedTuple):\n    a: int\n    b: int = 2"
    + (SCALE + "Pair(number).b * number"),
    "module": "import types\nouter = types.ModuleType('outer')\nouter.inner = types.ModuleType('inner')\n"
    + ("outer.inner.FACTOR = 2" + SCALE + "outer.inner.FACTOR * number"),
    "builtin": "import math\nrounded = (math.floor, math.ceil)[2 % (1 + 1)]"
    + SCALE
    + "rounded(5 / (1 + 1)) * number",
    "overload": "import numba.extending\ndef factor(): ...\n"
    + ("numba.extending.overload(factor)(lambda: lambda: 2)" + SCALE + "factor() * number"),
}


@pytest.mark.parametrize("way", WAYS_TO_HOLD_A_NUMBER)
def test_the_fingerprint_notices_a_change_wherever_a_number_is_held(folder, way):
    def fingerprint_with(factor):
        source = "from dragon_env.compiled import helper\n" + WAYS_TO_HOLD_A_NUMBER[way].replace("2", factor)
        (folder / "callee.py").write_text(source)
        return fingerprint(imported())

    assert fingerprint_with("2") == fingerprint_with("2") != fingerprint_with("3")


def test_a_constant_slice_is_part_of_the_fingerprint():
    """Python 3.14 stores `a[1:3]` so."""

    def holding(part):
        def function():
            return 1

        function.__code__ = function.__code__.replace(co_consts=(*function.__code__.co_consts, part))
        return fingerprint(function)

    assert holding(slice(1, 3)) == holding(slice(1, 3)) != holding(slice(1, 4))


def test_a_kernel_that_uses_what_cannot_be_hashed_is_not_cached_and_says_so(folder, caplog):
    source = (
        "import numba.extending\nfrom dragon_env.compiled import helper\n"
        "class Holder:\n    factor = 2\nreal = Holder()\n"
        "@numba.extending.intrinsic\ndef factor(context):\n"
        "    return numba.int64(), lambda context, *_: context.get_constant(numba.int64, real.factor)"
    )
    (folder / "callee.py").write_text(source + SCALE + "factor() * number")
    assert [call(imported()), call(imported())] == [(14, "compiled"), (14, "compiled")]
    assert "probe is compiled anew in every process" in caplog.text
    assert "Holder" in caplog.text
    (folder / "callee.py").write_text(source + SCALE + "2 * number.real")  # an attribute, not that global
    assert [call(imported()), call(imported())] == [(14, "compiled"), (14, "cached")]


@pytest.mark.parametrize("lines_inlined", [0, 10_000])
def test_helpers_print_recurse_and_serve_plain_numba_functions(monkeypatch, capsys, lines_inlined):
    monkeypatch.setattr("dragon_env.jit.pipeline._MOST_LINES_INLINED", lines_inlined)

    @helper
    def doubled(number):
        print("doubling", number)
        return 2 * number

    @helper
    def is_even(number):
        return True if number == 0 else is_odd(number - 1)

    @helper
    def is_odd(number):
        return False if number == 0 else is_even(number - 1)

    @helper
    def all_of_them(number):
        return doubled(number) + is_even(number)

    assert numba.njit(lambda number: all_of_them(number))(4) == 9
    assert all_of_them(7) == 14
    assert capsys.readouterr().out == "doubling 4\ndoubling 7\n"
    assert gc.isenabled()


def test_an_edit_after_the_import_does_not_file_old_code_under_its_name(folder):
    probe = imported()
    edit_callee(folder, 3)
    assert [call(probe), call(imported())] == [(14, "compiled"), (21, "compiled")]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[::-1]])
def test_a_damaged_entry_is_compiled_again(folder, damage):
    call(imported())
    (entry,) = folder.glob("__pycache__/*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [call(imported()), call(imported())] == [(14, "compiled"), (14, "cached")]


def test_a_full_disk_only_costs_the_cache(folder, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert call(imported()) == (14, "compiled")
    assert not list(folder.glob("__pycache__/*"))


def test_without_numbas_private_classes_its_public_cache_is_as_safe(folder, monkeypatch):
    def gone(*_):
        raise ImportError

    monkeypatch.setattr(cache, "_attach_cache", gone)
    assert [call(imported()), call(imported())] == [(14, "compiled"), (14, "cached")]
    edit_callee(folder, 3)
    assert call(imported()) == (21, "compiled")


def test_kernels_work_where_no_cache_folder_can_be_made(folder, monkeypatch):
    # Files in the folders' places stop root too, which permissions would not.
    for blocked in ("__pycache__", "home"):
        (folder / blocked).touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(folder / "home"))
    assert call(imported())[0] == 14


def test_compiling_is_announced_once_on_standard_error(tmp_path):
    code = (
        "import sys; sys.stderr = sys.stdout; import numpy as np; from dragon_env.engine import deals; "
        "deals.numbered_deck(1); deals.training_deal(np.uint64(1), np.uint64(1))"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [run_python("-c", code, env=env).count("compiling") for _ in range(2)] == [1, 0]


def test_python_can_call_a_helper():
    game, twin = Game("dragon", 1), Game("dragon", 1)
    play(position_in(game)[0], STOCK_ACTION)
    twin.play(STOCK_ACTION)
    assert (game.table, progress(position_in(game)[0])) == (twin.table, twin.progress)


def a_bit_of_everything():
    found = []
    for game, env_id in (("dragon", "DragonSolitaire-v0"), ("klondike3", "KlondikeDraw3-v0")):
        env = gym.make(env_id, mask="useful", repeats="mask", autoplay=True)
        observation, info = env.reset(seed=1)
        for step in range(15):
            moves = np.flatnonzero(info["action_mask"])
            observation, reward, _, _, info = env.step(moves[step % len(moves)] if len(moves) else 0)
            found += [moves.tolist(), reward]
        worlds = States.sample(game, States.deal(game, [1]).observe(), 2).children(shortcuts=True).states
        found += [observation.tolist(), worlds.keys.tolist(), solve(Game(game, 1), 100).actions]
        found += [rows.tolist() for rows in worlds[0].observe("cards").values()]
    return found


def test_kernels_run_as_python_and_give_the_same():
    code = "import json, test_jit; print(json.dumps(test_jit.a_bit_of_everything()))"
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert (
        json.loads(run_python("-W", "error", "-c", code, cwd=ROOT / "tests", env=env))
        == a_bit_of_everything()
    )
