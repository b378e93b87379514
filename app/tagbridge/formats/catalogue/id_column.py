"""Finds the column of a catalogue that names the pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tagbridge.courtesy import courteously
from tagbridge.formats.catalogue.headings import LINK_WORDS, ambiguous, missing, named, words
from tagbridge.formats.names import NameIndex, split_suffix
from tagbridge.formats.tables import Table

_FILE_WORDS = frozenset({"file", "filename", "path", "filepath", "image", "photo", "picture"})
_ID_WORDS = frozenset({"id", "identifier"})
_NUMBER_WORDS = frozenset(
    {"number", "no", "nr", "num", "accession", "inventory", "ref", "reference", "code", "shelfmark"}
)


@dataclass(frozen=True)
class IdColumn:
    index: int
    confirmed: bool
    """Whether its cells name known pictures, or are file names."""
    others: tuple[int, ...] = ()
    """While it is only a guess, the other columns that could name the pictures."""


def choose(table: Table, name: str | None, images: NameIndex, tags: Sequence[int]) -> IdColumn:
    """The named column; else the one that names the most pictures; else a guess."""
    if name:
        if not (found := named(table, name)):
            raise missing(table, name)
        return IdColumn(found[0], confirmed=True)
    columns = [i for i in range(len(table.header)) if i not in tags and any(table.column(i))]
    matches = {index: _Matches(table.column(index), images) for index in columns}
    best = max((match.score for match in matches.values()), default=(0, 0))
    if best == (0, 0):
        return _guess(table, columns)
    tied = [index for index in columns if matches[index].score == best]
    likely = _most_likely(table, tied)
    if len(likely) > 1 and not all(matches[tied[0]].agrees_with(matches[i]) for i in tied[1:]):
        raise ambiguous(table, "id", likely)
    return IdColumn(likely[0], confirmed=True)


def holds_file_names(table: Table, index: int) -> bool:
    return 2 * sum(bool(split_suffix(cell)[1]) for cell in table.column(index)) > len(table.rows)


class _Matches:
    """The pictures that a column's cells name. Each distinct cell is looked up once."""

    def __init__(self, cells: list[str], images: NameIndex) -> None:
        self._cells = cells
        self._ids = {
            cell: frozenset(name.text for name in names)
            for cell in courteously(set(cells))
            if cell and (names := images.closest(cell))
        }
        # Cells count before pictures, since a page number 1 fits the 1.jpg of every folder.
        pictures = {id for ids in courteously(self._ids.values()) for id in ids}
        self.score = len(self._ids), len(pictures)

    def agrees_with(self, other: "_Matches") -> bool:
        pairs = set(zip(self._cells, other._cells, strict=True))
        return all(self._ids.get(ours) == other._ids.get(theirs) for ours, theirs in pairs)


def _guess(table: Table, columns: list[int]) -> IdColumn:
    """For a catalogue that comes before its pictures."""
    likely = _most_likely(table, columns)
    if len(likely) != 1:
        raise ambiguous(table, "id", likely or range(len(table.header)))
    (index,) = likely
    if holds_file_names(table, index):
        return IdColumn(index, confirmed=True)
    others = [
        other
        for other in columns
        if other != index
        and _is_distinct(table, other)
        and not words(table, other) & LINK_WORDS
        and (words(table, other) & (_NUMBER_WORDS | _FILE_WORDS) or _holds_codes(table, other))
    ]
    # A plain `id` beside another identifier is often only the row's number in a database.
    if others and words(table, index) == {"id"}:
        raise ambiguous(table, "id", sorted([index, *others]))
    return IdColumn(index, confirmed=False, others=tuple(others))


def _most_likely(table: Table, columns: list[int]) -> list[int]:
    """Applies one test after another, and skips a test that no column passes."""
    tests: list[Callable[[int], object]] = [
        lambda index: holds_file_names(table, index),
        lambda index: _is_distinct(table, index),
        lambda index: not words(table, index) & LINK_WORDS,
        lambda index: words(table, index) & _ID_WORDS,
        lambda index: words(table, index) & _FILE_WORDS,
    ]
    for test in tests:
        columns = list(filter(test, columns)) or columns
    return columns


def _is_distinct(table: Table, index: int) -> bool:
    return len(set(table.column(index)) - {""}) > 0.9 * len(table.rows)


def _holds_codes(table: Table, index: int) -> bool:
    """Whether every value is one word with letters and digits, such as `A00001`."""
    return all(
        " " not in cell and any(map(str.isalpha, cell)) and any(map(str.isdigit, cell))
        for cell in filter(None, table.column(index))
    )
