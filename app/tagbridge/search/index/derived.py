"""What searches load beside an index when they first need it, such as a metadata column."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

MOST_PARTS = 128
MOST_BYTES = 1_500_000_000


class Part(Protocol):
    @property
    def nbytes(self) -> int:
        """Roughly. A part of 0 bytes is not kept."""


P = TypeVar("P", bound=Part)


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    part: Any = None
    nbytes: int = 0


class Derived:
    """All states of an index share it, and it goes with them. The least used parts go sooner."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()

    @property
    def nbytes(self) -> int:
        with self._lock:
            return sum(slot.nbytes for slot in self._slots.values())

    def current(self, name: Hashable, advance: Callable[[P | None], P]) -> P:
        """`advance` gets the kept part, if any. Others who ask for this name wait meanwhile."""
        with self._lock:
            slot = self._slots.setdefault(name, _Slot())
            self._slots.move_to_end(name)
        try:
            with slot.lock:
                slot.part = part = advance(slot.part)
                slot.nbytes = part.nbytes
                return part
        finally:
            self._trim(name, slot)

    def _trim(self, name: Hashable, used: _Slot) -> None:
        with self._lock:
            slots = self._slots
            if not used.nbytes and slots.get(name) is used:
                del slots[name]
            total = sum(slot.nbytes for slot in slots.values())
            while len(slots) > MOST_PARTS or (total > MOST_BYTES and len(slots) > 1):
                total -= slots.popitem(last=False)[1].nbytes
