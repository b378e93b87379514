"""Reads `q` against what the caller can see of the collection."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from rapidfuzz.distance import OSA

from tagbridge.db.collections import Collection
from tagbridge.schemas.search import SearchRequest
from tagbridge.search.index import bags
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import DOCUMENT, IMAGE, Index
from tagbridge.search.index.text.lookup import TextLookup
from tagbridge.search.index.text.snapshot import TextIndex
from tagbridge.search.query import names, parsing
from tagbridge.search.query.parsing import Phrase, Term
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
    names: Set[str] = frozenset()
    """Those of the texts that are names or numbers, and so match no picture by look."""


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
    is_tag = partial(_is_tag, index, expansion)
    words = parsing.parse(corrected or request.q, lexicon, is_tag, lookup)
    if embedder is None:
        return Reading(lookup, corrected, words, {})
    vectors = query_texts.embed(context, embedder, expansion, words.embedded_texts)

    def artists() -> list[TextVector]:
        return [*query_texts.embed(context, embedder, expansion, names.SOME_ARTISTS).values()]

    # A German catalogue has "Pferd", and that is no name.
    held = {t for t, v in vectors.items() if not v.translation and names.is_in_catalogue(lookup, t)}
    others = (text for text in vectors.keys() - held if not expansion.thesaurus.term(text))
    lacking = {text for text in others if names.is_artist(lexicon, text, vectors[text], artists)}
    words = replace(words, phrases=tuple(_as_one(p, lacking, lookup) for p in words.phrases))
    return Reading(lookup, corrected, words, vectors, held | lacking)


def _as_one(phrase: Phrase, lacking: Set[str], lookup: TextLookup) -> Phrase:
    """So that "Edward Hopper" finds no other Edward. "Vermeer Picasso" stays two names."""
    if phrase.text not in lacking or len(phrase.terms) < 2:
        return phrase
    if names.is_known_artist(lookup.lexicon, phrase.terms[0].text):
        return phrase
    return Phrase(phrase.text, (Term(phrase.text),))


def _is_tag(index: Index, expansion: QueryExpansion, text: str) -> bool:
    """Whether the collection's vocabulary lists it, or an item that the caller sees has it."""
    if expansion.thesaurus.own_term(text):
        return True
    if not len(numbers := expansion.named(text)):
        return False
    any_strength = np.ones_like(bags.confidences("both"))
    index.bags.mark(marks := np.zeros(len(index.pks), np.bool_), numbers, any_strength)
    return bool(np.logical_and(index.flags.values, marks).any())


def _is_foreign(
    context: Context, embedder: Embedder | None, expansion: QueryExpansion, word: str
) -> bool:
    """Whether the model reads the word as one that is spelt quite otherwise: "Hund" as "dog"."""
    meant = embedder and query_texts.embed(context, embedder, expansion, [word])[word].translation
    return bool(meant) and OSA.distance(word, str(meant)) > _MOST_SLIPS
