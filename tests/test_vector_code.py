"""Each hand-written vector operation gives what its twin in Python gives, also on the oldest x86-64."""

import os
import platform
import runpy

import numpy as np
import pytest

from dragon_env.jit import columns, kernel, lanes, vectors
from dragon_env.jit.interpreted import interpreted
from helpers import ROOT, run_python

RECORD = np.dtype([("cards", np.int8, 24), ("rest", np.int8, 40)])


@kernel
def on_rows(rows, out):
    first, second = vectors.load(rows, 0), vectors.load(rows, 1)
    vectors.store(out, 0, first * second + vectors.spread(rows, 2, 5))
    vectors.store(out, 1, vectors.gated(first, second) / vectors.root(vectors.repeated(16)))
    out[2, 0] = vectors.total(first)


@kernel
def on_columns(given, bits, out, table):
    values, indices, flags = columns.column(given[0]), columns.column(given[1]), columns.flags_of(bits[0])
    found, sums = columns.look_up(values, indices), columns.running_sums(values)
    near, moved = columns.look_up_16(values, indices & 15), columns.shifted(values, -3)
    columns.store_column(
        out, columns.where(flags & ~(values < indices), values * 2, columns.shifted(sums, 9))
    )
    columns.store_columns(table, 52, (found, sums, near, moved - indices, flags))
    bits[0] = columns.set_of((values >= 7) | (indices == 5))


@kernel
def on_lanes(moves, records, words, mask, out):
    out[0], out[1] = lanes.destinations_of(moves, 0x11), lanes.indices_of(records[0].cards, 3)
    out[2] = lanes.pick_cards(records[0].cards, words[0])
    for stop in range(1, len(words)):
        out[3] = 2 * out[3] + lanes.matches_among(words, 1, stop, words[stop // 2 + 9])
    lanes.drop_moves(moves, words[1], words[2])
    lanes.spread_bits(moves, 52, mask)


def cases(rng):
    def whole(low, high, shape, dtype):
        return rng.integers(low, high, shape).astype(dtype)

    rows, given = whole(-9, 9, (3, vectors.WIDTH), np.float32), whole([[-50], [0]], 64, (2, 64), np.int8)
    moves, words = whole(0, 1 << 52, 8, np.int64), whole(0, 1 << 52, 24, np.int64)
    yield on_rows, [rows, np.zeros_like(rows)]
    yield on_columns, [given, words[:1] << 12, np.zeros(64, np.int8), np.zeros((52, 5), np.int8)]
    records = whole(0, 8, 64, np.int8).view(RECORD)
    yield on_lanes, [moves, records, words, np.zeros(417, np.int8), np.zeros(4, np.int64)]


def test_the_operations_agree_with_their_twins():
    for seed in range(20):
        for compiled, given in cases(np.random.default_rng(seed)):
            ours, twins = ([one.copy() for one in given] for _ in range(2))
            compiled(*ours)
            interpreted(compiled.py_func)(*twins)
            np.testing.assert_equal(ours, twins)
            assert ours[-1].any()


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs such a processor")
def test_they_agree_without_avx_too():
    # With the name alone, Numba would still use every feature of this processor.
    env = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    code = (
        "import test_vector_code as tests; tests.test_the_operations_agree_with_their_twins(); "
        "print(tests.on_columns.targetctx.codegen().magic_tuple()[1:])"
    )
    assert run_python("-c", code, cwd=ROOT / "tests", env=env).strip() == "('x86-64', '')"


@pytest.mark.parametrize("width", [0, 24, 48])
def test_rows_of_a_width_that_cannot_work_are_refused(width, tmp_path):
    source = (ROOT / "dragon_env" / "jit" / "vectors.py").read_text(encoding="utf-8")
    (edited := tmp_path / "vectors.py").write_text(source.replace("WIDTH = 32", f"WIDTH = {width}"))
    with pytest.raises(ValueError, match=f"power of two, not {width}"):
        runpy.run_path(str(edited))
