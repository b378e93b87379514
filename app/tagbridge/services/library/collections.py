"""Creating, describing, switching and deleting collections."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from tagbridge.db import collections, garbage, pruning, tags
from tagbridge.db import jobs as job_rows
from tagbridge.db.collections import Collection
from tagbridge.db.views import view_of
from tagbridge.errors import ConflictError, InvalidInputError, NotFoundError
from tagbridge.jobs.run import PASSING_TROUBLE
from tagbridge.schemas.collections import (
    CollectionChange,
    CollectionInfo,
    CollectionList,
    Counts,
    Version,
)
from tagbridge.schemas.jobs import Job
from tagbridge.services.library import checks, files
from tagbridge.services.library.access import publishing
from tagbridge.services.library.presenter import Links, Presenter
from tagbridge.services.runtime import jobs, retraining
from tagbridge.services.runtime.context import Context
from tagbridge.settings import TaggerName
from tagbridge_models.taggers.registry import (
    DEFAULT_TAGGER,
    TAGGERS,
)

log = logging.getLogger(__name__)

_IMAGES_IN_A_STEP = 100


def get(context: Context, name: str) -> Collection:
    with context.database.read() as connection:
        collection = collections.find(connection, checks.check_name(name))
    if collection is None:
        raise NotFoundError(
            f"There is no collection {name!r}. Create it with PUT /v1/collections/{name}."
        )
    return collection


def get_or_create(context: Context, name: str) -> Collection:
    with context.database.write() as connection:
        collections.create(connection, checks.check_name(name), context.settings.tagger)
    return get(context, name)


@contextmanager
def borrowed(context: Context, name: str, *, keep: bool) -> Iterator[Collection]:
    """Creates the collection if need be. Without `keep`, a new one is deleted afterwards."""
    with context.database.write() as connection:
        created = collections.create(connection, checks.check_name(name), context.settings.tagger)
    collection = get(context, name)
    try:
        yield collection
    finally:
        if created and not keep and not describe(context, collection).counts.images:
            delete(context, collection)


def presenter(context: Context, collection: Collection, links: Links) -> Presenter:
    return Presenter(collection, context.models.admission(collection), links)


def describe(context: Context, collection: Collection) -> CollectionInfo:
    with context.database.read() as connection:
        return _info(connection, collection)


def describe_all(context: Context) -> CollectionList:
    with context.database.read() as connection:
        known = view_of(connection).collections
        listed = [c for c in collections.every(connection) if known is None or c.pk in known]
        return CollectionList(items=[_info(connection, c) for c in listed])


def put(context: Context, name: str, change: CollectionChange) -> tuple[CollectionInfo, bool]:
    """Returns the collection, and whether it is new."""
    job_id = training_id = None
    with context.database.write() as connection:
        created = collections.create(connection, checks.check_name(name), context.settings.tagger)
        found = collections.find(connection, name)
        collection = collections.lock(connection, found.pk if found else -1)
        if "public" in change.model_fields_set:
            collection = publishing.change(connection, collection, change.public)
        tagger, version = _choose(connection, collection, change)
        if (tagger, version) != (collection.tagger, collection.model_version):
            collection = collections.outdate(
                connection, collection.pk, tagger=tagger, model_version=version
            )
            job_id = None if created else jobs.enqueue(context, connection, collection, "retag")
            training_id = retraining.after_choice(connection, collection)
        elif change.model_fields_set - {"public"} and _retagging_failed(connection, collection):
            job_id = jobs.enqueue(context, connection, collection, "retag")
        info = _info(connection, collection)
    for started in filter(None, (job_id, training_id)):
        info.job = jobs.submit(context, started)
    return info, created


def rename(context: Context, collection: Collection, name: str) -> CollectionInfo:
    """`default` always exists, so renaming it leaves a new, empty one."""
    with context.database.write() as connection:
        renamed = collections.rename(connection, collection.pk, checks.check_name(name))
        if renamed is None:
            raise ConflictError(f"There is a collection {name!r} already. Choose another name.")
        collections.create(connection, "default", context.settings.tagger)
        return _info(connection, renamed)


def delete(context: Context, collection: Collection) -> None:
    """`default` always exists, so deleting it leaves it new and empty."""

    def hide() -> int:
        with context.database.write() as connection:
            collections.hide(connection, collection.pk)
            job_rows.cancel_all(connection, collection.pk)
            collections.create(connection, "default", context.settings.tagger)
            return garbage.note(connection, collection.pk, None)

    note = context.database.spare.spend(hide)
    context.indexes.forget_deleted()
    files.sweep(context, [note])
    try:
        pruning.deleted_collection(context.database, collection.pk)
    except PASSING_TROUBLE as error:
        log.warning("The rows of the deleted collection are removed later: %s", error)


def start_retagging(context: Context, collection: Collection) -> Job:
    with context.database.write() as connection:
        collections.outdate(connection, collection.pk)
        job_id = jobs.enqueue(context, connection, collection, "retag")
    return jobs.submit(context, job_id)


def remove_machine_tags(context: Context, collection: Collection) -> int:
    """Also cancels retagging, which would put them back. A training is not thrown away unasked."""
    with context.database.write() as connection:
        collections.lock(connection, collection.pk)
        for job in job_rows.recent(connection, 1000, collection.pk, job_rows.UNFINISHED):
            if job.kind == "train" and job.payload.get("activate") is not False:
                raise ConflictError(
                    f"The training {job.id} would give the images machine tags again. "
                    f"Wait for it to end, or cancel it with DELETE /v1/jobs/{job.id}."
                )
            if job.kind == "retag":
                job_rows.cancel(connection, job.id)
    with context.database.read() as connection:
        tagged = tags.machine_tagged_images(connection, collection.pk)
    removed, turns = 0, context.database.turns(tagged, _IMAGES_IN_A_STEP)
    while turns.remain:
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            for step in turns.take(connection):
                removed += tags.remove_machine(connection, locked, step)
    return removed


def _retagging_failed(connection: Connection, collection: Collection) -> bool:
    """Then the images still carry the former tagger's tags, and the same PUT must try again."""
    recent = job_rows.recent(connection, 1000, collection.pk)
    return next((job.status == "failed" for job in recent if job.kind == "retag"), False)


def _choose(
    connection: Connection, collection: Collection, change: CollectionChange
) -> tuple[TaggerName, str | None]:
    trained = collections.trained(connection, collection.pk)
    if change.model_version is not None:
        for model in trained:
            if model.version == change.model_version and change.tagger in (None, model.tagger):
                return model.tagger, model.version
        known = ", ".join(f"{model.version} ({model.tagger})" for model in trained) or "none"
        raise InvalidInputError(
            f"The collection has no version {change.model_version[:80]!r} of "
            f"{change.tagger or 'any tagger'}. Its trained versions: {known}. "
            "Use null for the built-in model."
        )
    tagger = change.tagger or collection.tagger
    if tagger == collection.tagger and "model_version" not in change.model_fields_set:
        return tagger, collection.model_version
    if TAGGERS[tagger].built_in:
        return tagger, None
    for model in trained:
        if model.tagger == tagger:
            return tagger, model.version
    raise ConflictError(
        f"The tagger {tagger} must be trained first. Use {DEFAULT_TAGGER} while you add "
        f"human tags, then POST to /v1/collections/{collection.name}/train."
    )


def _info(connection: Connection, collection: Collection) -> CollectionInfo:
    versions, restricted = [], view_of(connection).restricted
    # A model's words and figures come from all pictures, the hidden ones too.
    shows_models = not (restricted and collection.public)
    for model in collections.trained(connection, collection.pk) if shows_models else ():
        active = model.version == collection.model_version
        quality = {key: value for key, value in model.quality.items() if active or key != "words"}
        versions.append(Version(**{**vars(model), "quality": quality}, active=active))
    return CollectionInfo(
        name=collection.name,
        tagger=collection.tagger,
        model_version=collection.model_version,
        counts=Counts(**collections.counts(connection, collection.pk)),
        outdated=collections.count_outdated(connection, collection),
        versions=versions,
        created_at=collection.created_at,
        public=None if restricted else publishing.shown(collection),
        warnings=None if restricted else publishing.warnings(connection, collection) or None,
    )
