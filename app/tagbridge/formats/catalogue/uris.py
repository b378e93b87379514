"""Gives a catalogue's tags the URIs that stand in a column beside them."""

import re
from collections.abc import Iterator, Sequence

from tagbridge.formats.catalogue.headings import LINK_WORDS, words
from tagbridge.formats.tables import Problem, Table
from tagbridge.formats.tables.lists import split_cell

_URI = re.compile(r"[A-Za-z][\w+.-]*:\S+")


def link_columns(table: Table, tags: Sequence[int]) -> list[int]:
    """The columns whose headings name both a column of tags and a link."""
    of_tags, taken = set().union(*(_singular_words(table, index) for index in tags)), set(tags)
    return [
        index
        for index in range(len(table.header))
        if index not in taken
        and words(table, index) & LINK_WORDS
        and _singular_words(table, index) & of_tags
    ]


def tag_uris(
    table: Table, index: int, links: Sequence[int], tags: list[list[str]], problems: list[Problem]
) -> Iterator[tuple[str, str]]:
    """Pairs the tags of column `index` with the URIs at the same places, leftmost column first."""
    for column in _uri_columns(table, index, links):
        for row, row_tags in zip(table.rows, tags, strict=True):
            cell = row.cells[column]
            uris = split_cell(cell, commas=len(row_tags) > 1)
            if len(_trimmed(uris)) <= len(row_tags) and len(_trimmed(row_tags)) <= len(uris):
                pairs = zip(row_tags, uris, strict=False)
                yield from ((tag, uri) for tag, uri in pairs if tag and _URI.fullmatch(uri))
            elif cell:
                cause = (
                    f"It has {len(uris)} entries for {len(_trimmed(row_tags))} tags, so it gives "
                    "them no URIs. Leave a blank entry for a tag that has none."
                )
                problems.append((f"row {row.number}, column {table.header[column]}", cause))
    yield from _plain_uri_column(table, index + 1, tags)


def _uri_columns(table: Table, index: int, links: Sequence[int]) -> list[int]:
    """The columns with the URIs of one tag column, such as `Tags AAT URL` for `Tags`."""
    own = _singular_words(table, index)
    found = [other for other in links if own <= _singular_words(table, other)]
    # With repeated headings, the second `Subject URI` belongs to the second `Subject`.
    twins = table.find([table.headings[index]])
    if len(twins) > 1 and len(found) == len(twins):
        return [found[twins.index(index)]]
    return found


def _singular_words(table: Table, index: int) -> set[str]:
    return {word.removesuffix("s") for word in table.headings[index].split()}


def _plain_uri_column(table: Table, column: int, tags: list[list[str]]) -> list[tuple[str, str]]:
    """A column headed just `URI` counts if it follows the tags and gives each the same URI always.

    Otherwise it holds the address of each picture.
    """
    if column not in table.find(["uri", "uris"]):
        return []
    pairs: dict[str, str] = {}
    for cell, row_tags in zip(table.column(column), tags, strict=True):
        uris = split_cell(cell, commas=len(row_tags) > 1)
        if cell and len(uris) != len(row_tags):
            return []
        for tag, uri in zip(row_tags, uris, strict=False):
            if _URI.fullmatch(uri) and pairs.setdefault(tag, uri) != uri:
                return []
    return list(pairs.items())


def _trimmed(entries: list[str]) -> list[str]:
    """Without the blank entries at the end."""
    last = max((at for at, entry in enumerate(entries, 1) if entry), default=0)
    return entries[:last]
