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
    *(f"iso8859_{part}" for part in (2, 5, 7, 9, 15)),
    *("koi8_r", "euc_jp", "mac_roman", "mac_latin2", "mac_cyrillic"),
)
# What a tool may take UTF-8 for, before it writes the result as UTF-8 again.
_MISREADINGS = ("cp1252", "latin_1", "cp1250", "cp1251", "mac_roman")
# A shorter keyword that begins another is a keyword of its own, unless it ends inside a word.
_SHORTEST_CUT_BYTES = 48
_SHORTEST_CUT_IN_A_WORD_BYTES = 30
_UNKNOWN = "?\ufffd"
_NOISE = re.compile("[\\s\x7f-\x9f\ufffd]")
_LATIN_LETTER = re.compile(r"LATIN \w+ LETTER (?:DOTLESS )?(\w)\b")


def drop_twins(tags: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """`tags` without the mangled or cut-off copies of keywords in `others`."""
    tags, others = tuple(tags), tuple(others)
    sources = [
        word for word in others if not word.isascii() or _size(word) > _SHORTEST_CUT_IN_A_WORD_BYTES
    ]
    if not sources:
        return tags
    forms = {form for word in sources for form in _mangled_forms(word)}
    patterns = [_with_lost_letters(word) for word in sources if not word.isascii()]
    listed = {fold(word) for word in others}

    def is_twin(tag: str) -> bool:
        folded = fold(tag)
        if _bare(tag) in forms:
            return True
        # Two similar keywords that one list holds side by side were both typed by a person.
        typed = folded in listed
        if (not typed or any(mark in tag for mark in _UNKNOWN)) and any(
            (match := pattern.fullmatch(folded)) and match.lastindex for pattern in patterns
        ):
            return True
        if typed and not KEYWORD_BYTES - 3 <= _size(tag) <= KEYWORD_BYTES:
            return False
        return _size(tag) >= _SHORTEST_CUT_IN_A_WORD_BYTES and any(
            _is_cut_from(tag, word) for word in sources
        )

    return tuple(tag for tag in tags if not is_twin(tag))


def _size(word: str) -> int:
    return len(word.encode())


def _bare(word: str) -> str:
    """Without the spaces and control characters that mangling makes and tools strip."""
    return fold(_NOISE.sub("", word))


@lru_cache(maxsize=4096)
def _mangled_forms(word: str) -> frozenset[str]:
    """What `word` reads as if it is written in an unnamed code page, or encoded more than once."""
    if word.isascii():
        return frozenset()
    composed = unicodedata.normalize("NFC", word)
    forms = {decode_field(composed.encode(page, "replace")) for page in _CODE_PAGES}
    forms.add(composed.encode().decode("ascii", "replace").replace("\ufffd", "?"))
    for page in _MISREADINGS:
        for text in {word, composed}:
            for _ in range(2):
                text = text.encode().decode(page, "ignore")
                forms.add(text)
    return frozenset(map(_bare, forms)) - {_bare(word), ""}


@lru_cache(maxsize=4096)
def _with_lost_letters(word: str) -> re.Pattern[str]:
    """Matches `word` with question marks for accented letters, or plain letters for rare ones.

    Each replacement is a group, so the word itself matches without a `lastindex`.
    """
    pieces = []
    for run in re.findall(r"[\0-\x7f]+|.", fold(word)):
        if run.isascii():
            pieces.append(re.escape(run))
            continue
        stand_ins = [f"[{_UNKNOWN}]"]
        letter = _LATIN_LETTER.match(unicodedata.name(run, ""))
        if letter and not run.encode("cp1252", "ignore"):
            stand_ins.append(letter[1].lower())
        pieces.append(f"(?:{re.escape(run)}|({'|'.join(stand_ins)}))")
    return re.compile("".join(pieces))


def _is_cut_from(tag: str, word: str) -> bool:
    start, whole = fold(tag.rstrip(_UNKNOWN)), fold(word)
    if fold(tag) == whole or not start:
        return False
    if whole.startswith(start):
        rest = whole[len(start) :]
        inside_a_word = len(rest) > 2 and rest[0].isalnum()  # More than a plural's ending.
        return _size(tag) >= _SHORTEST_CUT_BYTES or inside_a_word
    return any(form.startswith(_bare(start)) for form in _mangled_forms(word))
