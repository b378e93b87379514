"""Loading a collection's search index, and keeping it up to date."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from tagbridge.db import collections
from tagbridge.db.collections import Collection
from tagbridge.errors import NotFoundError
from tagbridge.search.fields import kernels as field_kernels
from tagbridge.search.index import bags, quantised, sketch
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import EmbeddingSpace, Index
from tagbridge.search.index.viewed import viewed
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.model_change import loaded_earlier_embedder
from tagbridge_models.embedding import Embedder, boxes, cells
from tagbridge_models.taggers.registry import TAGGERS
from tagbridge_models.vision import regions

_LOADED_AT_START = 8


def current(
    context: Context, collection: Collection, embedder: Embedder | None = None
) -> tuple[Index, QueryExpansion]:
    """The collection's up-to-date index, with the vectors of `embedder` if one is given.

    It holds only what the caller's view shows. Never call it inside a transaction.
    """
    if TAGGERS[collection.tagger].uses_embedding:
        # Load the vectors now if the model is ready, or the next search would rebuild the index.
        embedder = embedder or loaded_earlier_embedder(context, collection.pk)
        embedder = embedder or context.models.embedder.loaded()
    space = EmbeddingSpace(embedder.identity, embedder.dimension) if embedder else None
    whole = context.indexes.current(collection.pk, context.models.admission(collection), space)
    return viewed(context.database, *whole)


def warm(context: Context, largest: Sequence[Collection], stopping: Callable[[], bool]) -> None:
    """Compile the kernels and load the largest indexes, so that no request has to wait long."""
    compile_kernels()
    if largest:
        context.models.thesaurus(None).senses.choose(["crane", "heron"])
    for collection in largest:
        if not stopping():
            with suppress(NotFoundError):
                current(context, collection)


def loaded_at_start(context: Context) -> list[Collection]:
    most = min(_LOADED_AT_START, context.settings.max_loaded_collections)
    with context.database.read() as connection:
        return collections.largest(connection, most)


def compile_kernels() -> None:
    bags.compile_kernels()
    quantised.compile_kernels()
    sketch.compile_kernels()
    field_kernels.compile_kernels()
    cells.compile_kernels()
    boxes.compile_kernels()
    flat = np.zeros(regions.SHAPE, np.float32)
    regions.distances(flat, flat[None])
