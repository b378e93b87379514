"""The job that gives cells to pictures that an earlier release embedded.

Their vectors and their choice of tags stay as they are. The tags only gain boxes.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tagbridge.db import collections, features, items, jobs, tags
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.db.tags import MachineTag
from tagbridge.errors import TagbridgeError
from tagbridge.jobs.run import PASSING_TROUBLE, Run
from tagbridge.services.runtime import model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import LoadedTagger
from tagbridge.services.tagging import analysis
from tagbridge_models.embedding import Box, Cells, Embedder
from tagbridge_models.taggers.base import Picture

JOB = "cells"


@dataclass(frozen=True)
class _Found:
    item: Item
    cells: Cells | None = None
    boxes: Mapping[str, Box | None] | None = None
    error: str = ""


@dataclass(frozen=True)
class _AllBut:
    """Blocks every word except these."""

    words: frozenset[str]

    def __contains__(self, word: object) -> bool:
        return word not in self.words


def start(context: Context, collection_pk: int, embedder: Embedder) -> None:
    """Start the job, unless it has nothing to do or has already begun."""
    if not _missing(context, collection_pk, embedder):
        return
    with context.database.write() as connection:
        collections.lock(connection, collection_pk)
        most = context.settings.max_jobs
        unfinished = jobs.recent(connection, most, collection_pk, jobs.UNFINISHED)
        begun = next((job.id for job in unfinished if job.kind == JOB), None)
        job_id = begun or jobs.enqueue(connection, collection_pk, JOB)
    context.runner.submit(job_id)


def add_cells(context: Context, run: Run) -> Mapping[str, Any]:
    embedder = context.models.embedder.get(None)
    missing, updated = _missing(context, run.job.collection_pk, embedder), 0
    run.progress(0, len(missing))
    pace = context.capacity.pace(embedder)
    with ThreadPoolExecutor(pace.threads, JOB) as pool:
        for chunk in chunks(missing, pace.step):
            with context.database.read() as connection:
                collection = collections.get(connection, run.job.collection_pk)
                batch, given = items.by_pk(connection, chunk), tags.machine(connection, chunk)
            loaded = model_change.usable_tagger(context, collection, timeout=None)
            found = list(pool.map(partial(_compute, context, embedder, loaded, given), batch))
            updated += _store(context, collection.pk, embedder, found)
            failed = [each for each in found if each.error]
            for each in failed:
                run.fail(each.item.id, each.error)
            run.advance(len(chunk) - len(failed))
    return {"updated": updated}


def _missing(context: Context, collection_pk: int, embedder: Embedder) -> list[int]:
    with context.database.read() as connection:
        return features.without_cells(connection, collection_pk, embedder.identity)


def _compute(
    context: Context,
    embedder: Embedder,
    loaded: LoadedTagger,
    given: Mapping[int, Sequence[MachineTag]],
    item: Item,
) -> _Found:
    try:
        picture = analysis.embed_item(context, embedder, item).picture()
    except PASSING_TROUBLE:
        raise
    except TagbridgeError as error:
        return _Found(item, error=str(error))
    return _Found(item, picture.cells, _boxes(loaded, picture, given.get(item.pk, ())))


def _boxes(
    loaded: LoadedTagger, picture: Picture, given: Sequence[MachineTag]
) -> dict[str, Box | None]:
    words = frozenset(tag.tag for tag in given)
    if not (words and loaded.embedder):
        return {}
    found = loaded.tagger.annotate(picture, limit=len(words), blocked=_AllBut(words))
    return {tag.tag: tag.box for tag in found.tags}


def _store(context: Context, collection_pk: int, embedder: Embedder, found: list[_Found]) -> int:
    """Skips the pictures that were deleted, replaced or embedded again meanwhile."""
    pks, written = [each.item.pk for each in found], 0
    with context.database.write() as connection:
        locked = collections.lock(connection, collection_pk)
        stored = features.embeddings(connection, pks, embedder.identity)
        given = tags.machine(connection, pks)
        for each in found:
            pk, boxes = each.item.pk, each.boxes or {}
            if each.cells and pk in stored and not stored[pk].cells:
                whole = replace(stored[pk], cells=each.cells)
                features.set_embedding(connection, locked.pk, pk, whole)
                boxed = [replace(tag, box=tag.box or boxes.get(tag.tag)) for tag in given[pk]]
                tags.set_machine(connection, pk, boxed)
                items.change(connection, locked, pk)
                written += 1
    return written
