"""Keeps Python's garbage collector from stopping the server during a large import."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 10**9
_LARGE_PLAN = 10_000


@contextmanager
def no_full_collections() -> Iterator[None]:
    """For a block that makes millions of objects and keeps them. Young garbage still goes.

    Each time their number grew by a quarter, every thread would stop for tenths of a second.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        if old != _NEVER:  # Otherwise another import set it, and will put it back.
            gc.set_threshold(young, middle, old)


@contextmanager
def set_aside(entries: int) -> Iterator[None]:
    """Within the block, the collector passes over the objects that exist now, if the plan is large.

    Enter it before `no_full_collections` ends, or the collection that was put off runs at once.
    """
    if entries < _LARGE_PLAN:
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
