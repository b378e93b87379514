"""CPU prefetch hint for numba kernels with random memory access."""

from typing import Any

import numpy as np

from tagbridge_models.vision.compiled import inlined, intrinsic

CACHE_LINE = 64


def _hint(_: Any, address: Any) -> Any:
    from llvmlite import ir  # type: ignore[import-untyped]
    from numba import types

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        byte_pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], kind)
        pointer = builder.inttoptr(arguments[0], byte_pointer)
        # To be read, as data, into the second cache, which can wait for more lines than the first.
        builder.call(function, [pointer, number(0), number(2), number(1)])
        return arguments[0]

    return types.int64(types.int64), generate


_prefetch_address: Any = intrinsic(_hint)


def _prefetch(array: Any, position: int) -> None:
    _prefetch_address(np.int64(array.ctypes.data) + np.int64(position) * array.itemsize)


prefetch: Any = inlined(_prefetch)
"""`prefetch(array, flat position)`. It is only a hint, so a position past the end does no harm."""
