"""The one form in which typed text is compared with stored text."""

import re
import unicodedata
from functools import lru_cache

from anyascii import anyascii

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Accents; Hebrew points; Arabic vowel marks and the stretching stroke; variation selectors.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\ufe00-\ufe0f]"
)
_SAME_AS = {
    "'": "‘’‚‛′ʹʻʼʽʾʿ׳",
    '"': "“”„‟«»״",
    "-": "\N{MINUS SIGN}",
    "/": "\N{FRACTION SLASH}",
    # Letters that writers of these scripts use for one another.
    "\N{CYRILLIC SMALL LETTER IE}": "\N{CYRILLIC SMALL LETTER IO}",
    "\N{ARABIC LETTER ALEF}": "\u0622\u0623\u0625\u0671",
    "\N{ARABIC LETTER YEH}": "\N{ARABIC LETTER ALEF MAKSURA}\N{ARABIC LETTER FARSI YEH}",
    "\N{ARABIC LETTER KAF}": "\N{ARABIC LETTER KEHEH}",
}
_REPLACED = {letter: plain for plain, letters in _SAME_AS.items() for letter in letters}


def fold(text: str) -> str:
    """The text without differences of case, accents, special letters, dashes, quotes or spacing.

    "Łódź" becomes "lodz", and "Sacré-Cœur" becomes "sacre-coeur". Other scripts keep their
    letters, and the marks that tell words apart: Russian й is not и, nor Japanese ガ カ.
    """
    if not text.isascii():
        # An acute accent typed for an apostrophe would decompose into a space.
        text = unicodedata.normalize("NFKC", text.replace("\N{ACUTE ACCENT}", "'")).casefold()
        text = _NOT_ASCII.sub(lambda found: _plain(found[0]), text)
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.lower().split())


@lru_cache(maxsize=20_000)
def _plain(sign: str) -> str:
    if sign in _REPLACED:
        return _REPLACED[sign]
    category, name = unicodedata.category(sign), unicodedata.name(sign, "")
    if category == "Cf" or _OPTIONAL_MARKS.match(sign):
        return ""
    if category == "Pd":
        return "-"
    if category == "Nd":
        return str(unicodedata.digit(sign))
    if name.startswith("LATIN"):
        return anyascii(sign)
    if name.startswith("GREEK"):
        return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", sign))
    return sign
