"""Turns a catalogue's rows into one record for each picture."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from tagbridge.courtesy import courteously
from tagbridge.errors import TooLargeError
from tagbridge.formats.catalogue import tag_columns
from tagbridge.formats.catalogue.id_column import IdColumn
from tagbridge.formats.catalogue.uris import link_columns, tag_uris
from tagbridge.formats.records import Record, TagRecord
from tagbridge.formats.tables import Problem, Row, Sheet, Table, heading
from tagbridge.formats.tables.lists import split_column
from tagbridge.formats.text import distinct, fold

_MOST_TAG_COLUMNS = 1_000
_NO_ID = frozenset({"", "-", "–", "—", "?"})
_FORMULA_ERRORS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
)


@dataclass(frozen=True)
class Layout:
    """A table, and the roles of its columns. All the others are metadata."""

    table: Table
    key: IdColumn
    tags: list[int]


@dataclass(slots=True)
class _Picture:
    tags: list[str] = field(default_factory=list)
    values: dict[str, list[str]] = field(default_factory=dict)
    unread_fields: tuple[str, ...] = ()
    unread_tags: bool = False


class RecordBuilder:
    """Merges the rows with one id: all their tags, and each column's different values."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.rows_without_id: list[int] = []
        self._pictures: defaultdict[str, _Picture] = defaultdict(_Picture)
        self._keys: dict[str, str] = {}
        """The first spelling of each heading. Those that differ only in case are one key."""
        self._list_keys: set[str] = set()
        self._uris: dict[str, str] = {}

    def add(self, layout: Layout, sheet: Sheet, prefix: str) -> None:
        """`prefix` starts the item of each problem, to say which sheet it is on."""
        problems, unread = [*sheet.problems, *layout.table.problems], set(sheet.unread)
        table = _without_formula_errors(layout.table, problems, unread)
        key = layout.key.index
        columns = self._metadata_columns(table, {key, *layout.tags})
        for row in courteously(table.rows):
            if row.cells[key] not in _NO_ID:
                picture = self._pictures[row.cells[key]]
                for index, name in columns:
                    if row.cells[index]:
                        picture.values.setdefault(name, []).append(row.cells[index])
                    elif unread and (row.number, index) in unread:
                        picture.unread_fields += (name,)
                picture.unread_tags |= any((row.number, index) in unread for index in layout.tags)
            else:
                self.rows_without_id.append(row.number)
                cause = f"It names no picture in the column '{table.header[key]}'."
                problems.append((f"row {row.number}", cause))
        links = link_columns(table, layout.tags)
        if len(layout.tags) + len(links) > _MOST_TAG_COLUMNS:
            raise TooLargeError(
                f"The table has more than {_MOST_TAG_COLUMNS:,} columns of tags and their URIs. "
                "Put a picture's tags into one cell, with | between them."
            )
        for index in layout.tags:
            # `Subject 1`, `Subject 2` hold one tag a cell, so a comma there is part of a name.
            commas = len(layout.tags) == 1 or not tag_columns.is_numbered(table, index)
            tags = list(split_column(table.column(index), commas=commas))
            for row, row_tags in zip(table.rows, tags, strict=True):
                if row.cells[key] not in _NO_ID:
                    self._pictures[row.cells[key]].tags += row_tags
            for tag, uri in tag_uris(table, index, links, tags, problems):
                self._uris.setdefault(fold(tag), uri)
        self.problems += [(prefix + item, cause) for item, cause in problems]

    def records(self) -> tuple[Record, ...]:
        category = next((key for key in self._keys.values() if heading(key) == "category"), "")
        return tuple(
            Record(
                reference,
                tags=tuple(TagRecord(t, uri=self._uris.get(fold(t))) for t in distinct(found.tags)),
                category="|".join(dict.fromkeys(found.values.get(category, ()))) or None,
                metadata={key: self._value(key, cells) for key, cells in found.values.items()},
                unread_fields=tuple(key for key in found.unread_fields if key not in found.values),
                unread_tags=found.unread_tags,
            )
            for reference, found in courteously(self._pictures.items())
        )

    def _metadata_columns(self, table: Table, used: set[int]) -> list[tuple[int, str]]:
        """Each column's position and key."""
        columns, seen = [], set()
        for index, typed in enumerate(table.typed_header):
            if index not in used:
                key = self._keys.setdefault(fold(typed), typed)
                if key in seen:
                    self._list_keys.add(key)
                seen.add(key)
                columns.append((index, key))
        return columns

    def _value(self, key: str, cells: list[str]) -> str | list[str]:
        values = list(dict.fromkeys(cells))
        return values if key in self._list_keys and len(values) > 1 else "|".join(values)


def _without_formula_errors(
    table: Table, problems: list[Problem], unread: set[tuple[int, int]]
) -> Table:
    """A failed look-up leaves `#N/A`, which is no tag and no title."""

    def cleared(row: Row) -> Row:
        if _FORMULA_ERRORS.isdisjoint(row.cells):
            return row
        for index, cell in enumerate(row.cells):
            if cell in _FORMULA_ERRORS:
                place = f"row {row.number}, column {table.header[index]}"
                problems.append((place, f"It holds the spreadsheet error {cell}."))
                unread.add((row.number, index))
        return Row(row.number, tuple("" if cell in _FORMULA_ERRORS else cell for cell in row.cells))

    return replace(table, rows=tuple(map(cleared, table.rows)))
