"""Everything that the services share. One is opened for each server, worker or command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

import tagbridge
import tagbridge_models
from tagbridge.db import collections
from tagbridge.db.database import Database
from tagbridge.db.views import View
from tagbridge.errors import InvalidInputError
from tagbridge.jobs.runner import Runner, ThreadRunner
from tagbridge.search.index import saved
from tagbridge.search.index.loaded import Indexes
from tagbridge.search.index.nearest import CodeSearch
from tagbridge.search.index.pgvector import PgvectorSearch
from tagbridge.search.index.saved import SavedIndexes
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.services.runtime.cache import Cache
from tagbridge.services.runtime.capacity import Capacity
from tagbridge.services.runtime.embedder import EmbedderSource
from tagbridge.services.runtime.models import Models
from tagbridge.settings import Settings
from tagbridge.storage import open_storage
from tagbridge.storage.base import Storage
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.base import Progress, ignore_progress

_TEXT_VECTORS = 4_096


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    storage: Storage
    models: Models
    capacity: Capacity
    runner: Runner
    indexes: Indexes
    text_vectors: Cache[TextVector]
    """Of recent queries, by embedding model and text."""

    def through(self, view: View) -> "Context":
        return replace(self, database=self.database.through(view))


def build_context(
    settings: Settings,
    on_download: Progress = ignore_progress,
    embedder: type[Embedder] = Embedder,
    *,
    source: EmbedderSource | None = None,
) -> Context:
    """Migrates the database and creates the `default` collection. Starts no thread.

    A `source` that is loading already takes the place of `on_download` and `embedder`.
    """
    # After each matrix product, BLAS's idle threads spin and take cores from the embedding.
    threadpool_limits(1, "blas")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For SciPy's, which loads on first use.
    database = Database(settings)
    runner = _runner(settings, database)
    database.migrate()
    database.spare.fill()
    with database.write() as connection:
        collections.create(connection, "default", settings.tagger)
    storage = open_storage(settings)
    source = source or EmbedderSource(settings, on_download, embedder)
    models = Models(settings, database, storage, source)
    vectors = CodeSearch() if database.is_sqlite else PgvectorSearch(database)
    files = SavedIndexes(database, settings.data_dir / saved.FOLDER, _sources(settings))
    indexes = Indexes(database, vectors, files, settings.max_loaded_collections)
    return Context(
        settings,
        database,
        storage,
        models,
        Capacity(settings),
        runner,
        indexes,
        Cache(_TEXT_VECTORS),
    )


@contextmanager
def open_context(settings: Settings, source: EmbedderSource | None = None) -> Iterator[Context]:
    context = build_context(settings, source=source)
    try:
        yield context
        context.indexes.save()
    finally:
        context.database.close()


def _sources(settings: Settings) -> list[Path]:
    """The program with its data, and the lexicon that may replace the shipped one."""
    packages = [Path(*package.__path__) for package in (tagbridge, tagbridge_models)]
    return [*packages, *([settings.model_dir / "lexicon.npz"] if settings.model_dir else [])]


def _runner(settings: Settings, database: Database) -> Runner:
    if settings.broker_url is None:
        return ThreadRunner(database, settings.max_parallel_jobs)
    try:
        from tagbridge.jobs.broker import CeleryRunner
    except ImportError as error:
        raise InvalidInputError(
            "TAGBRIDGE_BROKER_URL needs the extra `cluster`. Install tagbridge[cluster]."
        ) from error
    return CeleryRunner(database, settings.broker_url, settings.max_parallel_jobs)
