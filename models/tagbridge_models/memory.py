"""Gives freed memory back to the system."""

import ctypes
import sys


def return_freed_memory() -> None:
    """Loading frees hundreds of megabytes, which glibc would keep for the life of the process."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
