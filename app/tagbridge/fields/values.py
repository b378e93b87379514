"""An item's metadata as keys and values, and the forms in which those are compared."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

SEPARATOR = "\x1f"
"""Between the members of a list in a cell."""

_LIST_ENTRY_CHARS = 80
_KEY_CHARS = 250
"""Short enough for a PostgreSQL index entry."""
_VALUE_CHARS = 1_000
"""Short enough for a URL."""
_TITLES = {"title", "titles", "titel", "titre", "titolo", "título", "headline", "标题"}
_SEPARATES = re.compile(f"[|;\n{SEPARATOR}]")

POSITION_KEYS = ("latitude", "longitude")
"""Where a GPS position from a file is stored."""


def flatten(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each scalar under its dotted key. A list gives its key several values."""
    if isinstance(value, dict):
        for name, inner in value.items():
            dotted = f"{key}.{name}" if key else name
            if isinstance(inner, str):
                yield dotted, inner
            else:
                yield from flatten(dotted, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from flatten(key, inner)
    elif value is not None:
        yield key, str(value)


def cells(metadata: Mapping[str, Any]) -> dict[str, str]:
    """All that an item says under each key, as one text."""
    found: dict[str, str] = {}
    for spelled, text in flatten("", metadata):
        key, text = field_key(spelled), text.replace(SEPARATOR, " ")
        found[key] = found[key] + SEPARATOR + text if key in found else text
    return found


@lru_cache(maxsize=1_000)
def field_key(key: str) -> str:
    """Keys that differ only in case are one field."""
    return shortened(plain(key), _KEY_CHARS)


def plain(text: str) -> str:
    """The text as it is written, but for case."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def shortened(text: str, limit: int = _VALUE_CHARS) -> str:
    """A long text as its beginning and a digest, which stands for it in a filter."""
    if len(text) <= limit:
        return text
    digest = hashlib.blake2b(plain(text).encode(), digest_size=8).hexdigest()
    return f"{text[:200]}...{digest}"


def written(text: str) -> str:
    """Two values are the same if this is."""
    return plain(shortened(text.strip()))


def wholes(cell: str) -> list[str]:
    """The texts as they were stored."""
    return [text.strip() for text in cell.split(SEPARATOR)]


def entries(key: str, cell: str) -> list[str]:
    """The cell's values, with a text such as `ink|chalk` taken apart. None is blank."""
    if not _SEPARATES.search(cell):
        return [entry] if (entry := cell.strip()) else []
    return [entry for text in wholes(cell) for entry in _split(key, text) if entry]


def joined(cell: str) -> str:
    """The cell as one value."""
    return "|".join(filter(None, wholes(cell)))


@lru_cache(maxsize=1_000)
def is_title(key: str) -> bool:
    return not _TITLES.isdisjoint(re.split(r"[\W_]+", plain(key)))


def _split(key: str, text: str) -> list[str]:
    """In titles and prose, only `|` separates."""
    if "|" in text:
        parts = text.split("|")
    else:
        parts = re.split("[;\n]", text)
        if is_title(key) or max(map(len, parts)) > _LIST_ENTRY_CHARS:
            return [text]
    return [part.strip() for part in parts]
