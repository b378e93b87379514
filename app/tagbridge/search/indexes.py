"""Keeps each collection's index, and brings it up to date when it is asked for."""

import threading
from dataclasses import dataclass, field

from tagbridge.db import collections
from tagbridge.db.database import Database
from tagbridge.errors import OverloadedError
from tagbridge.search import index as states
from tagbridge.search.glossary import Glossary
from tagbridge.search.index import Index, Space
from tagbridge.search.meanings import Meanings
from tagbridge.search.vectors import VectorSearch

_PATIENCE = 60.0


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: Index | None = None
    meanings: Meanings | None = None


class Indexes:
    def __init__(self, database: Database, vectors: VectorSearch) -> None:
        self.vectors = vectors
        self._database = database
        self._lock = threading.Lock()
        self._slots: dict[int, _Slot] = {}

    def current(
        self, collection_pk: int, glossary: Glossary, space: Space | None
    ) -> tuple[Index, Meanings]:
        """A state that holds every write made before this call. Never call it in a transaction.

        Without `space`, the index may or may not hold vectors.
        """
        self.drop_deleted()
        with self._lock:
            slot = self._slots.setdefault(collection_pk, _Slot())
        if not slot.lock.acquire(timeout=_PATIENCE):
            raise OverloadedError("The collection's index is still loading. Try again shortly.")
        try:
            index = slot.index
            if index is None or (space and index.space != space):
                slot.index = None
                index = states.empty(collection_pk, space, with_codes=self.vectors.needs_codes)
            with self._database.read() as connection:
                collection = collections.get(connection, collection_pk)
                if collection.revision < index.revision:  # The database has been restored.
                    index = states.empty(collection_pk, space, with_codes=self.vectors.needs_codes)
                if collection.revision != index.revision:
                    index = states.advance(connection, index, collection)
            slot.index, meanings = index, slot.meanings
            if not (
                meanings and meanings.glossary is glossary and meanings.words is index.bags.words
            ):
                meanings = slot.meanings = Meanings(glossary, index.bags.words, meanings)
            return index, meanings
        finally:
            slot.lock.release()

    def drop_deleted(self) -> None:
        """Another process may have deleted a collection, and only the database can tell."""
        with self._lock:
            held = set(self._slots)
        with self._database.read() as connection:
            gone = held - collections.existing(connection, list(held))
        with self._lock:
            for pk in gone:
                self._slots.pop(pk, None)
