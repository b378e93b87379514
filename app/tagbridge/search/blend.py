"""Adds what is written about items to how they look. Two rankers differ only in its weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.search import bags, evidence, looks
from tagbridge.search.columns import Mask
from tagbridge.search.evidence import Hits
from tagbridge.search.meanings import QueryWord
from tagbridge.search.parsing import Term
from tagbridge.search.query import Query, Ranking
from tagbridge_models.arrays import Floats

_HUMAN = 10.0
_REJECTED = 20.0


@dataclass(frozen=True)
class Weights:
    """In units of `Look.fit`. Without any, only people's exact tags and rejections count."""

    machine_tags: float = 0
    text: float = 0
    shared_tags: float = 0


@dataclass(frozen=True, eq=False)
class _Part:
    """Everything covers the whole index."""

    fit: Floats
    by_tags: Mask
    by_text: Mask
    by_look: Mask


def rank(query: Query, weights: Weights) -> Ranking:
    """With both words and examples, the words decide what matches, and both decide the order."""
    texts = looks.phrase_texts(query.words)
    groups: list[Sequence[Term]] = [phrase.terms for phrase in query.words.phrases]
    if len(texts) < len(groups):
        groups = [query.words.terms]
    phrases = [_phrase(query, weights, *pair) for pair in zip(texts, groups, strict=True)]
    example = _examples(query, weights) if query.examples else None
    deciding = phrases or ([example] if example else [])
    by_tags, by_text, by_look = (
        np.logical_or.reduce([getattr(part, name) for part in deciding])
        for name in ("by_tags", "by_text", "by_look")
    )
    rows = np.flatnonzero(by_tags | by_text | by_look if query.cutoff else query.allowed)
    # The log of the chance that no phrase matches: both first, then either.
    scores = np.zeros(len(rows))
    for part in phrases:
        scores += np.logaddexp(0, part.fit[rows], dtype=np.float64)
    if example:
        scores += example.fit[rows]
    return Ranking(rows, scores, by_text=by_text, by_look=by_look)


def _phrase(query: Query, weights: Weights, text: str, terms: Sequence[Term]) -> _Part:
    words = [query.meanings.query_word(term.text) for term in terms]
    rejected = evidence.mask_of(query, (evidence.rejecting(query, word) for word in words))
    if weights.machine_tags:
        found = [evidence.gather(query, term) for term in terms]
        tagged, in_text = [part.tagged for part in found], [part.text for part in found]
        human = [_human(query, part.tagged, word) for part, word in zip(found, words, strict=True)]
    else:
        exact = (evidence.exactly_tagged(query, word) for word in words)
        human = tagged = [Hits(rows, np.ones(len(rows), np.float32)) for rows in exact]
        in_text = []
    look = looks.of_text(query, text)
    by_tags = evidence.mask_of(query, (hits.rows for hits in tagged))
    by_text = evidence.mask_of(query, (hits.rows for hits in in_text))

    fit, rows = look.fit, np.flatnonzero(by_tags | by_text)
    people, machines, written = (
        evidence.mean_of(query, hits)[rows] for hits in (human, tagged, in_text)
    )
    # What a person wrote stands, however little the model sees of it.
    vouched = np.minimum(people + 2 * written, 1) ** 2
    fit[rows] -= 0.9 * vouched * np.minimum(fit[rows], 0)
    fit[rows] += _HUMAN * people**2 + weights.machine_tags * machines + weights.text * written
    fit[rejected] -= _REJECTED
    return _Part(fit, by_tags, by_text, look.matches & ~rejected)


def _human(query: Query, tagged: Hits, word: QueryWord) -> Hits:
    related = evidence.relatedness(query, word)
    values = query.index.bags.strongest(tagged.rows, related, evidence.human_strengths(query))
    return Hits(tagged.rows[values > 0], values[values > 0])


def _examples(query: Query, weights: Weights) -> _Part:
    look = looks.of_examples(query)
    nothing = np.zeros(len(query.allowed), np.bool_)
    if not weights.shared_tags or not query.example_words:
        return _Part(look.fit, nothing, nothing, look.matches)
    related = np.max(
        [word.weight * evidence.relatedness(query, word) for word in query.example_words], axis=0
    )
    strengths = bags.confidences(query.bag)
    rows = query.index.bags.holding(query.allowed, np.flatnonzero(related), strengths)
    shared = query.index.bags.strongest(rows, related, strengths)
    fit = look.fit
    fit[rows] += weights.shared_tags * shared
    return _Part(fit, query.index.mask(rows[shared > 0.3]), nothing, look.matches)
