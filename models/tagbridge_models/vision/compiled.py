"""How array kernels are compiled. numba is slow to import, so that waits for the first call."""

import functools
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_PLAIN_CALLS = 100


def kernel(function: Function) -> Function:
    """Compile at the first call, without the GIL, and keep the code for the next start.

    Kernels must be given finite numbers: assuming so lets comparisons and sums run as SIMD.
    """
    return cast(Function, _Deferred(function, _cached))


def small_kernel(function: Function) -> Function:
    """A kernel that takes about a millisecond as plain Python, and is not called by other kernels.

    Its first calls run that way, so that a short command need not import numba for it.
    """
    compiled, plain = kernel(function), iter(range(_PLAIN_CALLS))

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        is_early = "numba" not in sys.modules and next(plain, None) is not None
        return (function if is_early else compiled)(*arguments)

    return cast(Function, run)


def inlined(function: Function) -> Function:
    """A part of kernels, which is copied into each one that calls it."""
    return cast(Function, _Deferred(function, _inlined))


def intrinsic(function: Callable[..., Any]) -> Any:
    """numba's decorator of this name, for kernels that need one of LLVM's instructions."""
    return _Deferred(function, _intrinsic)


class _Deferred:
    """Stands for what one of numba's decorators makes of a function, in Python and in kernels."""

    def __init__(self, function: Callable[..., Any], decorate: Callable[[Any], Any]) -> None:
        functools.update_wrapper(self, function)
        self._make = functools.partial(decorate, function)
        self._lock = threading.Lock()
        self._made: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self._made or self._decorated())(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._decorated(), name)

    @property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target

        made, context = self._decorated(), cpu_target.typing_context
        context.refresh()
        return context.resolve_value_type(made)

    def _decorated(self) -> Any:
        with self._lock:
            self._made = self._made or self._make()
            return self._made


def _cached(function: Callable[..., Any]) -> Any:
    from tagbridge_models.vision.kernel_cache import KernelCache, numba

    compiled: Any = numba.njit(**_OPTIONS)(function)
    # Raised if neither the package's folder nor the user's cache folder can be written.
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return compiled


def _inlined(function: Callable[..., Any]) -> Any:
    from tagbridge_models.vision.kernel_cache import numba

    return numba.njit(inline="always", **_OPTIONS)(function)


def _intrinsic(function: Callable[..., Any]) -> Any:
    from tagbridge_models.vision.kernel_cache import numba

    return numba.extending.intrinsic(function)


def _population_count(_: Any, value: Any) -> Any:
    from numba import types

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


count_ones: Any = intrinsic(_population_count)
"""The number of set bits of a 64-bit word, in kernels."""
