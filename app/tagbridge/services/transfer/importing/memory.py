"""Keeps Python's garbage collector from stopping the server while a catalogue is read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 10**9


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
