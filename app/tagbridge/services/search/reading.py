"""Reads `q` against what the caller can see of the collection."""

from dataclasses import dataclass
from functools import partial

from rapidfuzz.distance import OSA

from tagbridge.db.collections import Collection
from tagbridge.schemas.search import SearchRequest
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import DOCUMENT, IMAGE, Index
from tagbridge.search.index.text.lookup import TextLookup
from tagbridge.search.index.text.snapshot import TextIndex
from tagbridge.search.query import names, parsing
from tagbridge.search.query.spelling import Speller
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.services.library import reindexing
from tagbridge.services.runtime.context import Context
from tagbridge.services.search import query_texts
from tagbridge_models.embedding import Embedder

_MOST_SLIPS = 2


@dataclass(frozen=True, eq=False)
class Reading:
    lookup: TextLookup
    corrected: str | None
    words: parsing.Parsed
    vectors: dict[str, TextVector]
    """Of the query's `embedded_texts`, if the search has an embedder."""

    @property
    def names(self) -> set[str]:
        """The embedded texts that are names or numbers, which no picture shows."""
        return {
            text
            for text, vector in self.vectors.items()
            if names.is_name(self.lookup, text, vector)
        }


def read(
    context: Context,
    collection: Collection,
    request: SearchRequest,
    state: tuple[Index, QueryExpansion],
    embedder: Embedder | None,
) -> Reading:
    """Never call it inside a transaction."""
    index, expansion = state
    lexicon = expansion.thesaurus.lexicon
    texts = TextIndex()
    if request.q.strip():
        texts = reindexing.current(context, collection.pk, index.revision)
    kind = DOCUMENT if request.scope == "documents" else IMAGE
    lookup = TextLookup(texts, index, kind, context.database.view, lexicon)
    corrected = None
    if request.spelling == "auto":
        is_foreign = partial(_is_foreign, context, embedder, expansion)
        corrected = Speller(lookup, expansion, request.bag, is_foreign).corrected(request.q)
    words = parsing.parse(corrected or request.q, lexicon, expansion.is_tag, lookup)
    if embedder is None:
        return Reading(lookup, corrected, words, {})
    vectors = query_texts.embed(context, embedder, expansion, words.embedded_texts)
    return Reading(lookup, corrected, words, vectors)


def _is_foreign(
    context: Context, embedder: Embedder | None, expansion: QueryExpansion, word: str
) -> bool:
    """Whether the model reads the word as one that is spelt quite otherwise: "Hund" as "dog"."""
    meant = embedder and query_texts.embed(context, embedder, expansion, [word])[word].translation
    return bool(meant) and OSA.distance(word, str(meant)) > _MOST_SLIPS
