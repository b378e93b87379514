"""Jobs that bring machine tags and embeddings up to date."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import collections, features, items, tags
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.features import Embedding
from tagbridge.db.items import Item
from tagbridge.db.tags import MachineTag
from tagbridge.errors import TagbridgeError
from tagbridge.jobs.run import PASSING_TROUBLE, Run
from tagbridge.services.library import files
from tagbridge.services.runtime import model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import LoadedTagger
from tagbridge.services.tagging import analysis, staging, vocabulary_loading
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.base import Picture

_READ_BATCH = 200
# Small, so that workers who share a backlog end at about the same time.
_SHARED_BATCH = 32
_RESERVED_SECONDS = 0.2
_STORED_IN_A_STEP = 16
_MARKED_IN_A_STEP = 500


@dataclass(frozen=True)
class _Outcome:
    item: Item
    tags: list[MachineTag] | None = None
    new_embedding: Embedding | None = None
    error: str | None = None


def tag_pending(context: Context, run: Run) -> Mapping[str, Any]:
    with context.database.read() as connection:
        waiting = items.pending(connection, run.job.collection_pk)
    return _update(context, run, waiting)


def retag(context: Context, run: Run) -> Mapping[str, Any]:
    vocabulary_loading.finish(context, run)
    with context.database.read() as connection:
        collection = collections.get(connection, run.job.collection_pk)
    # Prepared even for an empty collection, so that the first upload need not wait.
    loaded = context.models.tagger(collection, timeout=None, progress=run.progress)
    if loaded.embedder:
        staging.stage(context, run, loaded.embedder)
        # Whatever started this job, it must use every staged vector before it clears them.
        outdate_other_models(context, collection.pk, loaded.embedder)
    with context.database.read() as connection:
        stale = items.stale(connection, collections.get(connection, collection.pk))
    result = _update(context, run, stale)
    staging.clear(context, collection.pk)
    model_change.drop_unused_models(context)
    warnings = run.job.payload.get("warnings")
    return {**result, **({"warnings": warnings} if warnings else {})}


def outdate_other_models(context: Context, collection_pk: int, embedder: Embedder) -> int:
    """Mark the items that another model embedded for retagging, and return how many there are."""
    with context.database.read() as connection:
        pks = features.of_other_models(connection, collection_pk, embedder.identity)
    turns = context.database.turns(pks, _MARKED_IN_A_STEP)
    while turns.remain:
        with context.database.write() as connection:
            collections.lock(connection, collection_pk)
            for step in turns.take(connection):
                features.outdate_other_models(connection, step, embedder.identity)
    return len(pks)


def _update(context: Context, run: Run, pks: Sequence[int]) -> Mapping[str, Any]:
    run.progress(0, len(pks))
    updated = 0
    size = _SHARED_BATCH if context.settings.broker_url else _READ_BATCH
    while pks:
        elsewhere: list[int] = []
        for chunk in chunks(pks, size):
            with context.database.reserve(chunk) as mine:
                updated += _update_reserved(context, run, mine)
            elsewhere += sorted(set(chunk) - set(mine))
        # The runs that had these may have died, so the job ends only when they are seen done.
        if pks := elsewhere:
            time.sleep(_RESERVED_SECONDS)
    return {"updated": updated}


def _update_reserved(context: Context, run: Run, pks: Sequence[int]) -> int:
    """Returns how many of the items are now up to date, by this run's work or another's."""
    with context.database.read() as connection:
        collection = collections.get(connection, run.job.collection_pk)
        found = items.by_pk(connection, pks)
    stale = [item for item in found if item.generation != collection.generation]
    run.advance(len(pks) - len(stale))
    written = _update_batch(context, run, collection, stale) if stale else 0
    return written + len(found) - len(stale)


def _update_batch(context: Context, run: Run, collection: Collection, stale: list[Item]) -> int:
    loaded = model_change.usable_tagger(
        context, collection, timeout=None, progress=lambda *_: run.check()
    )
    known: dict[int, Embedding] = {}
    if loaded.embedder:
        with context.database.read() as connection:
            pks = [item.pk for item in stale]
            known = features.embeddings(connection, pks, loaded.embedder.identity)
    is_quick = all(_is_whole(item, known.get(item.pk)) for item in stale)
    pace = context.capacity.pace(None if is_quick else loaded.embedder)
    # Images that need their pixels are slow, so their results are stored in smaller steps.
    step = len(stale) if is_quick else pace.step
    written = 0
    for part in chunks(stale, step):
        with ThreadPoolExecutor(pace.threads, "retag") as pool:
            outcomes = list(pool.map(partial(_compute, context, loaded, known), part))
        turns = context.database.turns(outcomes, _STORED_IN_A_STEP)
        while turns.remain:
            with context.database.write() as connection:
                locked = collections.lock(connection, collection.pk)
                run.confirm(connection)
                for some in turns.take(connection):
                    written += _store(connection, locked, collection.generation, some)
        for outcome in outcomes:
            if outcome.error:
                run.fail(outcome.item.id, outcome.error)
            else:
                run.advance()
    return written


def _compute(
    context: Context, loaded: LoadedTagger, known: Mapping[int, Embedding], item: Item
) -> _Outcome:
    try:
        embedding, new = known.get(item.pk), None
        if loaded.embedder and not _is_whole(item, embedding):
            new = _completed(context, loaded.embedder, item, embedding)
            embedding = new or embedding
        if item.kind == "document":
            return _Outcome(item, None, new)
        with context.capacity.work():
            if embedding:
                picture = embedding.picture()
            else:
                picture = Picture(files.load_pixels(context, item))
            return _Outcome(item, analysis.machine_tags(context, loaded, picture), new)
    except PASSING_TROUBLE:
        raise
    except TagbridgeError as error:
        return _Outcome(item, error=str(error))


def _is_whole(item: Item, embedding: Embedding | None) -> bool:
    return embedding is not None and (item.kind == "document" or embedding.cells is not None)


def _completed(
    context: Context, embedder: Embedder, item: Item, stored: Embedding | None
) -> Embedding | None:
    """The item's embedding with its cells, or None if the stored vector alone has to do."""
    if stored is None:
        return analysis.embed_item(context, embedder, item)
    try:
        return replace(stored, cells=analysis.embed_item(context, embedder, item).cells)
    except PASSING_TROUBLE:
        raise
    except TagbridgeError:
        return None


def _store(
    connection: Connection, locked: Collection, generation: int, outcomes: Sequence[_Outcome]
) -> int:
    """Write the outcomes whose items are still as they were read, and return how many."""
    current = {item.pk: item for item in items.by_pk(connection, [o.item.pk for o in outcomes])}
    written: dict[int, list[MachineTag] | None] = {}
    for outcome in outcomes:
        was, now = outcome.item, current.get(outcome.item.pk)
        if now is None or now.generation >= generation or _content(now) != _content(was):
            continue
        if outcome.error:
            if now.status == "pending":
                items.change(connection, locked, now.pk, status="failed", error=outcome.error)
            continue
        if outcome.new_embedding:
            features.set_embedding(connection, locked.pk, now.pk, outcome.new_embedding)
        written[now.pk] = outcome.tags
    tags.set_machine_of_many(
        connection, {pk: new for pk, new in written.items() if new is not None}
    )
    items.mark_tagged(connection, locked, list(written), generation)
    return len(written)


def _content(item: Item) -> tuple[str | None, ...]:
    return item.sha256, item.title, item.text
