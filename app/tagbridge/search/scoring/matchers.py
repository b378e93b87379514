"""The ways of matching a query with the candidates. Each ranker is given those that it reads."""

from dataclasses import dataclass, replace

from tagbridge.search.index.columns import Mask
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge.search.scoring.text_match import TextMatcher


@dataclass(frozen=True, eq=False)
class Matchers:
    """All of them cover the same candidates."""

    text: TextMatcher
    embeddings: EmbeddingMatcher

    @property
    def tags(self) -> TagMatcher:
        return self.text.tags

    @property
    def candidates(self) -> Candidates:
        return self.tags.candidates

    def among(self, allowed: Mask) -> "Matchers":
        candidates = self.candidates.among(allowed)
        return Matchers(
            replace(self.text, tags=replace(self.tags, candidates=candidates)),
            replace(self.embeddings, candidates=candidates),
        )
