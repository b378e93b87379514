"""Which ranker and which index serve a collection."""

from tagbridge.db import changes
from tagbridge.db.collections import Collection
from tagbridge.errors import ConflictError
from tagbridge.search.index import Index, Space
from tagbridge.search.meanings import Meanings
from tagbridge.search.query import Ranker
from tagbridge.search.rankers import RANKERS
from tagbridge.services.context import Context
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.registry import EMBEDDING_TAGGERS


def choose_ranker(context: Context, collection: Collection, name: str | None) -> tuple[str, Ranker]:
    embeds = collection.tagger in EMBEDDING_TAGGERS
    name = name or ("hybrid" if embeds else "words")
    if RANKERS[name].uses_embeddings and not embeds:
        with context.database.read() as connection:
            if not changes.has_embeddings(connection, collection.pk):
                raise ConflictError(
                    f"The ranker {name} needs embeddings, which the tagger {collection.tagger} "
                    'does not make. Use ranker=words or irm, or PUT {"tagger": "siglip"} to '
                    f"/v1/collections/{collection.name}."
                )
    return name, RANKERS[name]


def current(
    context: Context, collection: Collection, embedder: Embedder | None = None
) -> tuple[Index, Meanings]:
    """With `embedder`, the index holds its vectors. Never call it inside a transaction."""
    if collection.tagger in EMBEDDING_TAGGERS:
        # If they can be loaded now, the next search need not load everything again.
        embedder = embedder or context.models.embedder.loaded()
    space = embedder and Space(embedder.identity, embedder.dimension)
    return context.indexes.current(collection.pk, context.models.glossary(collection), space)
