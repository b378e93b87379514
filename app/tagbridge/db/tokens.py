"""Splits text into the tokens that text search stores and looks up."""

import re
import unicodedata
from collections import Counter

from tagbridge_models.lexicon import Lexicon
from tagbridge_models.lexicon.english import split_words

UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f]+)"
)
"""Matches a run of Chinese, Thai or another script that has no spaces between words."""
# Long enough to tell values apart, short enough for a PostgreSQL index entry.
INDEXED_CHARS = 250
_URL = re.compile(r"\b(?:[a-z][a-z0-9+]{1,10}://|www\.)\S+", re.IGNORECASE)
_ACCENTS = re.compile("[\u0300-\u036f]")
_JOINERS = re.compile(r"[-'.&]")


def query_tokens(text: str, lexicon: Lexicon) -> list[str]:
    """The tokens that a stored text must have to match this text."""
    tokens = []
    for word in _words(text):
        unspaced = UNSPACED.match(word)
        tokens += (_pairs(word) or [word]) if unspaced else [_token(word, lexicon)]
    return list(dict.fromkeys(tokens))


def stored_tokens(text: str, lexicon: Lexicon) -> Counter[str]:
    """Words without case, accents and plurals; for Chinese and the like, characters and pairs."""
    tokens: Counter[str] = Counter()
    for word, count in Counter(_words(_URL.sub(" ", text))).items():
        if UNSPACED.match(word):
            forms = {*word, *_pairs(word)}
        else:
            forms = {_token(part, lexicon) for part in {word, *_JOINERS.split(word)}}
        tokens.update(dict.fromkeys(forms, count))
    return tokens


def _words(text: str) -> list[str]:
    parts = (part.strip("-'.&") for word in split_words(text) for part in UNSPACED.split(word))
    return [part for part in parts if part]


def _token(word: str, lexicon: Lexicon) -> str:
    if not word.isascii():
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return lexicon.key(word)[:INDEXED_CHARS] if not word.isdigit() else word[:INDEXED_CHARS]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
