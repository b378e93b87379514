"""What a server does in the background once it listens: load models, pick up left work, prune."""

import logging
import threading
from contextlib import suppress

from sqlalchemy import Connection

from tagbridge.db import collections, items, jobs
from tagbridge.db.collections import Collection
from tagbridge.errors import NotFoundError, TagbridgeError
from tagbridge.services.background import housekeeping
from tagbridge.services.background.tasks import tasks
from tagbridge.services.library import duplicates, files, reindexing
from tagbridge.services.runtime import indexes, model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.embedder import sample_pixels
from tagbridge.services.tagging import missing_cells, retagging, training
from tagbridge.services.transfer.importing.watching import Watcher
from tagbridge.settings import TaggerName
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import ModelError
from tagbridge_models.memory import return_freed_memory
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.registry import TAGGERS
from tagbridge_models.vision import regions

log = logging.getLogger(__name__)

_RETRY_SECONDS = 31
_PATIENCE_AT_EXIT = 20


class Background:
    def __init__(self, context: Context, *, answers_searches: bool = True) -> None:
        self.warmed = threading.Event()
        """Set once the default tagger has answered or failed, and large indexes are loaded."""
        self.earlier_warmed = threading.Event()
        """Set once earlier embedding models can search, which may be before the new one is here."""
        self.fault: str | None = None
        """What stopped the preparation, if that was not foreseen."""
        self.watchers: list[Watcher] = []
        """Add them before `start`."""
        self._context = context
        self._answers_searches = answers_searches
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._prepare, name="startup", daemon=True)
        self._housekeeper = threading.Thread(target=self._keep_house, name="house", daemon=True)
        self._lock = threading.Lock()

    def start(self) -> None:
        """Does nothing the second time."""
        with self._lock:
            if self._thread.ident is None:
                for watcher in self.watchers:
                    watcher.start()
                self._context.runner.start(tasks(self._context))
                self._thread.start()
                self._housekeeper.start()

    def stop(self) -> None:
        self._stopping.set()
        for watcher in self.watchers:
            watcher.stop()
        # Nothing interrupts a download, or a job that waits for one.
        embedder = self._context.models.embedder
        self._context.runner.stop(1 if embedder.state.stage in ("loading", "downloading") else None)
        if self._thread.is_alive() and embedder.state.stage != "downloading":
            self._thread.join(_PATIENCE_AT_EXIT)
        if self._housekeeper.is_alive():
            self._housekeeper.join(_PATIENCE_AT_EXIT)
        self._context.indexes.save()

    def _keep_house(self) -> None:
        housekeeper = housekeeping.Housekeeper(self._context)
        while not self._stopping.is_set():
            try:
                housekeeper.do_round(self._stopping.is_set)
            except Exception:
                log.exception("Removing old records failed, and is tried again in an hour")
            self._stopping.wait(housekeeping.ROUND_SECONDS)

    def _prepare(self) -> None:
        self._warm_all()
        self._context.indexes.save()
        return_freed_memory()
        files.sweep(self._context)
        while not self._stopping.is_set() and (not self._recover() or self.fault):
            if not self._stopping.wait(_RETRY_SECONDS) and self.fault:
                self._warm_all()

    def _warm_all(self) -> None:
        try:
            if self._answers_searches:
                self._load_earlier_models()
            self._warm(self._context.settings.tagger)
            with suppress(TagbridgeError):  # Readiness names a database that is away.
                if not indexes.loaded_at_start(self._context):
                    self.warmed.set()  # With nothing stored, no search needs what follows.
            regions.describe(sample_pixels())
            if self._answers_searches:
                self._load_indexes()
            self.fault = None
        except Exception as error:
            log.exception("Preparing the tagger and the search failed")
            self.fault = (
                f"An internal error ({type(error).__name__}) stopped the start. "
                "The log has the details."
            )
        self.warmed.set()

    def _load_earlier_models(self) -> None:
        try:
            model_change.load_earlier_models(self._context, None)
            if earlier := list(self._context.models.embedder.earlier.values()):
                for embedder in earlier:
                    embedder.probe()
                    self._context.models.zero_shot(embedder)
                self._load_indexes()
                self.earlier_warmed.set()
        except (TagbridgeError, ModelError) as error:
            log.warning("Cannot tell whether the embedding model has changed. %s", error)

    def _load_indexes(self) -> None:
        try:
            largest = indexes.loaded_at_start(self._context)
            indexes.warm(self._context, largest, self._stopping.is_set)
            reindexing.warm(self._context, {one.pk for one in largest}, self._stopping.is_set)
        except TagbridgeError as error:
            log.warning("The search indexes cannot be loaded yet. %s", error)

    def _warm(self, name: TaggerName) -> None:
        """Tag one picture, so that no request pays for compiling."""
        try:
            loaded = self._context.models.tagger(None, name, timeout=None)
            picture = Picture(sample_pixels())
            if loaded.embedder:
                loaded.embedder.warm()
                picture = self._context.models.embedder.sample()
            loaded.tagger.annotate(picture)
            log.info("The tagger %s is ready", name)
        except (TagbridgeError, ModelError) as error:
            log.warning("The tagger %s cannot run. %s", name, error)

    def _recover(self) -> bool:
        """False if a model or the database is missing, so that this must be tried again."""
        try:
            _resume_pending(self._context)
            with self._context.database.read() as connection:
                every = collections.every(connection)
            for collection in every:
                duplicates.catch_up(self._context, collection)
            used = {collection.tagger for collection in every}
            if any(TAGGERS[name].uses_embedding for name in (*used, self._context.settings.tagger)):
                embedder = self._context.models.embedder.get(None)
                pks = [one.pk for one in every if TAGGERS[one.tagger].uses_embedding]
                for pk in pks:
                    with suppress(NotFoundError):
                        _follow_embedder(self._context, pk, embedder)
                _resume_pending(self._context)
                for pk in pks:
                    missing_cells.start(self._context, pk, embedder)
                # Readiness embeds no vocabulary, and the embedding model may have come only now.
                self._context.models.tagger(None, timeout=None)
        except TagbridgeError:
            return False
        return True


def _resume_pending(context: Context) -> None:
    """Pending images whose job failed or was cancelled get a new one."""
    has_embedder = context.models.embedder.loaded() is not None
    with context.database.read() as connection:
        waiting = [
            collection.pk
            for collection in collections.every(connection)
            if (has_embedder or not TAGGERS[collection.tagger].uses_embedding)
            and items.count_pending(connection, collection.pk)
        ]
    for pk in waiting:
        with suppress(NotFoundError):
            with context.database.write() as connection:
                job_id = jobs.enqueue(connection, collections.lock(connection, pk).pk, "tag")
            context.runner.submit(job_id)


def _follow_embedder(context: Context, collection_pk: int, embedder: Embedder) -> None:
    """Re-embed what another embedding model made, and retrain what was learned from it."""

    def must_train(connection: Connection, collection: Collection) -> bool:
        return TAGGERS[collection.tagger].uses_embedding and any(
            model.version == collection.model_version and model.embedding_model != embedder.identity
            for model in collections.trained(connection, collection_pk)
        )

    outdated = retagging.outdate_other_models(context, collection_pk, embedder)
    with context.database.read() as connection:
        if not (outdated or must_train(connection, collections.get(connection, collection_pk))):
            return
    with context.database.write() as connection:
        if must_train(connection, locked := collections.lock(connection, collection_pk)):
            job_id = training.enqueue_again(connection, locked)
        else:
            job_id = jobs.enqueue(connection, collection_pk, "retag")
    context.runner.submit(job_id)
