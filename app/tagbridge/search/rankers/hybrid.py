"""Embeddings with tags and catalogue text."""

from tagbridge.search import blend
from tagbridge.search.query import Query, Ranking


def rank(query: Query) -> Ranking:
    return blend.rank(query, with_words=True)
