"""Reads a catalogue: a table with a row for each picture, or one of our own exports."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tagbridge.errors import InvalidInputError
from tagbridge.formats import exports
from tagbridge.formats.names import NameIndex, split_suffix
from tagbridge.formats.records import DocumentRecord, Record, TagRecord
from tagbridge.formats.tables import Table, heading, read_rows, split_lists, to_table

_TAG_HEADINGS = frozenset({"tags", "keywords", "subjects"})
_TAG_WORDS = _TAG_HEADINGS | {"tag", "keyword", "subject"}
_LINK_WORDS = frozenset({"url", "urls", "uri", "uris", "id", "ids", "count"})
_FILE_WORDS = frozenset({"file", "filename", "path", "filepath", "image", "photo", "picture"})
_ID_WORDS = frozenset({"id", "identifier"})


@dataclass(frozen=True)
class Catalogue:
    records: tuple[Record, ...]
    documents: tuple[DocumentRecord, ...] = ()
    id_column: str | None = None
    tags_column: str | None = None
    rows_without_id: tuple[int, ...] = ()


def read_catalogue(
    data: bytes, images: NameIndex, id_column: str | None = None, tags_column: str | None = None
) -> Catalogue:
    """`images` holds the ids known so far, which show the column that names the pictures."""
    if exports.is_jsonl(data):
        return Catalogue(*exports.read_jsonl(data))
    chosen = {heading(name) for name in (id_column, tags_column) if name}
    table = to_table(read_rows(data), chosen or _TAG_HEADINGS | {"tag"})
    if exports.is_csv(table):
        return Catalogue(exports.read_csv(table))
    if not table.rows:
        raise InvalidInputError("The catalogue has a header but no rows.")
    tags = _named(table, tags_column) if tags_column else _find_tags(table)
    key = _named(table, id_column) if id_column else _find_id(table, images, tags)
    if split_suffix(table.header[key])[1] or images.closest(table.header[key]):
        raise InvalidInputError(
            f"The catalogue starts with '{table.header[key]}', an image, where a header should "
            "be. Add a first row that names the columns, such as: file,tags"
        )
    return Catalogue(
        _records(table, key, tags),
        id_column=table.header[key],
        tags_column=None if tags is None else table.header[tags],
        rows_without_id=tuple(row.number for row in table.rows if not row.cells[key]),
    )


def _records(table: Table, key: int, tags: int | None) -> tuple[Record, ...]:
    """Rows with one id are merged: all their tags, and each column's different values."""
    tag_lists = [()] * len(table.rows) if tags is None else split_lists(table.column(tags))
    words: defaultdict[str, dict[str, None]] = defaultdict(dict)
    fields: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for row, row_tags in zip(table.rows, tag_lists, strict=True):
        if not (reference := row.cells[key]):
            continue
        words[reference].update(dict.fromkeys(row_tags))
        metadata = fields[reference]
        for index, (name, cell) in enumerate(zip(table.header, row.cells, strict=True)):
            if cell and index not in (key, tags):
                if name not in metadata:
                    metadata[name] = cell
                elif f"|{cell}|" not in f"|{metadata[name]}|":
                    metadata[name] += f"|{cell}"
    category = next((table.header[index] for index in table.find(["category"])), "")
    return tuple(
        Record(
            reference,
            tags=tuple(map(TagRecord, words[reference])),
            category=metadata.get(category),
            metadata=metadata,
        )
        for reference, metadata in fields.items()
    )


def _named(table: Table, name: str) -> int:
    if name in table.header:
        return table.header.index(name)
    if found := table.find([heading(name)]):
        return found[0]
    raise InvalidInputError(
        f"The catalogue has no column '{name}'. Its columns are: {', '.join(table.header)}."
    )


def _find_tags(table: Table) -> int | None:
    candidates = table.find(_TAG_HEADINGS) or [
        index
        for index in range(len(table.header))
        if _words(table, index) & _TAG_WORDS and not _words(table, index) & _LINK_WORDS
    ]
    candidates = [index for index in candidates if any(table.column(index))] or candidates[:1]
    if len(candidates) > 1:
        raise _ambiguous(table, "tags", candidates)
    return candidates[0] if candidates else None


def _find_id(table: Table, images: NameIndex, tags: int | None) -> int:
    """The column that names the most images; while there are none, the one that looks the part."""
    columns = [i for i in range(len(table.header)) if i != tags and any(table.column(i))]
    joins = {index: _join(table.column(index), images) for index in columns}
    counts = {index: len({name for _, name in join}) for index, join in joins.items()}
    if most := max(counts.values(), default=0):
        candidates = [index for index in columns if counts[index] == most]
        if all(joins[index] == joins[candidates[0]] for index in candidates):
            return _likely_ids(table, candidates)[0]
    else:
        candidates = columns
    likely = _likely_ids(table, candidates)
    if len(likely) != 1:
        raise _ambiguous(table, "id", likely)
    return likely[0]


def _join(cells: Sequence[str], images: NameIndex) -> set[tuple[int, str]]:
    """Each (row, image id) that a column would pair."""
    found = {cell: images.closest(cell) for cell in set(cells) if cell}
    return {(row, name.text) for row, cell in enumerate(cells) for name in found.get(cell, ())}


def _likely_ids(table: Table, columns: list[int]) -> list[int]:
    """Narrow the columns by one sign after another, ignoring a sign that none of them shows."""

    def share(cells: Iterable[object]) -> float:
        return sum(map(bool, cells)) / len(table.rows)

    for sign in (
        lambda index: share(split_suffix(cell)[1] for cell in table.column(index)) > 0.5,
        lambda index: share(set(table.column(index))) > 0.9,
        lambda index: not _words(table, index) & {"url", "uri", "link"},
        lambda index: _words(table, index) & _ID_WORDS,
        lambda index: _words(table, index) & _FILE_WORDS,
    ):
        columns = list(filter(sign, columns)) or columns
    return columns


def _words(table: Table, index: int) -> set[str]:
    return set(heading(table.header[index]).replace(":", " ").split())


def _ambiguous(table: Table, role: str, candidates: Sequence[int]) -> InvalidInputError:
    names = ", ".join(
        f"'{table.header[index]}'" for index in candidates or range(len(table.header))
    )
    return InvalidInputError(
        f"Cannot tell which column of the catalogue holds the {role}. Candidates: {names}. "
        f"Choose one with {role}_column (--{role}-column on the command line)."
    )
