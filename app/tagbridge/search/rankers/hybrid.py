"""Embeddings with tags and catalogue text."""

from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring import blend


def rank(query: Query) -> Ranking:
    return blend.rank(query, with_words=True)
