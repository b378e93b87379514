"""The distance between bags of words: Datta, Ge, Li and Wang (2006), section 3.1."""

from dataclasses import replace
from functools import reduce

import numpy as np

from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.masks import marked
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring import exact
from tagbridge.search.scoring.hits import mean_of
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge.search.scoring.text_match import TextMatcher
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.lexicon import MAX_DISTANCE

_TEXT = 0.5
"""For one word, a matching tag scores at least this, so tags come before text alone."""
_DOUBT = 0.25
"""What a match loses if its tag has no confidence at all. A person's tag loses nothing."""
_EXACT = 2.0
_ROUNDING = 1e-6


def rank(query: Query, tags: TagMatcher, text: TextMatcher) -> Ranking:
    """By equation 12. Doubtful tags lower a score, and text that holds a term raises it."""
    candidates, words = tags.candidates, (*query.typed_words, *query.example_words)
    carrying = [tags.carrying(word, tags.rejecting(word)) for word in words]
    in_text = [
        text.holding(term).without(tags.rejecting(word))
        for term, word in zip(query.words.terms, query.typed_words, strict=True)
    ]
    has_text = any(len(hits.rows) for hits in in_text)
    by_tags = reduce(np.logical_or, carrying) if carrying else candidates.mask_of([])
    by_text = candidates.mask_of(hits.rows for hits in in_text) if has_text else None
    matches = by_tags if by_text is None else by_tags | by_text

    rows = marked(matches)
    scores, distances = _scored(query, tags, rows)
    if has_text:
        scores *= by_tags[rows]
        scores += _TEXT * mean_of(in_text, rows)
    most_doubt = 0.0
    if query.typed_words:
        doubt = _doubt(query, tags, rows, by_tags[rows] if has_text else None)
        scores -= (loss := _DOUBT * doubt)
        most_doubt = float(loss.max(initial=0))
    ranking = Ranking(rows, scores, distances, by_text=by_text)
    if has_text:
        by_all = candidates.allowed
        for mask, hits in zip(carrying, in_text, strict=False):
            by_all = by_all & (mask | candidates.mask_of([hits.rows]))
        ranking = exact.first(text.lookup, query, ranking, _EXACT, is_answered=bool(by_all.any()))
    if query.cutoff:
        return ranking
    return _with_the_rest(query, tags, ranking, has_text + most_doubt)


def _scored(query: Query, tags: TagMatcher, rows: Rows) -> tuple[Doubles, Doubles]:
    """By the bags alone, and the distances that those scores come from."""
    if query.all_words:
        distances = tags.bags.distances(rows, tags.expansion.edges(query.all_words), tags.bag)
    else:
        distances = np.full(len(rows), float(MAX_DISTANCE))
    scores = distances * (-1 / MAX_DISTANCE)
    scores += 1
    return scores, distances


def _doubt(query: Query, tags: TagMatcher, rows: Rows, tagged: Mask | None) -> Floats:
    """One less the mean confidence of the tags that match the typed words.

    A row that is not `tagged` has the most doubt of any, so that doubt never puts it before one.
    """
    total, count = np.zeros((2, len(rows)), np.float32)
    for word in query.typed_words:
        if len(matching := tags.expansion.matching(word).numbers):
            confidences = tags.bags.surest(rows, matching, tags.confidences)
            total += confidences
            count += confidences > 0
    doubt: Floats = (count - total) / np.maximum(count, 1)
    return doubt if tagged is None else np.where(tagged, doubt, doubt[tagged].max(initial=0))


def _with_the_rest(query: Query, tags: TagMatcher, matches: Ranking, handicap: float) -> Ranking:
    """Add the candidates that match nothing, and leave unscored what cannot be shown.

    Each of them loses `handicap`.
    """
    bar, rest = _bar(query, matches), tags.candidates.besides(matches.rows)
    # A bag is at least as far from the query as its closest word is.
    reach = MAX_DISTANCE * (1 - handicap - bar) + _ROUNDING
    if reach < MAX_DISTANCE:
        close = np.flatnonzero(tags.expansion.edges(query.all_words).min(axis=0) <= reach)
        rows = tags.bags.holding(rest, close, tags.confidences)
    else:
        rows = marked(rest)
    scores, distances = _scored(query, tags, rows)
    scores -= handicap
    others = Ranking(rows, scores, distances)
    first, second = (one.where(np.flatnonzero(one.scores >= bar)) for one in (matches, others))
    assert first.distances is not None and second.distances is not None
    rows = np.concatenate([first.rows, second.rows])
    return replace(
        matches,
        rows=rows,
        scores=np.concatenate([first.scores, second.scores], dtype=np.float64),
        distances=np.concatenate([first.distances, second.distances]),
        unscored=tags.candidates.besides(rows) if np.isfinite(bar) else None,
    )


def _bar(query: Query, matches: Ranking) -> float:
    """A score that the first `query.depth` results all reach."""
    if not (query.depth and query.all_words) or len(matches.rows) < query.depth:
        return -np.inf
    return float(np.partition(matches.scores, -query.depth)[-query.depth])
