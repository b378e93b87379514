"""Embeddings alone, except that a person's exact tag or rejection overrules them."""

from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring import blend


def rank(query: Query) -> Ranking:
    return blend.rank(query, with_words=False)
