"""What tags and catalogue text say about a query's terms."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.db import text
from tagbridge.search import bags
from tagbridge.search.columns import Mask, Rows
from tagbridge.search.meanings import QueryWord
from tagbridge.search.parsing import Term
from tagbridge.search.query import Query
from tagbridge_models.arrays import Floats

_DESCENDANT = 0.8
"""A narrower tag's weight, against 1 for the word itself."""
_PART_OF_TAG = 0.75
"""As text, a word inside a human tag stands between a title and another field."""
_SHARE_OF_RUN = 0.3


@dataclass(frozen=True, eq=False)
class Hits:
    """Ascending rows, each with a value above 0 and at most 1."""

    rows: Rows
    values: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """For one term. `tagged` and `text` leave out the rows that have rejected it."""

    tagged: Hits
    text: Hits
    rejected: Rows


def gather(query: Query, term: Term) -> Evidence:
    word = query.meanings.query_word(term.text)
    rejected = rejecting(query, word)
    found = tagged(query, word, bags.confidences(query.bag)), in_text(query, term)
    by_tags, by_text = (_without(hits, rejected) for hits in found)
    return Evidence(by_tags, by_text, rejected)


def tagged(query: Query, word: QueryWord, strengths: Floats) -> Hits:
    """The allowed rows that carry the word, a synonym or a descendant, and how surely."""
    weights = relatedness(query, word)
    rows = query.index.bags.holding(query.allowed, np.flatnonzero(weights), strengths)
    return Hits(rows, query.index.bags.strongest(rows, weights, strengths))


def relatedness(query: Query, word: QueryWord) -> Floats:
    """A weight for each word of the index."""
    meeting = query.meanings.meeting(word)
    weights = np.zeros(len(query.index.bags.words), np.float32)
    weights[list(meeting)] = [_DESCENDANT if steps else 1 for steps in meeting.values()]
    return weights


def human_strengths(query: Query) -> Floats:
    return bags.only(bags.HUMAN) * bags.confidences(query.bag)


def exactly_tagged(query: Query, word: QueryWord) -> Rows:
    """The allowed rows to which a person gave this word or a synonym."""
    equal = query.meanings.equal(word)
    return query.index.bags.holding(query.allowed, equal, human_strengths(query))


def rejecting(query: Query, word: QueryWord) -> Rows:
    equal = query.meanings.equal(word)
    rows = query.index.bags.holding(query.allowed, equal, bags.only(bags.REJECTED))
    return np.setdiff1d(rows, exactly_tagged(query, word)) if len(rows) else rows


def in_text(query: Query, term: Term) -> Hits:
    """Rows whose text holds the term. Titles and rare terms count most."""
    index = query.index
    tokens = text.query_tokens(term.text, query.meanings.glossary.lexicon)[:64]
    parts = []
    for token in tokens:
        for weight, pks in text.holders(query.connection, index.collection_pk, token):
            rows = index.rows_of(pks)
            parts.append((rows[rows >= 0], weight))
    # A run of Chinese may be several words, and terms are not required.
    loose = not term.quoted and text.UNSPACED.fullmatch(term.text)
    hits = _combine(parts, len(tokens), _SHARE_OF_RUN if loose else 1)
    of_kind = index.flags.values[hits.rows] & query.kind > 0
    inside = query.meanings.containing(tokens)
    inside = np.setdiff1d(inside, query.meanings.equal(query.meanings.query_word(term.text)))
    by_tag = (
        index.bags.holding(index.flagged(query.kind), inside, human_strengths(query))
        if len(inside)
        else inside
    )
    rows = np.union1d(hits.rows[of_kind], by_tag)
    values = np.zeros(len(rows), np.float32)
    values[np.searchsorted(rows, by_tag)] = _PART_OF_TAG
    np.maximum.at(values, np.searchsorted(rows, hits.rows[of_kind]), hits.values[of_kind])
    keep = query.allowed[rows]
    return Hits(rows[keep], values[keep] * np.float32(rarity(len(rows), query.population)))


def rarity(holders: int, population: int) -> float:
    """Inverse document frequency, scaled to 1 for a word of one item."""
    return math.sqrt(
        math.log1p(max(population, 1) / max(holders, 1)) / math.log1p(max(population, 1))
    )


def mask_of(query: Query, rows: Iterable[Rows]) -> Mask:
    mask = np.zeros(len(query.allowed), np.bool_)
    for part in rows:
        mask[part] = True
    return mask


def mean_of(query: Query, hits: Sequence[Hits]) -> Floats:
    """A value for every row of the index."""
    values = np.zeros(len(query.allowed), np.float32)
    for part in hits:
        values[part.rows] += part.values / len(hits)
    return values


def _combine(parts: Sequence[tuple[Rows, float]], tokens: int, share: float) -> Hits:
    """The rows that have at least this share of the tokens, and their mean weight."""
    every = np.concatenate([np.empty(0, np.intp), *(rows for rows, _ in parts)])
    weights = (
        np.repeat([weight for _, weight in parts], [len(rows) for rows, _ in parts])
        if parts
        else every
    )
    rows, places, counts = np.unique(every, return_inverse=True, return_counts=True)
    enough = counts >= share * tokens
    means = np.bincount(places, weights, len(rows)) / max(tokens, 1)
    return Hits(rows[enough], means[enough].astype(np.float32))


def _without(hits: Hits, rows: Rows) -> Hits:
    if not len(rows):
        return hits
    keep = ~np.isin(hits.rows, rows)
    return Hits(hits.rows[keep], hits.values[keep])
