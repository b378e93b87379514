"""What choosing the id column and choosing the tag columns have in common."""

import re
from collections.abc import Iterable

from tagbridge.errors import InvalidInputError
from tagbridge.formats.tables import Table, heading
from tagbridge.formats.tables.table import unnumbered_heading

LINK_WORDS = frozenset({"url", "urls", "uri", "uris", "link", "links"})


def words(table: Table, index: int) -> set[str]:
    """The words of a column's heading."""
    return set(re.findall(r"\w+", unnumbered_heading(table.typed_header[index])))


def named(table: Table, name: str) -> list[int]:
    """The columns that a user means by `name`. `Subject` also means `Subject 1` and `Subject 2`."""
    for names, wanted in (
        (table.typed_header, name),
        (table.header, name),
        (map(heading, table.typed_header), heading(name)),
        (map(unnumbered_heading, table.typed_header), heading(name)),
    ):
        if found := [index for index, candidate in enumerate(names) if candidate == wanted]:
            return found
    return []


def missing(table: Table, name: str) -> InvalidInputError:
    return InvalidInputError(
        f"The catalogue has no column '{name}'. Its columns are: {', '.join(table.header)}."
    )


def ambiguous(table: Table, role: str, candidates: Iterable[int]) -> InvalidInputError:
    names = ", ".join(f"'{table.header[index]}'" for index in candidates)
    choose = "Choose one, or several with commas between them," if role == "tags" else "Choose one"
    return InvalidInputError(
        f"Cannot tell which column of the catalogue holds the {role}. Candidates: {names}. "
        f"{choose} with {role}_column (--{role}-column on the command line)."
    )
