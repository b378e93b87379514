"""Text as it comes out of other programs' files."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from tagbridge.errors import UnsupportedFormatError

# Neither XML nor every database can hold these.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_C1_CONTROLS = re.compile("[\x80-\x9f]")


def decode_text(data: bytes, encodings: Sequence[str] = ("utf-8", "windows-1252")) -> str:
    """Decode by the byte-order mark, or else by the first of `encodings` that fits.

    A statistical guess at any other encoding is refused, because a wrong one would go unnoticed.
    """
    if not data:
        return ""
    from bs4.dammit import UnicodeDammit  # Slow to import, and seldom needed.

    decoded = UnicodeDammit(data, user_encodings=list(encodings))
    known = (*encodings, decoded.detector.sniffed_encoding)
    if decoded.original_encoding not in known or decoded.contains_replacement_characters:
        raise UnsupportedFormatError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    return decoded.unicode_markup or ""


def decode_field(data: bytes) -> str:
    """A text field of IPTC or EXIF, whose files seldom name an encoding, or name the wrong one."""
    return printable(
        _C1_CONTROLS.sub("", decode_text(data, ("utf-8", "windows-1252", "iso-8859-1")))
    )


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
