"""A code for each row of an index, which names the row's cell. It follows the revisions."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from tagbridge.db.bulk.keys import Keys
from tagbridge.db.field_values import Cell
from tagbridge.search.fields.dictionary import Dictionary, Splitter
from tagbridge.search.fields.kernels import Codes
from tagbridge.search.index.snapshot import Index

Source: TypeAlias = Callable[[Keys | None], Iterable[Sequence[Cell]]]
"""Reads the cells of some items, or of all, a part at a time."""

_TOLERATED_WASTE = 2_000


@dataclass(frozen=True, eq=False)
class CodedColumn:
    revision: int
    pks: Keys
    """Those of the index state whose rows the codes follow."""
    codes: Codes
    dictionary: Dictionary
    spare: int = 0
    """How many more cells changes may add. They may repeat or outdate others."""
    seen: dict[Hashable, Any] = field(default_factory=dict)
    """What was worked out from these very codes."""

    @classmethod
    def empty(cls, index: Index) -> "CodedColumn":
        codes = np.zeros(len(index.pks), np.uint32)
        return cls(index.revision, index.pks, codes, Dictionary.empty())

    @property
    def nbytes(self) -> int:
        return self.dictionary.nbytes and self.dictionary.nbytes + self.codes.nbytes


def current(
    index: Index, name: Hashable, source: Source, split: Splitter, changed: Callable[[int], Keys]
) -> CodedColumn:
    """`changed` gives the items that were written after a revision.

    The source may be newer than the index. What it has ahead of time is only read once more.
    """

    def advance(known: CodedColumn | None) -> CodedColumn:
        if known and known.revision >= index.revision:
            return known
        if known and len(pks := changed(known.revision)) <= known.spare:
            return _updated(_aligned(known, index), index, pks, source, split)
        return _loaded(index, source, split)

    return _aligned(index.derived.current(name, advance), index)


def _loaded(index: Index, source: Source, split: Splitter) -> CodedColumn:
    column = _with(CodedColumn.empty(index), index, source(None), split)
    return replace(column, spare=max(len(index.pks) // 16, _TOLERATED_WASTE))


def _updated(
    column: CodedColumn, index: Index, pks: Keys, source: Source, split: Splitter
) -> CodedColumn:
    rows = index.rows_of(pks)
    pks, rows = pks[rows >= 0], rows[rows >= 0]
    stored = {cell[0]: cell for part in source(pks) for cell in part}
    cells, private = column.dictionary.cells, column.dictionary.private
    stale = [
        pk
        for pk, code in zip(pks.tolist(), column.codes[rows].tolist(), strict=True)
        if stored.get(pk) != ((pk, cells[code], private[code]) if code else None)
    ]
    if stale:
        codes = column.codes.copy()
        codes[index.rows_of(np.array(stale))] = 0
        column = replace(column, codes=codes, seen={})
        column = _with(column, index, [[stored[pk] for pk in stale if pk in stored]], split)
    added = len(column.dictionary.cells) - len(cells)
    return replace(column, revision=index.revision, spare=column.spare - added)


def _with(
    column: CodedColumn, index: Index, parts: Iterable[Sequence[Cell]], split: Splitter
) -> CodedColumn:
    """Writes into the column's codes, so nobody else may have them yet."""
    first = len(column.dictionary.cells)
    numbers: dict[tuple[str, bool], int] = {}
    for part in parts:
        rows = index.rows_of(np.array([pk for pk, _, _ in part], np.int64))
        places = [numbers.setdefault((text, private), len(numbers)) for _, text, private in part]
        column.codes[rows[rows >= 0]] = first + np.array(places, np.intp)[rows >= 0]
    if not numbers:
        return column
    texts, flags = [text for text, _ in numbers], np.array([flag for _, flag in numbers])
    return replace(column, dictionary=column.dictionary.extended(texts, flags, split))


def _aligned(column: CodedColumn, index: Index) -> CodedColumn:
    """With a code for each row of this state, which may have gained or dropped rows."""
    old, new = column.pks, index.pks
    shared = min(len(old), len(new))
    # Keys ascend and are never reused, so if these two agree then all before them do.
    same_rows = not shared or old[shared - 1] == new[shared - 1]
    if same_rows and len(old) == len(new):
        return column
    codes = np.zeros(len(new), np.uint32)
    if same_rows:
        codes[:shared] = column.codes[:shared]
    else:
        rows = index.rows_of(old)
        codes[rows[rows >= 0]] = column.codes[rows >= 0]
    return replace(column, pks=new, codes=codes, seen={})
