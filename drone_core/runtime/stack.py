"""Scratch arrays for kernels. The compiler knows that nothing else overlaps one on the stack,
so it vectorises freely, and can keep it in registers."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64  # bytes


def _on_stack(_: Any, size: Any, kind: Any) -> Any:
    """An array of a constant size, not cleared, which lasts until the calling kernel returns."""
    array_type = types.Array(kind.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item, count = context.get_data_type(kind.dtype), size.literal_value
        data = cgutils.alloca_once(builder, item, count)
        data.align = CACHE_LINE
        array, step = context.make_array(array_type)(context, builder), context.get_abi_sizeof(item)
        shape, strides = ([context.get_constant(types.intp, n)] for n in (count, step))
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=step, meminfo=None
        )
        return array._getvalue()

    return array_type(size, kind), generate


on_stack: Any = intrinsic(prefer_literal=True)(_on_stack)
