"""Embedding the texts of a query."""

from collections.abc import Sequence

from tagbridge.db.collections import Collection
from tagbridge.errors import TaggerUnavailableError
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.search.query.constants import constants_of
from tagbridge.search.query.text_vectors import TextVector, describe
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.model_change import earlier_embedder
from tagbridge.services.runtime.models import REQUEST_PATIENCE
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers import siglip
from tagbridge_models.terms import Term


def embedder(context: Context, collection: Collection) -> Embedder:
    """The model whose vectors the collection is searched with."""
    try:
        earlier = earlier_embedder(context, collection.pk)
        return earlier or context.models.embedder.get(REQUEST_PATIENCE)
    except TaggerUnavailableError as error:
        raise TaggerUnavailableError(f"{error} So does search with ranker=words or irm.") from error


def embed(
    context: Context, embedder: Embedder, expansion: QueryExpansion, texts: Sequence[str]
) -> dict[str, TextVector]:
    return {text: _embed(context, embedder, expansion, text) for text in texts}


def as_term(thesaurus: Thesaurus, text: str) -> Term:
    # Captions find their pictures more often without a final full stop.
    return thesaurus.own_term(text) or Term(text.removesuffix(".") if " " in text else text)


def _embed(
    context: Context, embedder: Embedder, expansion: QueryExpansion, text: str
) -> TextVector:
    """A term of the collection's own vocabulary is embedded with its description."""
    thesaurus = expansion.thesaurus
    term = as_term(thesaurus, text)

    def compute() -> TextVector:
        (vector,) = siglip.embed_terms(embedder, [term])
        zero_shot, constants = context.models.zero_shot(embedder), constants_of(embedder.record)
        return describe(text, vector, zero_shot, constants.texts, thesaurus.lexicon)

    return context.text_vectors.get((embedder.identity, text, term.tag, term.description), compute)
