"""Adds what is written about items to how they look. `visual` and `hybrid` share it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbridge.search.index import bags
from tagbridge.search.index.columns import Mask
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.query.parsing import Term
from tagbridge.search.scoring import similarity, term_match
from tagbridge.search.scoring.similarity import Look
from tagbridge.search.scoring.term_match import Hits
from tagbridge_models.arrays import Floats

# In units of `Look.fit`.
_HUMAN, _TEXT, _MACHINE, _SHARED, _REJECTED = 24.0, 16.0, 1.0, 6.0, 40.0
_LENDERS = 3
"""How many of its closest images lend their tags to an untagged example."""
_TRUST_PER_DECADE, _SURE = 0.32, 0.88
_SURELY_SHARED, _SHARED_WITH_DOCUMENT = 0.8, 0.3


@dataclass(frozen=True, eq=False)
class _Part:
    """Everything covers the whole index."""

    fit: Floats
    by_tags: Mask
    by_text: Mask
    by_look: Mask


def rank(query: Query, *, with_words: bool) -> Ranking:
    """Without words, only people's exact tags and rejections are added to the looks.

    Given both a text and examples, the text decides what matches, and both decide the order.
    """
    texts = similarity.phrase_texts(query.words)
    groups: list[Sequence[Term]] = [phrase.terms for phrase in query.words.phrases]
    if len(texts) < len(groups):
        groups = [query.words.terms]
    of_phrase = _hybrid_phrase if with_words else _visual_phrase
    phrases = [of_phrase(query, *pair) for pair in zip(texts, groups, strict=True)]
    examples = [_examples(query, with_words)] if query.examples else []

    by_tags, by_text, by_look = np.zeros((3, len(query.allowed)), np.bool_)
    for part in phrases or examples:
        by_tags |= part.by_tags
        by_text |= part.by_text
        by_look |= part.by_look
    rows = np.flatnonzero(by_tags | by_text | by_look if query.cutoff else query.allowed)

    def fit(part: _Part) -> Floats:
        return part.fit if len(rows) == len(part.fit) else part.fit[rows]

    # Summed, this is minus the log of the chance that no phrase matches: all first, then any.
    parts = [np.logaddexp(0, fit(part)) if len(phrases) > 1 else fit(part) for part in phrases]
    parts += map(fit, examples)
    return Ranking(rows, sum(parts[1:], parts[0]), by_text=by_text, by_look=by_look)


def _visual_phrase(query: Query, text: str, terms: Sequence[Term]) -> _Part:
    words = [query.expansion.query_word(term.text) for term in terms]
    exact = [term_match.exactly_tagged(query, word) for word in words]
    human = [Hits(rows, np.ones(len(rows), np.float32)) for rows in exact]
    rejected = term_match.mask_of(query, (term_match.rejecting(query, word) for word in words))
    return _blended(query, similarity.of_text(query, text), human, [], [], rejected)


def _hybrid_phrase(query: Query, text: str, terms: Sequence[Term]) -> _Part:
    look = similarity.of_text(query, text)
    found = [term_match.gather(query, term) for term in terms]
    human = [term_match.by_people(query, *pair) for pair in zip(terms, found, strict=True)]
    tagged = [part.tagged for part in found]
    rejected = term_match.mask_of(query, (part.rejected for part in found))
    part = _blended(query, look, human, tagged, [part.text for part in found], rejected)
    if look.present or _trusts_tagger(query, terms):
        return replace(part, by_tags=term_match.mask_of(query, (hits.rows for hits in tagged)))
    return part


def _blended(
    query: Query,
    look: Look,
    human: Sequence[Hits],
    tagged: Sequence[Hits],
    in_text: Sequence[Hits],
    rejected: Mask,
) -> _Part:
    fit = look.fit
    rows = np.flatnonzero(term_match.mask_of(query, (h.rows for h in (*human, *tagged, *in_text))))
    people, anyone, written = (
        term_match.mean_of(query, hits)[rows] for hits in (human, tagged, in_text)
    )
    # One word of a sentence counts for little. All of a phrase stands, whatever the model sees.
    covered = term_match.mean_of(query, [Hits(h.rows, np.sign(h.values)) for h in in_text])[rows]
    vouched = np.maximum(people, covered) ** 2
    fit[rows] -= 0.9 * vouched * np.minimum(fit[rows], 0)
    fit[rows] += _HUMAN * people**2 + _MACHINE * anyone + _TEXT * written * covered
    fit[rejected] -= _REJECTED
    by_people, by_text = (
        term_match.mask_of(query, (h.rows for h in of)) for of in (human, in_text)
    )
    return _Part(fit, by_people, by_text, look.matches & ~rejected)


def _trusts_tagger(query: Query, terms: Sequence[Term]) -> bool:
    """Whether machine tags match although the phrase as a whole is not seen in the collection.

    Each term needs a tag, or "teddy bear" would find bears. Of the thousands of default words, many
    absent ones get onto some image of a large collection, so there the tag must also be confident.
    """
    if query.wants_documents:
        return True
    needed = min(_TRUST_PER_DECADE * math.log10(max(query.population, 1) / 10), _SURE)
    needed *= query.expansion.thesaurus.is_default
    everywhere = replace(query, allowed=query.index.images)
    words = (query.expansion.query_word(term.text) for term in terms)
    return all(term_match.surest(everywhere, word) > max(needed, 0) for word in words)


def _examples(query: Query, with_words: bool) -> _Part:
    look = similarity.of_examples(query)
    nothing = np.zeros(len(query.allowed), np.bool_)
    if not with_words or not query.example_words:
        return _Part(look.fit, nothing, nothing, look.matches)
    wanted = np.max(
        [word.weight * term_match.relatedness(query, word) for word in query.example_words], axis=0
    )
    if not query.wants_documents and not all(example.tagged for example in query.examples):
        wanted = (wanted + _lent_tags(query, look)) / 2
    strengths = bags.confidences(query.bag)
    rows = query.index.bags.holding(query.allowed, np.flatnonzero(wanted), strengths)
    shared = query.index.bags.strongest(rows, wanted, strengths)
    fit = look.fit
    fit[rows] += _SHARED * shared
    enough = _SHARED_WITH_DOCUMENT if query.wants_documents else _SURELY_SHARED
    return _Part(fit, query.index.mask(rows[shared >= enough]), nothing, look.matches)


def _lent_tags(query: Query, look: Look) -> Floats:
    """For each word, its mean confidence on the images that are most like the examples."""
    close = np.flatnonzero(look.matches)
    closest = close[np.argsort(-look.fit[close], kind="stable")[:_LENDERS]]
    _, words, strengths = query.index.bags.unpack(closest)
    lent = np.bincount(words, bags.confidences(query.bag)[strengths], len(query.index.bags.words))
    return (lent / _LENDERS).astype(np.float32)
