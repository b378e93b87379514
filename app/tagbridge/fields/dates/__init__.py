"""Reading dates as catalogues write them. Each is a span of time."""

import re
from functools import lru_cache

from tagbridge.fields.dates import numeric, phrases, words
from tagbridge.fields.readings import Reading
from tagbridge_models.lexicon.folding import fold

_LONGEST = 250
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
# Folding makes hyphens of dashes, and only a dash tells the years 1901-05 from May 1901.
_DASHED_YEARS = re.compile(r"(?<![-–\d])(\d{4})[–—](?=\d\d?(?![-–\d]))")


def read_date(text: str) -> Reading | None:
    if len(text) > _LONGEST:
        return None
    if reading := numeric.read(text := text.strip()):
        return reading
    return None if _NUMBER.fullmatch(text) else _read_in_words(text)


def is_undated(text: str) -> bool:
    """Whether it says that nothing is known, as "n.d." does."""
    return len(text) < _LONGEST and re.sub(r"[\W_]", "", fold(text)) in words.UNDATED


@lru_cache(maxsize=20_000)
def _read_in_words(text: str) -> Reading | None:
    return phrases.read(fold(_DASHED_YEARS.sub(r"\1 to ", text)))
