"""Splits text into the words that search stores and looks up."""

import re
import unicodedata
from functools import cache
from itertools import chain
from typing import TypeAlias

from tagbridge_models.lexicon.folding import fold

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
UNSPACED = re.compile(f"([{_UNSPACED}]+)")
"""Matches a run of Chinese, Thai or another script that has no spaces between words."""

_ASCII_WORD = re.compile(r"[0-9]+(?:\.[0-9]+)+|[a-z0-9]+(?:'[a-z0-9]+)*")
_URL = re.compile(r"\b(?:[a-z][a-z0-9+]{1,10}://|www\.)\S+", re.IGNORECASE)

Located: TypeAlias = tuple[str, int, int]


@cache
def _any_word() -> re.Pattern[str]:
    # `\w` would cut the words of Indic scripts at each vowel sign, and any word at a soft hyphen.
    marks = "".join(
        sign
        for sign in map(chr, chain(range(0xAD, 0x2010), range(0xA800, 0xAC00)))
        if unicodedata.category(sign) in ("Mn", "Mc", "Cf") and not UNSPACED.match(sign)
    )
    letters = rf"(?:[^\W_{_UNSPACED}]|[{marks}])+"
    return re.compile(rf"\d+(?:\.\d+)+|[{_UNSPACED}]|{letters}(?:['’´]{letters})*")


def words(text: str) -> list[str]:
    """In order and folded. "29.100.5" is one word, and so is each character of Chinese."""
    return words_and_variants(text)[0]


def words_and_variants(text: str) -> tuple[list[str], list[str]]:
    """The words, and what else finds them: "1979" finds "1979.206", and "quran" finds "Qur'an"."""
    text = fold(text)
    found: list[str] = []
    variants: list[str] = []
    for word in (_ASCII_WORD if text.isascii() else _any_word()).findall(text):
        if "'" in word:
            parts = word.removesuffix("'s").split("'")
            found += parts
            variants += ["".join(parts)] if len(parts) > 1 else []
        else:
            found.append(word)
            if "." in word:
                first, *others = word.split(".")
                # The 2 of "76.2 cm" is no number of its own, but the year of "3.4.1999" is.
                variants += [first, *(part for part in others if len(part) > 2)]
    return found, variants


def located(text: str) -> tuple[list[Located], list[Located]]:
    """`words_and_variants`, each with the start and the end of what it was made from."""
    found: list[Located] = []
    variants: list[Located] = []
    for stretch in _any_word().finditer(text):
        if (written := stretch[0]).isascii() and written.isalnum():
            found.append((written.lower(), *stretch.span()))
            continue
        own, others = words_and_variants(written)
        found += ((word, *stretch.span()) for word in own)
        variants += ((word, *stretch.span()) for word in others)
    return found, variants


def without_urls(text: str) -> str:
    """All other text keeps its place."""
    if "://" not in text and "www." not in text:
        return text
    return _URL.sub(lambda url: " " * len(url[0]), text)
