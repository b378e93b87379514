"""Embeddings alone, except that a person's exact tag or rejection overrules them."""

from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.query.parsing import Phrase
from tagbridge.search.scoring import blend
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher
from tagbridge.search.scoring.hits import Hits
from tagbridge.search.scoring.tag_match import TagMatcher


def rank(query: Query, tags: TagMatcher, embeddings: EmbeddingMatcher) -> Ranking:
    phrases = [_phrase(phrase, tags, embeddings) for phrase in query.words.embedded_phrases]
    examples = [blend.of_examples(embeddings)] if query.examples else []
    return blend.ranking(tags.candidates, query, phrases, examples)


def _phrase(phrase: Phrase, tags: TagMatcher, embeddings: EmbeddingMatcher) -> blend.Part:
    words = [tags.expansion.query_word(term.text) for term in phrase.terms]
    return blend.of_phrase(
        embeddings,
        phrase.text,
        human=[Hits.certain(tags.exactly_tagged(word)) for word in words],
        rejected=[*map(tags.rejecting, words)],
    )
