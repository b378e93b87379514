"""Keeps the indexes of recently used collections, and brings each up to date on demand."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from tagbridge.db import collections
from tagbridge.db.database import Database
from tagbridge.errors import OverloadedError, TagbridgeError
from tagbridge.search.index import saved
from tagbridge.search.index import snapshot as states
from tagbridge.search.index.admission import Admission
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.nearest import VectorSearch
from tagbridge.search.index.saved import Held, Kind, SavedIndexes
from tagbridge.search.index.snapshot import EmbeddingSpace, Index
from tagbridge.search.index.text import snapshot as text_states
from tagbridge.search.index.text.snapshot import TextIndex

_PATIENCE = 60.0
# Loading the smallest index costs as much as loading this many items more.
_FIXED_COST = 1_000


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: Index | None = None
    expansion: QueryExpansion | None = None
    texts_lock: threading.Lock = field(default_factory=threading.Lock)
    texts: TextIndex = field(default_factory=TextIndex)
    saved: dict[Kind, Held] = field(default_factory=dict)
    """What the files hold of these."""
    used_at: float = 0.0

    def dispensability(self, moment: float) -> float:
        """A large index stays longer, so that many small collections do not push it out."""
        size = len(self.index.pks) if self.index else 0
        return (moment - self.used_at) / (size + _FIXED_COST)


class Indexes:
    def __init__(
        self, database: Database, vectors: VectorSearch, files: SavedIndexes, most: int
    ) -> None:
        self.vectors = vectors
        self._files = files
        self._saving = threading.Lock()
        self._database = database
        self._most = most
        self._lock = threading.Lock()
        self._slots: dict[int, _Slot] = {}

    def current(
        self, collection_pk: int, admission: Admission, space: EmbeddingSpace | None
    ) -> tuple[Index, QueryExpansion]:
        """A state that holds every write made before this call. Never call it in a transaction.

        Without `space`, the index may or may not hold vectors.
        """
        revision = self._drop_deleted().get(collection_pk)
        slot = self._slot(collection_pk)
        if not slot.lock.acquire(timeout=_PATIENCE):
            raise OverloadedError("The collection's index is still loading. Try again shortly.")
        try:
            if slot.index and space and slot.index.space != space:
                slot.index = None
            if slot.index and not admission.agrees_with(slot.index.admission):
                slot.index = None
            index = slot.index or self._first_state(collection_pk, slot, admission, space)
            if index.admission is not admission:
                index = replace(index, admission=admission)
            if revision is None or revision > index.revision:
                with self._database.read() as connection:
                    index = states.advance(
                        connection, index, collections.get(connection, collection_pk)
                    )
            slot.index, known, thesaurus = index, slot.expansion, admission.thesaurus
            if not (known and known.thesaurus is thesaurus and known.words is index.bags.words):
                known = slot.expansion = QueryExpansion(thesaurus, index.bags.words, known)
            return index, known
        finally:
            slot.lock.release()

    def texts(
        self, collection_pk: int, revision: int, catch_up: Callable[[int], None]
    ) -> TextIndex:
        """The words as of `revision` or later. Never call it in a transaction.

        `catch_up` stores the words that items written after some revision still lack.
        """
        slot = self._slot(collection_pk)
        if not slot.texts_lock.acquire(timeout=_PATIENCE):
            raise OverloadedError("The collection's text is still loading. Try again shortly.")
        try:
            if slot.texts.revision < 0:
                slot.texts = self._files.load(collection_pk, "words", lambda _: True) or slot.texts
                slot.saved["words"] = Held(slot.texts.revision, slot.texts.size)
            if revision > slot.texts.revision:
                catch_up(slot.texts.revision)
                with self._database.read() as connection:
                    collection = collections.get(connection, collection_pk)
                    slot.texts = text_states.advance(connection, slot.texts, collection)
            return slot.texts
        finally:
            slot.texts_lock.release()

    def save(self) -> None:
        """Write the indexes that have changed much to their files. Searches go on meanwhile."""
        with self._saving, suppress(TagbridgeError):
            with self._lock:
                slots = dict(self._slots)
            for slot in slots.values():
                if index := slot.index:
                    self._save(slot, index)

    def _save(self, slot: _Slot, index: Index) -> None:
        files, pk = self._files, index.collection_pk
        if index.size < saved.FROM_CHANGES or index.admission is None:
            files.remove(pk)
            return
        facts = {**self._facts(index.admission), "space": index.model}
        facts["verdicts"] = index.admission.verdicts()
        parts: dict[Kind, Index | TextIndex] = {"index": index, "words": slot.texts}
        for kind, state in parts.items():
            now = Held(state.revision, state.size)
            is_due = files.is_due(pk, kind, slot.saved.get(kind, Held()), now)
            if is_due and files.save(pk, kind, state, facts if state is index else None):
                slot.saved[kind] = now

    def forget_deleted(self) -> None:
        """Free the memory and the files of deleted collections."""
        with self._saving:
            self._files.keep_only(self._drop_deleted())

    def _first_state(
        self, collection_pk: int, slot: _Slot, admission: Admission, space: EmbeddingSpace | None
    ) -> Index:
        def suits(facts: dict[str, Any]) -> bool:
            wanted = {**self._facts(admission), **({"space": space.model} if space else {})}
            is_alike = all(facts[name] == value for name, value in wanted.items())
            return is_alike and admission.confirms(facts["verdicts"])

        found = self._files.load(collection_pk, "index", suits)
        index = found or states.empty(collection_pk, space, with_codes=self.vectors.needs_codes)
        slot.saved["index"] = Held(index.revision, index.size)
        return index

    def _facts(self, admission: Admission) -> dict[str, Any]:
        guards = sorted(guard.embedding_model for guard in admission.guards())
        return {"guards": guards, "codes": self.vectors.needs_codes}

    def _slot(self, collection_pk: int) -> _Slot:
        """Makes room for it. A search that still uses a dropped index is not disturbed."""
        with self._lock:
            slot = self._slots.setdefault(collection_pk, _Slot())
            slot.used_at = moment = time.monotonic()
            if (excess := len(self._slots) - self._most) > 0:
                idle = {
                    pk: other.dispensability(moment)
                    for pk, other in self._slots.items()
                    if not (other is slot or other.lock.locked() or other.texts_lock.locked())
                }
                for pk in sorted(idle, key=idle.__getitem__)[-excess:]:
                    del self._slots[pk]
        return slot

    def _drop_deleted(self) -> dict[int, int]:
        """Drop the indexes of deleted collections, and return the revisions of the others."""
        with self._lock:
            held = set(self._slots)
        with self._database.read() as connection:
            revisions = collections.revisions(connection)
        with self._lock:
            for pk in held - revisions.keys():
                self._slots.pop(pk, None)
        return revisions
