"""Asking for memory ahead of its use, so that the wait for it overlaps with other work."""

from typing import Any

import numba
from llvmlite import ir

from dragon_env.jit.intrinsics import operation
from dragon_env.jit.lanes import _call

CACHE_LINE = 64


@operation(lambda array, index: None)
def prefetch(_context: Any, array: Any, _index: Any) -> Any:
    """Start to fetch an item of a contiguous array, counted through all its axes. Any index is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        to_write, nearest_cache, is_data = map(ir.IntType(32), (1, 3, 1))
        address = builder.bitcast(item, ir.IntType(8).as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_write, nearest_cache, is_data)

    return numba.void(array, numba.int64), generate
