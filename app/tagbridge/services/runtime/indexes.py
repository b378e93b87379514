"""Which ranker and which index serve a collection."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from tagbridge.db import changes, collections
from tagbridge.db.collections import Collection
from tagbridge.errors import ConflictError, NotFoundError
from tagbridge.search.index import bags, quantised
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import EmbeddingSpace, Index
from tagbridge.search.query.model import Ranker
from tagbridge.search.rankers import RANKERS
from tagbridge.services.runtime.context import Context
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.registry import EMBEDDING_TAGGERS
from tagbridge_models.vision import regions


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
) -> tuple[Index, QueryExpansion]:
    """With `embedder`, the index holds its vectors. Never call it inside a transaction."""
    if collection.tagger in EMBEDDING_TAGGERS:
        # If they can be loaded now, the next search need not load everything again.
        embedder = embedder or context.models.embedder.loaded()
    space = EmbeddingSpace(embedder.identity, embedder.dimension) if embedder else None
    return context.indexes.current(collection.pk, context.models.thesaurus(collection), space)


def warm(context: Context, stopping: Callable[[], bool]) -> None:
    """Compile the kernels and load every index, so that no request pays for that."""
    compile_kernels()
    with context.database.read() as connection:
        every = collections.every(connection)
    for collection in every:
        if not stopping():
            with suppress(NotFoundError):
                current(context, collection)


def compile_kernels() -> None:
    bags.compile_kernels()
    quantised.compile_kernels()
    flat = np.zeros(regions.SHAPE, np.float32)
    regions.distances(flat, flat[None])
