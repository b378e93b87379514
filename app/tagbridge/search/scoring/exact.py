"""Puts first the results of which the query is a whole title, name or number."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.text.passages import FILE_NAME, ID, Field
from tagbridge.db.text.words import words
from tagbridge.search.index.text.kernels import Levels
from tagbridge.search.index.text.lookup import MOST_WORDS, Passages, TextLookup
from tagbridge.search.index.text.segment import Pattern
from tagbridge.search.index.text.spellings import is_spelt
from tagbridge.search.query import names
from tagbridge.search.query.model import Query, Ranking
from tagbridge_models.lexicon import STOP_WORDS

_STEP = 10
_IN_ORDER, _ALMOST_WHOLE, _WHOLE, _WHOLE_TITLE = 1, _STEP, 2 * _STEP, 3 * _STEP
_ARTICLES = ("a", "an", "the")
_WITH_ARTICLE = range(3, 9)
"""Fewer words, such as "red house", describe a picture. More find their title anyway."""


def first(
    lookup: TextLookup, query: Query, ranking: Ranking, step: float, *, is_answered: bool
) -> Ranking:
    """`step` is more than the ranker's own scores can differ by.

    `is_answered` says that some result fits the whole query. If none does, a word may be a slip
    that happens to be another word, as in "tripod sliver screen", and close spellings count too.
    """
    if query.examples or ranking.by_text is None or not ranking.by_text.any():
        return ranking
    typed = words(query.words.text)[:MOST_WORDS]
    # An everyday word is the whole value of many a field, and that says little.
    telling = len(typed) > 1 or names.is_in_catalogue(lookup, query.words.text)
    rate = partial(_rated, size=len(typed), telling=telling)
    pattern, as_written = lookup.pattern(typed), lookup.pattern(typed, as_written=True)
    levels = lookup.levels(as_written, rate)
    if len(typed) > 1 and not is_answered:
        pattern = tuple((*forms, *_close(lookup, forms[0])) for forms in pattern)
    if pattern != as_written:
        almost: Levels = lookup.levels(pattern, lambda found: rate(found).clip(0, _ALMOST_WHOLE))
        np.maximum(levels, almost, out=levels)
    if len(typed) in _WITH_ARTICLE and levels.max() < _ALMOST_WHOLE:
        np.maximum(levels, _but_for_an_article(lookup, as_written), out=levels)
    levels *= ranking.by_text
    return replace(ranking, scores=ranking.scores + levels[ranking.rows] * (step / _STEP))


def _rated(found: Passages, size: int, telling: bool) -> NDArray[np.float32]:
    def if_whole(field: Field) -> int:
        is_own_name = field.is_title or (telling and field in (ID, FILE_NAME))
        return _WHOLE_TITLE if is_own_name else _WHOLE * telling

    otherwise = np.float32(_IN_ORDER * (size > 1))
    return np.where(found.lengths == size, found.by_field(if_whole), otherwise)


def _but_for_an_article(lookup: TextLookup, pattern: Pattern) -> Levels:
    """The titles that have one article more, as "The Death of Socrates" has."""

    def rate(found: Passages) -> NDArray[np.float32]:
        titles = found.by_field(lambda field: _ALMOST_WHOLE * field.is_title)
        return np.where(found.lengths == len(pattern) + 1, titles, 0)

    longer = ((*pattern[:at], _ARTICLES, *pattern[at:]) for at in range(len(pattern)))
    return reduce(np.maximum, (lookup.levels(one, rate) for one in longer))


def _close(lookup: TextLookup, word: str) -> list[str]:
    return sorted(lookup.near(word, 1)) if is_spelt(word) and word not in STOP_WORDS else []
