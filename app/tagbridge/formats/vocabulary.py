"""Reads a vocabulary from a table, or from a bare list of words."""

from collections.abc import Sequence

from tagbridge.errors import InvalidInputError
from tagbridge.formats.tables import Row, Table, heading, read_rows, split_lists, to_table
from tagbridge.formats.text import distinct, fold
from tagbridge_models.terms import Term

_TAG_HEADINGS = ("tag", "tags", "term", "terms", "keyword", "keywords")
_OTHER_HEADINGS = ("synonyms", "parent", "synset", "description", "uri", "blocked")
_YES = ("yes", "y", "true", "1", "x")
_NO = ("", "no", "n", "false", "0")


def read_vocabulary(data: bytes) -> tuple[list[Term], list[str]]:
    """The terms and the blocked words.

    A `blocked` cell says yes or no about the tag of its row, or holds words to block.
    """
    rows = read_rows(data)
    if _has_header(rows):
        terms, blocked = _read_table(to_table(rows, _TAG_HEADINGS))
    else:
        terms, blocked = _read_list(rows), []
    if not terms and not blocked:
        raise InvalidInputError("The vocabulary has no words. Give one on each line.")
    return terms, blocked


def _has_header(rows: Sequence[Row]) -> bool:
    """In a bare list, `tag` or `parent` below the first line is a word like any other."""
    for position, row in enumerate(rows):
        names = [heading(cell) for cell in row.cells if cell]
        if any(name in _TAG_HEADINGS for name in names) and (position == 0 or len(names) > 1):
            return True
    return False


def _read_list(rows: Sequence[Row]) -> list[Term]:
    wide = next((row for row in rows if sum(map(bool, row.cells)) > 1), None)
    if wide and len(rows) > 1:
        raise InvalidInputError(
            f"Row {wide.number} has several cells, but no column is headed 'tag'. Add a header "
            f"(tag, {', '.join(_OTHER_HEADINGS)}), or put quotes around a word with a comma."
        )
    return [Term(word) for word in distinct(cell for row in rows for cell in row.cells)]


def _read_table(table: Table) -> tuple[list[Term], list[str]]:
    def column(*names: str) -> list[str]:
        found = [index for name in names for index in table.find([name])]
        return table.column(found[0]) if found else [""] * len(table.rows)

    terms, blocked = [], []
    for tag, synonyms, parent, synset, description, uri, block in zip(
        column(*_TAG_HEADINGS),
        split_lists(column("synonyms", "synonym")),
        column("parent"),
        column("synset"),
        column("description"),
        column("uri"),
        split_lists(column("blocked")),
        strict=True,
    ):
        answer = fold(" ".join(block))
        if answer in _YES:
            blocked.append(tag)
            continue
        if answer not in _NO:
            blocked.extend(block)
        if tag:
            terms.append(
                Term(
                    " ".join(tag.split()),
                    synset=synset or None,
                    synonyms=synonyms,
                    parent=parent or None,
                    description=description or None,
                    uri=uri or None,
                )
            )
    return terms, list(distinct(blocked))
