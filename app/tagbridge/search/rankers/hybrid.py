"""Embeddings with tags and catalogue text."""

from tagbridge.search import blend
from tagbridge.search.query import Query, Ranking

_WEIGHTS = blend.Weights(machine_tags=1.0, text=6.0, shared_tags=3.0)


def rank(query: Query) -> Ranking:
    return blend.rank(query, _WEIGHTS)
