"""Which model searches a collection after TAGBRIDGE_EMBEDDING_MODEL has changed."""

from tagbridge.db import collections, features
from tagbridge.services.runtime.context import Context
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.registry import TAGGERS


def load_earlier_models(context: Context) -> None:
    """Load the other models that made stored vectors, if their files are still there."""
    context.models.embedder.load_earlier(_used_models(context))


def drop_unused_models(context: Context) -> None:
    source = context.models.embedder
    if source.earlier:
        used = _used_models(context)
        source.earlier = {name: model for name, model in source.earlier.items() if name in used}


def earlier_embedder(context: Context, collection_pk: int) -> Embedder | None:
    """The earlier model, as long as most of the collection's vectors are its own.

    Never call it inside a transaction.
    """
    earlier = context.models.embedder.earlier
    if not earlier:
        return None
    with context.database.read() as connection:
        model = features.commonest_model(connection, collection_pk)
    if model not in earlier:
        # The job that replaced its vectors may have run in another process.
        drop_unused_models(context)
    return earlier.get(model or "")


def _used_models(context: Context) -> set[str]:
    with context.database.read() as connection:
        every = [
            each for each in collections.every(connection) if TAGGERS[each.tagger].uses_embedding
        ]
        return {model for each in every for model in features.models(connection, each.pk)}
