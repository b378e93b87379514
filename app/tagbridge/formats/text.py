"""Text as it comes out of other programs' files."""

import math
import re
import unicodedata
from collections.abc import Iterable

import charset_normalizer

from tagbridge.errors import UnsupportedFormatError

# What spreadsheets and photo tools write, in order of trust. By its own ranking, the detector reads
# mostly English Windows-1252 as Central European, and some valid UTF-8 as Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

# Neither XML nor every database can hold these.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def decode_text(data: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise UnsupportedFormatError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    return str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text).strip()


def fold(text: str) -> str:
    """A form in which case, spacing and the composition of accents make no difference."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def distinct(words: Iterable[str]) -> tuple[str, ...]:
    """The words that are not blank, each on one line and once, in its first spelling."""
    first: dict[str, str] = {}
    for word in words:
        if tidy := " ".join(printable(word).split()):
            first.setdefault(fold(tidy), tidy)
    return tuple(first.values())


def without(words: Iterable[str], unwanted: Iterable[str]) -> tuple[str, ...]:
    folded = {fold(word) for word in unwanted}
    return tuple(word for word in words if fold(word) not in folded)
