"""Decides what kind of catalogue a file is, and which of its sheets are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tagbridge.errors import InvalidInputError
from tagbridge.formats import exports
from tagbridge.formats.catalogue import id_column as ids
from tagbridge.formats.catalogue import tag_columns
from tagbridge.formats.catalogue.rows import Layout, RecordBuilder
from tagbridge.formats.names import NameIndex, split_suffix
from tagbridge.formats.records import DocumentRecord, Record
from tagbridge.formats.tables import Problem, Sheet, Table, heading, read_sheets, to_table
from tagbridge.formats.tables.table import SAMPLE_ROWS


@dataclass(frozen=True)
class Catalogue:
    records: tuple[Record, ...]
    documents: tuple[DocumentRecord, ...] = ()
    id_column: str | None = None
    tags_column: str | None = None
    """Several are joined by commas."""
    rows_without_id: tuple[int, ...] = ()
    """Their numbers. Each is in `problems` too."""
    problems: list[Problem] = field(default_factory=list)
    """Every row, cell, column and sheet that is not used, with the reason."""
    is_export: bool = False
    """Whether Tagbridge wrote the file. Its ids are then exact, not names or stems to match."""
    other_id_columns: tuple[str, ...] = ()
    """Metadata keys that could also name the pictures, when no picture confirmed `id_column`."""
    unread_ids: tuple[str, ...] = ()
    """What the rows of hidden sheets name. To hide a row is not to take it back."""


def read_catalogue(
    data: bytes,
    images: NameIndex,
    id_column: str | None = None,
    tags_column: str | Sequence[str] | None = None,
) -> Catalogue:
    """`images` holds the ids known so far, which show the column that names the pictures.

    `tags_column` may name several columns, as a list or with commas between them.
    """
    if exports.is_jsonl(data):
        lines = exports.read_jsonl(data)
        return Catalogue(
            lines.records, lines.documents, problems=lines.problems, is_export=lines.is_export
        )
    sheets = read_sheets(data)
    options = _Options(images, id_column, tag_columns.as_names(tags_column))
    found: dict[str, Catalogue | Layout | InvalidInputError] = {}
    for sheet in sheets:
        if sheet is sheets[0] or (sheet.rows and not sheet.hidden):
            try:
                found[sheet.name] = _recognise(sheet, options)
            except InvalidInputError as error:
                found[sheet.name] = error
    # The fullest sheet may be a thesaurus or a list of artists, so one that names pictures wins.
    name = next((name for name, kind in found.items() if _names_pictures(kind)), sheets[0].name)
    main = found[name]
    if isinstance(main, InvalidInputError):
        raise main
    if isinstance(main, Layout):
        return _merge_sheets(sheets, found, main)
    cause = f"Only one sheet of an export is read, here '{name}'."
    main.problems.extend((f"sheet {s.name}", cause) for s in sheets if s.rows and s.name != name)
    return main


@dataclass(frozen=True)
class _Options:
    images: NameIndex
    id_column: str | None
    tags_columns: Sequence[str]


def _recognise(sheet: Sheet, options: _Options) -> Catalogue | Layout:
    """An export, read whole; or the roles of an ordinary table's columns."""
    named = [*filter(None, [options.id_column]), *options.tags_columns]
    chosen = {heading(part) for name in named for part in (name, *name.split(","))}
    table = to_table(sheet.rows, chosen or tag_columns.HEADINGS | {"tag", "keyword"})
    if exports.is_table(table) or exports.is_csv(table):
        read = exports.read_table(table) if exports.is_table(table) else exports.read_csv(table)
        problems = [*sheet.problems, *table.problems, *read.problems]
        return Catalogue(read.records, problems=problems, is_export=True)
    if not table.rows:
        raise InvalidInputError("The catalogue has a header but no rows.")
    tags = tag_columns.choose(table, options.tags_columns)
    key = ids.choose(table, options.id_column, options.images, tags)
    _check_header(table, key.index, options.images)
    return Layout(table, key, tags)


def _check_header(table: Table, key: int, images: NameIndex) -> None:
    if split_suffix(table.header[key])[1] or images.closest(table.header[key]):
        raise InvalidInputError(
            f"The catalogue starts with '{table.header[key]}', an image, where a header should "
            "be. Add a first row that names the columns, such as: file,tags"
        )


def _names_pictures(kind: Catalogue | Layout | InvalidInputError) -> bool:
    return isinstance(kind, Catalogue) or (isinstance(kind, Layout) and kind.key.confirmed)


def _merge_sheets(
    sheets: Sequence[Sheet], found: dict[str, Catalogue | Layout | InvalidInputError], main: Layout
) -> Catalogue:
    builder = RecordBuilder()
    several = sum(bool(sheet.rows) for sheet in sheets) > 1
    for sheet in sheets:
        kind = found.get(sheet.name)
        if isinstance(kind, Layout) and (kind is main or _continues(kind, main)):
            builder.add(kind, sheet, f"sheet {sheet.name}, " if several else "")
        elif sheet.rows:
            builder.problems.append((f"sheet {sheet.name}", _why_unread(kind)))
    tags = dict.fromkeys(main.table.typed_header[index] for index in main.tags)
    return Catalogue(
        builder.records(),
        id_column=main.table.header[main.key.index],
        tags_column=", ".join(tags) or None,
        rows_without_id=tuple(builder.rows_without_id),
        problems=builder.problems,
        other_id_columns=tuple(main.table.header[index] for index in main.key.others),
        unread_ids=tuple(
            id for sheet in sheets if sheet.name not in found for id in _ids_in(sheet, main)
        ),
    )


def _ids_in(sheet: Sheet, main: Layout) -> list[str]:
    """The cells below the heading of the main sheet's id column, if this sheet has it too."""
    name = heading(main.table.header[main.key.index])
    for position, row in enumerate(sheet.rows[:SAMPLE_ROWS]):
        if name in (headings := list(map(heading, row.cells))):
            cells = (below.cells[headings.index(name)] for below in sheet.rows[position + 1 :])
            return list(filter(None, cells))
    return []


def _continues(other: Layout, main: Layout) -> bool:
    """Whether another sheet describes pictures too. A list of artists may also have an `id`."""
    if ids.holds_file_names(other.table, other.key.index):
        return True
    ours, theirs = (list(map(heading, layout.table.header)) for layout in (main, other))
    if ours[main.key.index] != theirs[other.key.index]:
        return False
    same_headings = set(ours) <= set(theirs) or set(theirs) <= set(ours)
    return bool(other.tags) or same_headings or ours[main.key.index] != "id"


def _why_unread(kind: Catalogue | Layout | InvalidInputError | None) -> str:
    if kind is None:
        return "It is hidden. Unhide it to have it read."
    if isinstance(kind, InvalidInputError):
        return f"It cannot be read as a catalogue. {kind}"
    return "It does not seem to describe these pictures. If it does, import it as a file by itself."
