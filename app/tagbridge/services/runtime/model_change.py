"""Which models search and tag a collection after TAGBRIDGE_EMBEDDING_MODEL has changed."""

from dataclasses import replace
from functools import partial

from tagbridge.db import collections, features
from tagbridge.db.collections import Collection
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import REQUEST_PATIENCE, LoadedTagger
from tagbridge.services.runtime.tagger_files import OtherEmbeddingError
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.base import Progress, ignore_progress
from tagbridge_models.taggers.registry import DEFAULT_TAGGER, TAGGERS


def usable_tagger(
    context: Context,
    collection: Collection,
    *,
    timeout: float | None = REQUEST_PATIENCE,
    progress: Progress = ignore_progress,
) -> LoadedTagger:
    """The collection's tagger, or the zero-shot one while that waits to be trained again.

    The retagging that follows the training replaces the zero-shot tags.
    """
    try:
        return context.models.tagger(collection, timeout=timeout, progress=progress)
    except OtherEmbeddingError:
        untrained = replace(collection, tagger=DEFAULT_TAGGER, model_version=None)
        return context.models.tagger(untrained, timeout=timeout, progress=progress)


def load_earlier_models(context: Context, timeout: float | None) -> None:
    """Load the other models that collections are searched with, if their files are still there."""
    context.models.embedder.load_earlier(partial(_used_models, context), timeout)


def drop_unused_models(context: Context) -> None:
    source = context.models.embedder
    if source.earlier:
        used = _used_models(context)
        source.earlier = {name: model for name, model in source.earlier.items() if name in used}


def earlier_embedder(context: Context, collection_pk: int) -> Embedder | None:
    """The earlier model, as long as most of the collection's vectors are its own.

    Never call it inside a transaction.
    """
    load_earlier_models(context, REQUEST_PATIENCE)
    return loaded_earlier_embedder(context, collection_pk)


def loaded_earlier_embedder(context: Context, collection_pk: int) -> Embedder | None:
    """Like `earlier_embedder`, but loads no model."""
    earlier = context.models.embedder.earlier
    if not earlier:
        return None
    with context.database.read() as connection:
        model = features.commonest_model(connection, collection_pk)
    if model is None and context.models.embedder.loaded() is None:
        # It has no vectors, so any model will do while the new one downloads.
        return next(iter(earlier.values()))
    if model not in earlier:
        # The job that replaced its vectors may have run in another process.
        drop_unused_models(context)
    return earlier.get(model or "")


def _used_models(context: Context) -> set[str]:
    with context.database.read() as connection:
        every = [
            each for each in collections.every(connection) if TAGGERS[each.tagger].uses_embedding
        ]
        return {model for each in every if (model := features.commonest_model(connection, each.pk))}
