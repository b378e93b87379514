"""Finds the damaged copies of a keyword that photo tools leave beside it.

A tool writes each keyword to several places. IPTC holds only 64 bytes of it, often in a code page
that the file does not name. So `Łódź` in XMP may have the twin `?ód?` or `£ódŸ` in IPTC. Nothing is
repaired: a twin is dropped only where the whole keyword is known.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from tagbridge.formats.metadata.iptc import KEYWORD_BYTES
from tagbridge.formats.text import decode_field, fold

_CODE_PAGES = (
    *(
        f"cp{number}"
        for number in (*range(1250, 1259), 437, 850, 852, 866, 874, 932, 936, 949, 950)
    ),
    *(f"iso8859_{part}" for part in (1, 2, 5, 7, 9, 15)),
    *("ascii", "koi8_r", "euc_jp", "mac_roman", "mac_latin2", "mac_cyrillic"),
)
# What a tool may take UTF-8 for, before it writes the result as UTF-8 again.
_MISREADINGS = ("cp1252", "latin_1", "cp1250", "cp1251", "mac_roman")
# A shorter keyword that begins another is a keyword of its own, unless it ends inside a word.
_SHORTEST_CUT_BYTES = 48
_SHORTEST_CUT_IN_A_WORD_BYTES = 30
# Far more than a picture may have. It bounds the work that one file can cause.
_MOST_KEYWORDS = 1000
_INVISIBLE = re.compile(r"[\s\x7f-\x9f]")
_LATIN_LETTER = re.compile(r"LATIN \w+ LETTER (?:DOTLESS )?(\w)\b")


def drop_twins(tags: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """`tags` without the mangled or cut-off copies of keywords in `others`.

    A copy that a person could also have typed, such as `Lódz`, is dropped only if it stands in
    place of the whole keyword, not if either list holds the two side by side.
    """
    tags, others = tuple(tags), tuple(others)
    if max(len(tags), len(others)) > _MOST_KEYWORDS:
        return tags
    in_tags, in_others = set(map(fold, tags)), set(map(fold, others))
    absent = [word for word in others if fold(word) not in in_tags]
    mangled = {form for word in others for form in _mangled_forms(word)}
    simplified = {form for word in absent for form in _simplified_forms(word)}

    def is_twin(tag: str) -> bool:
        alone, size = fold(tag) not in in_others, len(tag.encode())
        if _bare(tag) in mangled or (alone and _bare(tag) in simplified):
            return True
        at_limit = KEYWORD_BYTES - 4 < size <= KEYWORD_BYTES  # Or one character before it.
        if at_limit and any(len(w.encode()) > KEYWORD_BYTES and _is_cut(tag, w) for w in others):
            return True
        long = size >= _SHORTEST_CUT_IN_A_WORD_BYTES
        return alone and long and any(_is_cut(tag, word) for word in absent)

    return tuple(tag for tag in tags if not is_twin(tag))


def _bare(word: str) -> str:
    """Without the spaces and control characters that mangling makes and tools strip."""
    return fold(_INVISIBLE.sub("", word).replace("\ufffd", "?"))


def _mangled_forms(word: str) -> set[str]:
    return {form for form in _misread_forms(word) if "?" in form or not form.isascii()}


def _simplified_forms(word: str) -> set[str]:
    """With the nearest letter for each that Windows-1252 lacks, or with letters lost."""

    def nearest(character: str) -> str:
        if character.encode("cp1252", "ignore"):
            return character
        letter = _LATIN_LETTER.match(unicodedata.name(character, ""))
        return letter[1] if letter else "?"

    if word.isascii():
        return set()
    fitted = "".join(map(nearest, unicodedata.normalize("NFC", word)))
    return {_bare(fitted), *_misread_forms(word)} - {_bare(word)}


@lru_cache(maxsize=4096)
def _misread_forms(word: str) -> frozenset[str]:
    """What `word` reads as if it is written in an unnamed code page, or encoded more than once."""
    if word.isascii():
        return frozenset()
    composed = unicodedata.normalize("NFC", word)
    forms = {decode_field(composed.encode(page, "replace")) for page in _CODE_PAGES}
    forms.add(composed.encode().decode("ascii", "replace"))
    for page in _MISREADINGS:
        for errors in ("ignore", "replace"):
            for text in {word, composed}:
                for _ in range(2):
                    text = text.encode().decode(page, errors)
                    forms.add(text)
    return frozenset(map(_bare, forms)) - {_bare(word), ""}


def _is_cut(tag: str, word: str) -> bool:
    start, whole = fold(tag.rstrip("?\ufffd")), fold(word)
    if not start or start == whole:
        return False
    if not whole.startswith(start):
        return any(form.startswith(_bare(start)) for form in _mangled_forms(word))
    rest = whole[len(start) :]
    inside_a_word = len(rest) > 2 and rest[0].isalnum()  # More than a plural's ending is missing.
    return inside_a_word or len(tag.encode()) >= _SHORTEST_CUT_BYTES
