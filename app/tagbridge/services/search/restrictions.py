"""Asks the admission rule about a query, and limits the search to what it allows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.db.collections import Collection
from tagbridge.search.index.admission import Admission, Verdict
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.query.parsing import Parsed
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.search.scoring import guarding
from tagbridge.search.scoring.matchers import Matchers
from tagbridge.services.runtime.context import Context
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.people import Guard
from tagbridge_models.taggers import siglip

_TRANSLATION_COSINE = 0.6
"""A foreign text this close to a default word is taken to mean that word."""


@dataclass(frozen=True)
class Restrictions:
    admission: Admission
    guard: Guard | None
    verdicts: Mapping[str, Verdict]

    @classmethod
    def of(
        cls,
        context: Context,
        collection: Collection,
        embedder: Embedder | None,
        words: Parsed,
        texts: Mapping[str, TextVector],
    ) -> "Restrictions":
        """Never call it inside a transaction."""
        admission = context.models.admission(collection)
        if embedder is None:
            return cls(admission, None, {t: admission.of_query(t) for t in words.embedded_texts})
        guard, verdicts = context.models.guard(embedder), {}
        for text, embedded in texts.items():
            verdicts[text] = admission.of_query(text, (guard, embedded.vector))
            if admission.blocked and _is_foreign(admission, text):
                meant = _translation(context.models.zero_shot(embedder), embedded.vector)
                if meant and admission.of_query(meant) is Verdict.BLOCKED:
                    verdicts[text] = Verdict.BLOCKED
        return cls(admission, guard, verdicts)

    def apply(
        self,
        query: Query,
        required: Sequence[str],
        matchers: Matchers,
        rank: Callable[[Query, Matchers], Ranking],
    ) -> tuple[Matchers, list[str]]:
        """The matchers over what the search may return, and the warnings that say why."""
        if matchers.candidates.are_documents:
            return matchers, []  # Nobody is judged by a document's own words.
        matchers, warnings = guarding.by_words(
            self.admission, query, required, matchers, self.verdicts, rank
        )
        if self.guard:
            matchers, more = guarding.by_examples(self.admission, self.guard, query, matchers)
            warnings += more
        return matchers, warnings


def _is_foreign(admission: Admission, text: str) -> bool:
    return not (admission.wording.is_english(text) or admission.thesaurus.own_term(text))


def _translation(zero_shot: siglip.ZeroShot, vector: Floats) -> str | None:
    offset = vector - zero_shot.centre
    products = zero_shot.field @ offset - zero_shot.centre @ offset
    cosines = products / (zero_shot.distances * np.linalg.norm(offset))
    nearest = int(cosines.argmax())
    is_close = cosines[nearest] >= _TRANSLATION_COSINE
    return siglip.default_vocabulary()[nearest].tag if is_close else None
