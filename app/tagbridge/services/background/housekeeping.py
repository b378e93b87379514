"""Removes what a collection no longer needs. docs/operations.md states the bounds."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Connection

from tagbridge.db import collections, jobs, pruning, vocabulary
from tagbridge.db.collections import Collection
from tagbridge.db.provenance.history import UNDO_DAYS
from tagbridge.db.types import now
from tagbridge.errors import NotFoundError, TagbridgeError
from tagbridge.services.library.history import undoing
from tagbridge.services.runtime import term_vectors
from tagbridge.services.runtime.context import Context
from tagbridge.storage.base import collection_prefix, held_out_key, model_key

log = logging.getLogger(__name__)

ROUND_SECONDS = 3_600
KEPT_VERSIONS = 10


class Housekeeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._seen: dict[int, int] | None = None
        """Each collection's vocabulary version in the last round."""
        self._merged: dict[int, int] = {}
        """The versions for which the term vectors have been pruned."""

    def do_round(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Any number of processes may do this at once, and it may be cut off at any point."""
        context = self._context
        try:
            with context.database.read() as connection:
                every, hidden = collections.every(connection), collections.hidden(connection)
            for pk in hidden:
                context.storage.delete_all(collection_prefix(pk))
                pruning.deleted_collection(context.database, pk)
            for collection in every:
                if stopping():
                    return
                with suppress(NotFoundError):
                    self._tidy(collection)
            context.indexes.forget_deleted()
            context.indexes.save()
        except (TagbridgeError, OSError) as error:
            log.warning("Old records and files stay for another hour. %s", error)
            return
        self._seen = {collection.pk: collection.vocabulary_version for collection in every}

    def _tidy(self, collection: Collection) -> None:
        context, pk = self._context, collection.pk
        undoing.expire(context, pk)
        before = now() - timedelta(days=context.settings.history_days)
        pruning.history(context.database, pk, before)
        pruning.deleted_ids(context.database, pk, before)
        pruning.deletions(context.database, pk)
        pruning.finished_jobs(context.database, pk)
        _prune_versions(context, pk)
        # A vocabulary that was replaced by mistake can be put back without being embedded again.
        version = collection.vocabulary_version
        is_settled = self._seen is None or self._seen.get(pk) == version
        is_due = is_settled and self._merged.get(pk, 0) != version
        if is_due and _prune_term_vectors(context, collection):
            self._merged[pk] = version


def _prune_versions(context: Context, collection_pk: int) -> None:
    with context.database.read() as connection:
        if not _obsolete_versions(connection, collections.get(connection, collection_pk)):
            return
    with context.database.write() as connection:
        obsolete = _obsolete_versions(connection, collections.lock(connection, collection_pk))
        collections.remove_trained(connection, collection_pk, obsolete)
    for version in obsolete:
        context.storage.delete(model_key(collection_pk, version))
        context.storage.delete(held_out_key(collection_pk, version))


def _obsolete_versions(connection: Connection, collection: Collection) -> list[str]:
    trained = collections.trained(connection, collection.pk)
    newest_of_each = {model.tagger: model.version for model in reversed(trained)}
    kept = {collection.model_version, *newest_of_each.values()}
    before = now() - timedelta(days=UNDO_DAYS)
    older = trained[KEPT_VERSIONS:]
    return [one.version for one in older if one.created_at < before and one.version not in kept]


def _prune_term_vectors(context: Context, collection: Collection) -> bool:
    """False if it has to wait, because a job may be adding vectors."""
    with context.database.read() as connection:
        is_busy = any(jobs.count_unfinished(connection, collection.pk).values())
        words = vocabulary.get(connection, collection.pk)

    def is_current() -> bool:
        with context.database.read() as connection:
            found = collections.get(connection, collection.pk)
        return found.vocabulary_version == collection.vocabulary_version

    terms = (*words.terms, *words.tagger_terms)
    return not is_busy and term_vectors.keep_only(context.storage, collection.pk, terms, is_current)
