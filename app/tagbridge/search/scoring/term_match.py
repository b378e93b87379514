"""What tags and catalogue text say about a query's terms."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.db import text
from tagbridge.search.index import bags
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.expansion import QueryWord
from tagbridge.search.query.model import Query
from tagbridge.search.query.parsing import Term
from tagbridge_models.arrays import Floats

_DESCENDANT = 0.8
"""A narrower tag's weight, against 1 for the word itself."""
_PART_OF_TAG = 0.75
"""As text, a word inside a human tag stands between a title and another field."""
_SHARE_OF_RUN = 0.3
_MOST_TOKENS = 64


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
    word = query.expansion.query_word(term.text)
    rejected = rejecting(query, word)
    found = tagged(query, word, bags.confidences(query.bag)), in_text(query, term)
    by_tags, by_text = (without(hits, rejected) for hits in found)
    return Evidence(by_tags, by_text, rejected)


def tagged(query: Query, word: QueryWord, strengths: Floats) -> Hits:
    """The allowed rows that carry the word, a synonym or a descendant, and how surely."""
    weights = relatedness(query, word)
    rows = query.index.bags.holding(query.allowed, np.flatnonzero(weights), strengths)
    return Hits(rows, query.index.bags.strongest(rows, weights, strengths))


def carrying(query: Query, word: QueryWord, rejected: Rows) -> Mask:
    """The rows of `tagged`, less those that have rejected the word."""
    meeting = np.array(list(query.expansion.meeting(word)), np.intp)
    marks = np.zeros(len(query.allowed), np.bool_)
    query.index.bags.mark(marks, meeting, bags.confidences(query.bag))
    marks &= query.allowed
    marks[rejected] = False
    return marks


def relatedness(query: Query, word: QueryWord) -> Floats:
    """A weight for each word of the index."""
    meeting = query.expansion.meeting(word)
    weights = np.zeros(len(query.index.bags.words), np.float32)
    weights[list(meeting)] = [_DESCENDANT if steps else 1 for steps in meeting.values()]
    return weights


def human_strengths(query: Query) -> Floats:
    return bags.only(bags.HUMAN) * bags.confidences(query.bag)


def exactly_tagged(query: Query, word: QueryWord) -> Rows:
    """The allowed rows to which a person gave this word or a synonym."""
    equal = query.expansion.equal(word)
    return query.index.bags.holding(query.allowed, equal, human_strengths(query))


def rejecting(query: Query, word: QueryWord) -> Rows:
    equal = query.expansion.equal(word)
    rows = query.index.bags.holding(query.allowed, equal, bags.only(bags.REJECTED))
    return np.setdiff1d(rows, exactly_tagged(query, word)) if len(rows) else rows


def by_people(query: Query, term: Term, found: Evidence) -> Hits:
    """The part of `found.tagged` that human tags account for."""
    related = relatedness(query, query.expansion.query_word(term.text))
    values = query.index.bags.strongest(found.tagged.rows, related, human_strengths(query))
    return Hits(found.tagged.rows[values > 0], values[values > 0])


def surest(query: Query, word: QueryWord) -> float:
    """The highest confidence of any tag that meets the word."""
    meets, strengths = np.sign(relatedness(query, word)), bags.confidences(query.bag)
    rows = query.index.bags.holding(query.allowed, np.flatnonzero(meets), strengths)
    return float(query.index.bags.strongest(rows, meets, strengths).max(initial=0))


def in_text(query: Query, term: Term) -> Hits:
    """The allowed rows whose text holds the term. Titles and rare terms count most."""
    tokens = text.query_tokens(term.text, query.expansion.thesaurus.lexicon)[:_MOST_TOKENS]
    postings = [
        (query.index.rows_of(pks), weight)
        for token in tokens
        for weight, pks in text.holders(query.connection, query.index.collection_pk, token)
    ]
    in_tags = _inside_tags(query, term, tokens)
    if not postings and not len(in_tags):
        return Hits(in_tags, np.empty(0, np.float32))
    # A last place takes the items that are newer than the index.
    counts, values = np.zeros((2, len(query.allowed) + 1), np.float32)
    for rows, weight in postings:
        counts[rows] += 1
        values[rows] += weight / len(tokens)
    # A run of Chinese may be several words, and terms are not required.
    loose = not term.quoted and text.UNSPACED.fullmatch(term.text)
    values *= counts >= len(tokens) * (_SHARE_OF_RUN if loose else 1)
    values[in_tags] = np.maximum(values[in_tags], _PART_OF_TAG)
    holds = (values[:-1] > 0) & query.index.flagged(query.kind)
    rows = np.flatnonzero(holds & query.allowed)
    return Hits(rows, values[rows] * np.float32(_rarity(int(holds.sum()), query.population)))


def _inside_tags(query: Query, term: Term, tokens: Sequence[str]) -> Rows:
    """The rows with a human tag of which the term is only a part."""
    expansion = query.expansion
    if not len(containing := expansion.containing(tokens)):
        return containing
    words = np.setdiff1d(containing, expansion.equal(expansion.query_word(term.text)))
    return query.index.bags.holding(query.index.flagged(query.kind), words, human_strengths(query))


def _rarity(holders: int, population: int) -> float:
    """The root of the inverse document frequency, scaled to 1 for a word of one item."""
    population = max(population, 1)
    return math.sqrt(math.log1p(population / max(holders, 1)) / math.log1p(population))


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


def without(hits: Hits, rows: Rows) -> Hits:
    if not len(rows):
        return hits
    keep = ~np.isin(hits.rows, rows)
    return Hits(hits.rows[keep], hits.values[keep])
