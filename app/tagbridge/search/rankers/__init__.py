"""The rankers. Each is one file, and one line here."""

from collections.abc import Mapping
from types import MappingProxyType

from tagbridge.search.query.model import Ranker
from tagbridge.search.rankers import hybrid, irm, visual, words

RANKERS: Mapping[str, Ranker] = MappingProxyType(
    {
        "words": Ranker(words.rank),
        "visual": Ranker(visual.rank, uses_embeddings=True),
        "irm": Ranker(irm.rank, uses_regions=True),
        "hybrid": Ranker(hybrid.rank, uses_embeddings=True),
    }
)
