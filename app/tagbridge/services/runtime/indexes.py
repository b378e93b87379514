"""Loading a collection's search index, and keeping it up to date."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from tagbridge.db import collections
from tagbridge.db.collections import Collection
from tagbridge.errors import NotFoundError
from tagbridge.search.index import bags, quantised
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import EmbeddingSpace, Index
from tagbridge.services.runtime.context import Context
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.registry import TAGGERS
from tagbridge_models.vision import regions


def current(
    context: Context, collection: Collection, embedder: Embedder | None = None
) -> tuple[Index, QueryExpansion]:
    """With `embedder`, the index holds its vectors. Never call it inside a transaction."""
    if TAGGERS[collection.tagger].uses_embedding:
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
