"""The fields of one request. A field that its view hides is one that no item has."""

from collections.abc import Hashable
from functools import cache, partial

from sqlalchemy import Connection

from tagbridge.db import changes, field_values
from tagbridge.db.views import view_of
from tagbridge.fields import values
from tagbridge.search.fields import columns
from tagbridge.search.fields.columns import CodedColumn, Source
from tagbridge.search.fields.dictionary import Splitter
from tagbridge.search.fields.field import Field
from tagbridge.search.index.snapshot import Index

_VIEWS_KEPT = 4


class Fields:
    def __init__(self, connection: Connection, index: Index, kind: int) -> None:
        """`kind` is the flag of images or of documents."""
        self.index = index
        self._connection = connection
        self._kind = kind
        self._view = view_of(connection)
        self._found: dict[str, Field] = {}
        self._changed = cache(partial(changes.changed, connection, index.collection_pk))

    def get(self, key: str) -> Field:
        stored = values.field_key(key)
        if stored not in self._found:
            if self._view.hides(key) or stored in map(values.field_key, self._view.hidden_fields):
                column = CodedColumn.empty(self.index)
            else:
                pk = self.index.collection_pk
                source = partial(field_values.cells, self._connection, pk, stored)
                column = self._column(("field", stored), source, partial(values.entries, stored))
            self._found[stored] = self._seen(stored, column)
        return self._found[stored]

    def exists(self, key: str) -> bool:
        return self.get(key).exists

    def folders(self) -> Field:
        """Each item's folder, whose entries are that folder and all above it."""
        source = partial(field_values.folders, self._connection, self.index.collection_pk)
        return self._seen("", self._column("folders", source, _folder_and_parents))

    def _column(self, name: Hashable, source: Source, split: Splitter) -> CodedColumn:
        return columns.current(self.index, name, source, split, self._changed)

    def _seen(self, key: str, column: CodedColumn) -> Field:
        """Kept for as long as neither the column nor the visible rows change."""
        flags, hides_private = self.index.flags.buffer, self._view.hides_private
        name = (id(flags), self._kind, hides_private)
        if (kept := column.seen.get(name)) is None:
            visible = self.index.flagged(self._kind)
            field = Field.of(
                key, column.codes, column.dictionary, visible, hides_private=hides_private
            )
            if len(column.seen) >= _VIEWS_KEPT:
                column.seen.clear()
            # Holding the flags keeps any other array from taking their id.
            kept = column.seen[name] = (field, flags)
        found: Field = kept[0]
        return found


def _folder_and_parents(folder: str) -> list[str]:
    names = folder.split("/")
    return ["/".join(names[:end]) for end in range(1, len(names) + 1)]
