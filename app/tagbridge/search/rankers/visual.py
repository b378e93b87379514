"""Embeddings alone, except that a person's exact tag or rejection overrules them."""

from tagbridge.search import blend
from tagbridge.search.query import Query, Ranking


def rank(query: Query) -> Ranking:
    return blend.rank(query, with_words=False)
