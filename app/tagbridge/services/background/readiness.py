"""Whether a search would work at this moment."""

from collections.abc import Iterator

from tagbridge.db import collections
from tagbridge.db.bulk.features import has_embeddings
from tagbridge.db.collections import Collection
from tagbridge.errors import TaggerUnavailableError
from tagbridge.services.background.startup import Background
from tagbridge.services.runtime import model_change, status
from tagbridge.services.runtime.context import Context
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.taggers.registry import TAGGERS


def check(context: Context, background: Background) -> None:
    """Raises the reason why a search would fail or wait."""
    with context.database.read() as connection:
        every = collections.every(connection)
    if background.fault:
        raise TaggerUnavailableError(background.fault)
    source, default = context.models.embedder, context.settings.tagger
    if background.earlier_warmed.is_set() and source.earlier:
        earlier = {
            model_change.loaded_earlier_embedder(context, collection.pk)
            for collection in _with_vectors(context, every)
        }
        for embedder in filter(None, earlier):
            _probe(embedder)
        if earlier and None not in earlier:
            return
    tagger = status.describe(context, None, default)
    if not (tagger.ready and background.warmed.is_set()):
        raise TaggerUnavailableError(
            tagger.detail or "The default tagger is loading. Try again shortly."
        )
    if TAGGERS[default].uses_embedding or any(_with_vectors(context, every)):
        if (current := source.loaded()) is None:
            raise TaggerUnavailableError(
                source.state.detail or "The embedding model is not loaded yet. Try again shortly."
            )
        _probe(current)


def _with_vectors(context: Context, every: list[Collection]) -> Iterator[Collection]:
    """Those that a search by words needs an embedding model for."""
    for collection in every:
        if TAGGERS[collection.tagger].uses_embedding:
            with context.database.read() as connection:
                has_vectors = has_embeddings(connection, collection.pk)
            if has_vectors:
                yield collection


def _probe(embedder: Embedder) -> None:
    try:
        embedder.probe()
    except ModelUnavailableError as error:
        raise TaggerUnavailableError(str(error)) from error
