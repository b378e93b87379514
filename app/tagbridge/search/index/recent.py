"""Remembers what was worked out for recent words, since a search asks about each many times."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """Threads may share it. Unlike `lru_cache` on a method, it does not keep its owner alive."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._new: dict[Key, Value] = {}
        self._old: dict[Key, Value] = {}

    def get(self, key: Key, work_out: Callable[[Key], Value]) -> Value:
        if (value := self._new.get(key)) is None:
            if (value := self._old.get(key)) is None:
                value = work_out(key)
            if len(self._new) >= self._most:
                self._old, self._new = self._new, {}
            self._new[key] = value
        return value
