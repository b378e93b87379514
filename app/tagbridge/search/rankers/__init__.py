"""The rankers. Each is one file, and one entry here that hands it what it reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.rankers import hybrid, irm, visual, words
from tagbridge.search.scoring.matchers import Matchers


@dataclass(frozen=True)
class Ranker:
    rank: Callable[[Query, Matchers], Ranking]
    uses_embeddings: bool = False
    uses_regions: bool = False
    uses_text: bool = False


RANKERS: Mapping[str, Ranker] = MappingProxyType(
    {
        "words": Ranker(lambda query, m: words.rank(query, m.tags, m.text), uses_text=True),
        "visual": Ranker(
            lambda query, m: visual.rank(query, m.tags, m.embeddings), uses_embeddings=True
        ),
        "irm": Ranker(
            lambda query, m: irm.rank(query, m.tags, m.text.connection), uses_regions=True
        ),
        "hybrid": Ranker(
            lambda query, m: hybrid.rank(query, m.tags, m.text, m.embeddings),
            uses_embeddings=True,
            uses_text=True,
        ),
    }
)
