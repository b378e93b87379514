"""Finds the columns that hold a catalogue's tags."""

from collections import defaultdict
from collections.abc import Sequence

from tagbridge.formats.catalogue.headings import LINK_WORDS, ambiguous, missing, named, words
from tagbridge.formats.tables import Table, heading
from tagbridge.formats.tables.table import unnumbered_heading

HEADINGS = frozenset({"tags", "keywords", "subjects"})
_TAG_WORDS = HEADINGS | {"tag", "keyword", "subject"}
# `Tag count`, `Subject URI` and `Machine tags` do not hold a cataloguer's tags.
_OTHER_WORDS = LINK_WORDS | {"id", "ids", "count", "machine", "rejected"}


def as_names(option: str | Sequence[str] | None) -> list[str]:
    return list(filter(None, [option] if isinstance(option, str) else option or ()))


def choose(table: Table, names: Sequence[str]) -> list[int]:
    """The named columns, or else the one heading that looks like tags, with all its repeats."""
    if names:
        return sorted({index for name in names for index in _named(table, name)})
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(table.typed_header):
        if words(table, index) & _TAG_WORDS and not words(table, index) & _OTHER_WORDS:
            groups[unnumbered_heading(name)].append(index)
    candidates = [groups[name] for name in groups if name in HEADINGS] or list(groups.values())
    filled = [group for group in candidates if any(any(table.column(index)) for index in group)]
    if len(filled) > 1:
        raise ambiguous(table, "tags", (group[0] for group in filled))
    return next(iter(filled or candidates), [])


def is_numbered(table: Table, index: int) -> bool:
    return heading(table.typed_header[index]) != unnumbered_heading(table.typed_header[index])


def _named(table: Table, option: str) -> list[int]:
    """A heading that has a comma itself is taken whole."""
    if found := named(table, option):
        return found
    names = [name.strip() for name in option.split(",") if name.strip()] or [option]
    for name in names:
        if not named(table, name):
            raise missing(table, name)
    return [index for name in names for index in named(table, name)]
