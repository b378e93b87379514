"""Asks the admission rule about a query, and limits the search to what it allows."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from tagbridge.db.collections import Collection
from tagbridge.search.index.admission import Admission, Verdict
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.query.parsing import Parsed
from tagbridge.search.query.text_vectors import word_cosines
from tagbridge.search.scoring import guarding
from tagbridge.search.scoring.matchers import Matchers
from tagbridge.services.runtime.context import Context
from tagbridge.services.search import query_texts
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
    belittling: Set[str] = frozenset()

    @classmethod
    def of(
        cls,
        context: Context,
        collection: Collection,
        embedder: Embedder | None,
        words: Parsed,
    ) -> "Restrictions":
        """Never call it inside a transaction."""
        admission = context.models.admission(collection)
        if embedder is None:
            return cls(admission, None, {t: admission.of_query(t) for t in words.embedded_texts})
        guard, verdicts, belittling = context.models.guard(embedder), {}, set()
        for text in words.embedded_texts:
            # The search has just embedded it, so the model remembers it.
            term = query_texts.as_term(admission.thesaurus, text)
            (vector,) = siglip.embed_terms(embedder, [term])
            verdicts[text] = admission.of_query(text, (guard, vector))
            meant = text
            if _is_foreign(admission, text):
                meant = _translation(context.models.zero_shot(embedder), vector) or text
                if meant != text and admission.of_query(meant) is Verdict.BLOCKED:
                    verdicts[text] = Verdict.BLOCKED
            if any(map(admission.wording.may_belittle, {text, meant})):
                belittling.add(text)
        return cls(admission, guard, verdicts, belittling)

    def apply(
        self,
        query: Query,
        matchers: Matchers,
        rank: Callable[[Query, Matchers], Ranking],
    ) -> tuple[Matchers, list[str]]:
        """The matchers over what the search may return, and the warnings that say why."""
        if matchers.candidates.are_documents:
            return matchers, []  # Nobody is judged by a document's own words.
        if self.guard and self.belittling:
            matchers = guarding.by_belittling_words(self.guard, matchers, self.belittling)
        matchers, warnings = guarding.by_words(self.admission, query, matchers, self.verdicts, rank)
        if self.guard:
            matchers, more = guarding.by_examples(self.admission, self.guard, query, matchers)
            warnings += more
        return matchers, warnings


def _is_foreign(admission: Admission, text: str) -> bool:
    is_english = admission.wording.is_english(text) and not admission.wording.is_surname(text)
    return not (is_english or admission.thesaurus.own_term(text))


def _translation(zero_shot: siglip.ZeroShot, vector: Floats) -> str | None:
    cosines = word_cosines(vector, zero_shot)
    is_close = cosines.max() >= _TRANSLATION_COSINE
    return siglip.default_vocabulary()[cosines.argmax()].tag if is_close else None
