"""Embeddings with tags and catalogue text."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tagbridge.search.index.expansion import QueryWord
from tagbridge.search.index.masks import marked
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.query.parsing import Phrase
from tagbridge.search.scoring import blend, exact
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge.search.scoring.text_match import TextMatcher
from tagbridge_models.arrays import Floats

LENDERS = 3
"""How many of its closest images lend their tags to an untagged example."""
_TRUST_PER_DECADE, _SURE = 0.32, 0.88
_SURELY_SHARED, _SHARED_WITH_DOCUMENT = 0.8, 0.3
_EXACT = 20.0


def rank(
    query: Query, tags: TagMatcher, text: TextMatcher, embeddings: EmbeddingMatcher
) -> Ranking:
    phrases = [_phrase(phrase, tags, text, embeddings) for phrase in query.words.embedded_phrases]
    examples = [_examples(query, tags, embeddings)] if query.examples else []
    ranking = blend.ranking(tags.candidates, query, phrases, examples)
    is_answered = all(part.by_look.any() for part in phrases)
    return exact.first(text.lookup, query, ranking, _EXACT, is_answered=is_answered)


def _phrase(
    phrase: Phrase, tags: TagMatcher, text: TextMatcher, embeddings: EmbeddingMatcher
) -> blend.Part:
    words = [tags.expansion.query_word(term.text) for term in phrase.terms]
    rejected, tagged, human, in_text = [], [], [], []
    for term, word in zip(phrase.terms, words, strict=True):
        rejected.append(tags.rejecting(word))
        tagged.append(tags.tagged(word).without(rejected[-1]))
        human.append(tags.by_people(word, tagged[-1].rows))
        in_text.append(text.holding(term).without(rejected[-1]))
    candidates = tags.candidates
    part = blend.of_phrase(
        embeddings,
        phrase.text,
        human=human,
        rejected=rejected,
        tagged=tagged,
        in_text=in_text,
    )
    if part.embedding.present or _trusts_machine_tags(tags, words):
        return replace(part, by_tags=candidates.mask_of(hits.rows for hits in tagged))
    return part


def _trusts_machine_tags(tags: TagMatcher, words: Sequence[QueryWord]) -> bool:
    """Whether machine tags match although the cut-off found that no image shows the phrase.

    Each term needs a tag, or "teddy bear" would find bears. In a large collection, many default
    words are wrongly given to some image, so there the tag must also be confident.
    """
    if tags.candidates.are_documents:
        return True
    needed = min(_TRUST_PER_DECADE * math.log10(max(tags.candidates.population, 1) / 10), _SURE)
    needed *= tags.expansion.thesaurus.is_default
    everywhere = tags.unfiltered()
    return all(everywhere.highest_confidence(word) > max(needed, 0) for word in words)


def _examples(query: Query, tags: TagMatcher, embeddings: EmbeddingMatcher) -> blend.Part:
    """By look, plus the most confident tag that an item shares with the examples."""
    part, candidates = blend.of_examples(embeddings), tags.candidates
    if not query.example_words:
        return part
    wanted = np.max([word.weight * tags.weights(word) for word in query.example_words], axis=0)
    if not candidates.are_documents and not all(example.tagged for example in query.examples):
        wanted = (wanted + _neighbours_tags(tags, part)) / 2
    rows = tags.bags.holding(candidates.allowed, np.flatnonzero(wanted), tags.confidences)
    shared = tags.bags.strongest(rows, wanted, tags.confidences)
    weights = embeddings.constants.blend
    by_source = np.where(tags.human_confidences > 0, weights.shared_human, weights.shared_machine)
    weighted = (tags.confidences * by_source).astype(np.float32)
    part.log_odds[rows] += tags.bags.strongest(rows, wanted, weighted)
    enough = _SHARED_WITH_DOCUMENT if candidates.are_documents else _SURELY_SHARED
    return replace(part, by_tags=candidates.index.mask(rows[shared >= enough]))


def _neighbours_tags(tags: TagMatcher, part: blend.Part) -> Floats:
    """For each word of the index, its mean confidence on the images most like the examples."""
    close = marked(part.by_look)
    closest = close[np.argsort(-part.log_odds[close], kind="stable")[:LENDERS]]
    _, words, strengths = tags.bags.unpack(closest)
    total = np.bincount(words, tags.confidences[strengths], len(tags.bags.words))
    return (total / LENDERS).astype(np.float32)
