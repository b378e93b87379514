"""Cells that hold a list, such as `Men|Horses` or `"Smith, Ann", boat`."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from tagbridge.courtesy import courteously
from tagbridge.formats.text import distinct

# Quotes protect a whole entry. Those in `the "Old" Mill` are part of its text.
_QUOTED = re.compile(
    r'(?:^|(?<=[|;,\n])) *(?:"((?:[^"]|"")*)"|“([^“”]*)”) *(?=[|;,\n]|\Z)',
)
_NEEDS_QUOTES = re.compile(r'[|;,\n"“]')


def split_lists(cells: Sequence[str], *, commas: bool = True) -> list[tuple[str, ...]]:
    """Each cell's distinct entries. Where others use `|` or `;`, a comma is part of a name."""
    return [distinct(entries) for entries in split_column(cells, commas=commas)]


def split_column(cells: Sequence[str], *, commas: bool = True) -> Iterable[list[str]]:
    """Like `split_lists`, but blank and repeated entries keep their places."""
    unquoted = (_QUOTED.sub("", cell) if _has_quotes(cell) else cell for cell in cells)
    commas = commas and not any("|" in text or ";" in text for text in unquoted)
    return (split_cell(cell, commas=commas) for cell in courteously(cells))


def split_cell(cell: str, *, commas: bool = True) -> list[str]:
    """Splits at line breaks, and at the first of `|`, `;` and `,` that the cell has."""
    if cell.startswith('["'):
        with suppress(ValueError, RecursionError):
            return [str(entry) for entry in json.loads(cell)]
    quoted = list(_QUOTED.finditer(cell)) if _has_quotes(cell) else []
    # With the quoted entries masked, every separator that is left is a real one.
    masked = _QUOTED.sub(lambda match: '"' * len(match[0]), cell) if quoted else cell
    separators = "|;," if commas or quoted else "|;"
    separator = next((mark for mark in separators if mark in masked), "")
    unquoted = {match.span(): (match[1] or match[2] or "").replace('""', '"') for match in quoted}
    entries, start = [], 0
    for part in re.split(f"[{separator}\n]", masked):
        end = start + len(part)
        entries.append(unquoted.get((start, end), cell[start:end].strip()))
        start = end + 1
    return entries


def join_cell(entries: Iterable[str]) -> str:
    """The cell that `split_cell` reads as these entries."""
    return "|".join(
        '"' + entry.replace('"', '""') + '"' if _NEEDS_QUOTES.search(entry) else entry
        for entry in entries
    )


def _has_quotes(cell: str) -> bool:
    return '"' in cell or "“" in cell
