"""Embeds a collection with a new model, before any of its stored vectors is replaced.

Embedding is slow and replacing is quick. So the new vectors wait in the file store, and search goes
on using the old ones (`runtime/model_change.py`) until all the new ones are there.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tagbridge.db import features, items
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.errors import TagbridgeError
from tagbridge.jobs.run import PASSING_TROUBLE, Run
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis
from tagbridge.storage.base import staged_key, staged_prefix
from tagbridge.storage.verifying import read_or_derive
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.cells import pack_picture


def stage(context: Context, run: Run, embedder: Embedder) -> None:
    """Embed the pictures that have another model's vectors. `analysis.embed_item` finds them."""
    with context.database.read() as connection:
        pks = features.of_other_models(connection, run.job.collection_pk, embedder.identity)
    if not pks:
        return
    run.progress(0, len(pks))
    pace = context.capacity.pace(embedder)
    with ThreadPoolExecutor(pace.threads, "embed") as pool:
        for chunk in chunks(pks, pace.step):
            # Workers that share the job each take other pictures.
            with context.database.reserve(chunk) as mine:
                with context.database.read() as connection:
                    batch = items.by_pk(connection, mine)
                list(pool.map(partial(_stage, context, embedder), batch))
            run.advance(len(chunk))


def clear(context: Context, collection_pk: int) -> None:
    context.storage.delete_all(staged_prefix(collection_pk))


def _stage(context: Context, embedder: Embedder, item: Item) -> None:
    if item.sha256 is None:
        return

    def embed() -> bytes:
        embedding = analysis.embed_item(context, embedder, item)
        assert embedding.cells
        return pack_picture(embedding.vector, embedding.cells)

    key = staged_key(item.collection_pk, embedder.identity, item.sha256)
    try:
        read_or_derive(context.storage, key, embed)
    except PASSING_TROUBLE:
        raise
    except TagbridgeError:
        return  # Retagging meets the same error, and reports it.
