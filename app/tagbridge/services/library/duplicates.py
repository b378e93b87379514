"""Finding identical files, and the same picture resized, recompressed or slightly cropped."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import collections, items, jobs, signatures
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.errors import InvalidInputError, TagbridgeError
from tagbridge.formats.images import decode
from tagbridge.jobs.run import PASSING_TROUBLE, Run
from tagbridge.schemas.duplicates import DuplicateGroup, DuplicatePage
from tagbridge.services.library import checks, files
from tagbridge.services.runtime.context import Context
from tagbridge_models.vision.duplicates import signature

JOB = "duplicates"

_BATCH = 50
_MOST_WITHOUT_A_JOB = 100
_MOST_NAMED = 20


def page(
    context: Context, collection: Collection, limit: int, cursor: str | None, id: str | None = None
) -> DuplicatePage:
    """Groups in the order of their oldest images. With `id`, only that image's."""
    if cursor and not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise InvalidInputError("The cursor must be a next_cursor from an earlier page.")
    job_id = catch_up(context, collection)
    with context.database.read() as connection:
        found = groups(connection, collection.pk)
        if id:
            pk = items.get(connection, collection, "image", checks.check_id(id)).pk
            found = [group for group in found if pk in group]
        left = [group for group in found if group[0] > int(cursor or 0)]
        shown = left[:limit]
        members = [pk for group in shown for pk in group]
        by_pk = {item.pk: item for item in items.by_pk(connection, members)}
        return DuplicatePage(
            items=[_described([by_pk[pk] for pk in group]) for group in shown],
            total=len(found),
            next_cursor=str(shown[-1][0]) if len(left) > limit else None,
            warnings=list(_warnings(connection, collection, job_id)),
        )


def groups(connection: Connection, collection_pk: int) -> list[list[int]]:
    """The row keys of each group's images, oldest first. A copy of a copy joins the same group."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and seldom needed.

    joined: DisjointSet[int] = DisjointSet()
    for newer, older in signatures.pairs(connection, collection_pk):
        joined.add(newer)
        joined.add(older)
        joined.merge(newer, older)
    return sorted(sorted(group) for group in joined.subsets())


def originals_of(
    context: Context, collection: Collection, item_pks: Sequence[int]
) -> dict[int, str]:
    """For each of these images that duplicates an older one, the id of the oldest in its group.

    This reads all of the collection's groups, so call it once for all images. It first makes any
    signatures that are missing, which takes minutes just after a large collection's upgrade.
    """
    if not item_pks:
        return {}
    for batch in chunks(_missing(context, collection.pk), _BATCH):
        _compare(context, collection.pk, batch)
    with context.database.read() as connection:
        oldest = {pk: group[0] for group in groups(connection, collection.pk) for pk in group[1:]}
        wanted = {pk: oldest[pk] for pk in item_pks if pk in oldest}
        ids = {item.pk: item.id for item in items.by_pk(connection, list(set(wanted.values())))}
    return {pk: ids[original] for pk, original in wanted.items()}


def catch_up(context: Context, collection: Collection) -> str | None:
    """Compare the images that have no signature, such as those that an earlier release stored.

    A few are done at once. For more, this returns the id of the job that does it.
    """
    missing = _missing(context, collection.pk)
    if len(missing) <= _MOST_WITHOUT_A_JOB:
        for batch in chunks(missing, _BATCH):
            _compare(context, collection.pk, batch)
        return None
    with context.database.write() as connection:
        collections.lock(connection, collection.pk)
        unfinished = jobs.recent(
            connection, context.settings.max_jobs, collection.pk, jobs.UNFINISHED
        )
        begun = next((job.id for job in unfinished if job.kind == JOB), None)
        job_id = begun or jobs.enqueue(connection, collection.pk, JOB)
    context.runner.submit(job_id)
    return job_id


def compare_all(context: Context, run: Run) -> Mapping[str, Any]:
    missing = _missing(context, run.job.collection_pk)
    run.progress(0, len(missing))
    for batch in chunks(missing, _BATCH):
        causes = _compare(context, run.job.collection_pk, batch)
        for id, cause in causes.items():
            run.fail(id, cause)
        run.advance(len(batch) - len(causes))
    return {"compared": len(missing)}


def _missing(context: Context, collection_pk: int) -> list[int]:
    with context.database.read() as connection:
        return signatures.missing(connection, collection_pk)


def _compare(context: Context, collection_pk: int, pks: Sequence[int]) -> dict[str, str]:
    """Store the signatures of images' thumbnails. Returns why any could not be read, by id."""
    with context.database.read() as connection:
        batch = items.by_pk(connection, pks)
    made, causes = {}, {}
    for item in batch:
        try:
            with files.open_rendition(context, item, "thumbnail") as stream:
                made[item.pk, item.sha256] = signature(decode(stream).pixels)
        except PASSING_TROUBLE:
            raise
        except TagbridgeError as error:
            made[item.pk, item.sha256], causes[item.id] = signatures.UNREADABLE, str(error)
    with context.database.write() as connection:
        collections.lock(connection, collection_pk)
        # An image may have been deleted or replaced meanwhile.
        for item in items.by_pk(connection, pks):
            if (content := (item.pk, item.sha256)) in made:
                signatures.store(connection, collection_pk, item.pk, made[content])
    return causes


def _described(group: Sequence[Item]) -> DuplicateGroup:
    contents = {item.sha256 for item in group}
    return DuplicateGroup(ids=[item.id for item in group], identical=len(contents) == 1)


def _warnings(connection: Connection, collection: Collection, job_id: str | None) -> Iterator[str]:
    if job_id:
        yield (
            f"The job {job_id} is still comparing images. Until it ends, only identical files "
            "are sure to be listed."
        )
    if ids := signatures.unreadable(connection, collection.pk):
        more = f" and {len(ids) - _MOST_NAMED:,} more" if len(ids) > _MOST_NAMED else ""
        yield (
            "These images were compared by their bytes only, because their thumbnails cannot be "
            f"read: {', '.join(map(repr, ids[:_MOST_NAMED]))}{more}."
        )
