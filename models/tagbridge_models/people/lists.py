"""Reads the guard's word lists, and names the kinds of text that it tells apart."""

from collections import defaultdict
from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from pathlib import Path

from tagbridge_models.files import SHIPPED

WORDS, EXAMPLES = SHIPPED / "people" / "words.txt", SHIPPED / "people" / "examples.txt"


class Kind(IntEnum):
    """What a text would say about a person. Of several kinds, the greatest counts."""

    ORDINARY = 0
    PRIMATE = 1
    """It names an ape or a monkey."""
    SENSITIVE = 2
    """It judges a person by appearance: their race, health or wealth, say, or who they are."""


@cache
def sections(path: Path) -> Mapping[str, tuple[str, ...]]:
    """The comma-separated entries under each `[heading]` of a file, in lower case."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    heading = ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif line and not line.startswith("#"):
            found[heading] += [entry.strip().lower() for entry in line.split(",")]
    return {heading: tuple(entries) for heading, entries in found.items()}
