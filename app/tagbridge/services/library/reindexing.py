"""Keeps the words that search reads in step with the items and with this release."""

import logging
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from tagbridge.db import collections, items
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.db.provenance import statements
from tagbridge.db.text import stored
from tagbridge.db.text.passages import passages
from tagbridge.db.views import EVERYTHING
from tagbridge.errors import NotFoundError
from tagbridge.search.index.text import kernels
from tagbridge.search.index.text.snapshot import TextIndex
from tagbridge.services.library.statements.precedence import Description, describe
from tagbridge.services.runtime.context import Context

log = logging.getLogger(__name__)

_BATCH = 500


def reindex(
    connection: Connection, locked: Collection, item: Item, description: Description
) -> None:
    """Call after changing an item's id, file name, metadata, title or text."""
    stored.store(connection, locked, {item.pk: _words(item, description)})


def current(context: Context, collection_pk: int, revision: int) -> TextIndex:
    """The collection's words as of `revision` or later. Never call it inside a transaction."""
    return context.indexes.texts(collection_pk, revision, partial(catch_up, context, collection_pk))


def warm(context: Context, largest: Container[int], stopping: Callable[[], bool]) -> None:
    """Index every collection's words and load the largest, so that no request has to wait long."""
    kernels.compile_kernels()
    with context.database.read() as connection:
        every = collections.every(connection)
    for collection in every:
        with suppress(NotFoundError, _StoppedError):
            store_words = partial(_catch_up_or_stop, context, collection.pk, stopping)
            if collection.pk in largest:
                context.indexes.texts(collection.pk, collection.revision, store_words)
            else:
                store_words(-1)


class _StoppedError(Exception):
    """Keeps an index from being built of half the words."""


def _catch_up_or_stop(
    context: Context, collection_pk: int, stopping: Callable[[], bool], since: int
) -> None:
    catch_up(context, collection_pk, since, stopping)
    if stopping():
        raise _StoppedError


def catch_up(
    context: Context,
    collection_pk: int,
    since: int = -1,
    stopping: Callable[[], bool] = lambda: False,
) -> None:
    """Index the items that another release stored. Never call it inside a transaction.

    Only items written after revision `since` are looked at. Each batch is a short transaction, so
    other writes go on meanwhile, and work that is cut off is not lost.
    """
    database = context.database.through(EVERYTHING)
    with database.read() as connection:
        outdated = stored.outdated(connection, collection_pk, since).tolist()
    if len(outdated) > _BATCH:
        log.info("Indexing the text of %s items anew", f"{len(outdated):,}")
    for pks in chunks(outdated, _BATCH):
        if stopping():
            return
        with database.read() as connection:
            batch, stated = items.by_pk(connection, pks), statements.of_items(connection, pks)
        encoded = {item.pk: _words(item, describe(stated.get(item.pk, ()))) for item in batch}
        with database.write() as connection:
            locked = collections.lock(connection, collection_pk)
            # A write that changed an item's text meanwhile has indexed it, too.
            wanted = stored.still_outdated(connection, list(encoded))
            stored.store(connection, locked, {pk: encoded[pk] for pk in sorted(wanted)})


def _words(item: Item, description: Description) -> str:
    return stored.encode(passages(item, description.broader, description.private))
