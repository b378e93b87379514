"""The way in for an image: `prepare` does the slow work, and `commit` stores it in one go."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import Connection

from tagbridge.db import catalogue, collections, features, garbage, items, jobs, tags
from tagbridge.db.catalogue import Origin
from tagbridge.db.collections import Collection
from tagbridge.db.features import Embedding
from tagbridge.db.items import Item
from tagbridge.db.tags import MachineTag
from tagbridge.errors import (
    ConflictError,
    InvalidInputError,
    OverloadedError,
    TagbridgeError,
    TooLargeError,
)
from tagbridge.formats.images import Decoded, encode_preview, encode_thumbnail
from tagbridge.formats.metadata import Embedded, read_embedded
from tagbridge.formats.names import to_id
from tagbridge.services.ingest import catalogues
from tagbridge.services.library import checks, edits, files
from tagbridge.services.library.edits import Edit
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import REQUEST_PATIENCE, LoadedTagger
from tagbridge.services.tagging import analysis
from tagbridge.storage.base import Rendition, image_key
from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.base import Picture
from tagbridge_models.vision import regions


@dataclass(frozen=True)
class NewImage:
    source: files.Source
    """A path is an original that stays where it is. Bytes and streams are stored."""
    id: str | None = None
    edits: tuple[Edit, ...] = ()
    """Applied in order, after the keywords in the file."""
    fingerprint: str | None = None
    origin: Origin | None = None
    """From an import, which has read the file's keywords itself and passes them in `edits`."""
    replace: bool = True
    """Whether other bytes under the same id give way."""
    file_name: str | None = None
    """Without an id, it is by this that waiting catalogue rows find the image."""


@dataclass(frozen=True)
class Content:
    """What was computed from the pixels. `tags` is None while tagging is left to a job."""

    columns: dict[str, Any]
    renditions: dict[Rendition, bytes]
    regions: Floats
    embedding: Embedding | None = None
    tags: list[MachineTag] | None = None


@dataclass(frozen=True)
class Prepared:
    image: NewImage
    id: str
    sha256: str
    edits: tuple[Edit, ...]
    content: Content = field(repr=False)


@dataclass(frozen=True)
class Stored:
    item: Item
    created: bool


def upload(context: Context, collection: Collection, image: NewImage, *, wait: bool) -> Stored:
    """Store one image. Without `wait`, a job tags it afterwards."""
    if not wait:
        _check_backlog(context, collection)
    (result,) = commit(context, collection, [prepare(context, collection, image, tag=wait)])
    if isinstance(result, TagbridgeError):
        raise result
    return result


def prepare(
    context: Context,
    collection: Collection,
    image: NewImage,
    *,
    tag: bool = True,
    timeout: float | None = REQUEST_PATIENCE,
) -> Prepared:
    """Check, decode and tag an image. Threads may call this at once; it writes nothing."""
    if image.id is not None:
        checks.check_id(image.id)
    given = [edits.checked(context, edit) for edit in image.edits]
    with files.opened(image.source) as stream:
        memory = analysis.inspect(context, stream)
        loaded = context.models.tagger(collection, timeout=timeout) if tag else None
        sha256 = files.content_hash(stream)
        with analysis.decoded(context, stream, memory) as decoded:
            content = _analyse(context, loaded, decoded, sha256)
        own = Edit() if image.origin else file_edit(context, read_embedded(image.source))
    return Prepared(image, image.id or sha256, sha256, (own, *given), content)


def commit(
    context: Context, collection: Collection, batch: Sequence[Prepared]
) -> list[Stored | TagbridgeError]:
    """Store images that were prepared for this same `collection` object, in one transaction.

    An image whose merged tags or metadata would pass a limit gets its error in the result.
    Files go first, under a note that has them removed if the transaction never commits.
    """
    with context.database.write() as connection:
        notes = [garbage.note(connection, collection.pk, entry.sha256) for entry in batch]
    results: list[Stored | TagbridgeError] = []
    try:
        for prepared in batch:
            _put_missing_files(context, collection, prepared)
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            settled = []
            for prepared, note in zip(batch, list(notes), strict=True):
                try:
                    with connection.begin_nested():
                        stored, loose = _write(context, connection, collection, locked, prepared)
                except (ConflictError, InvalidInputError, TooLargeError) as error:
                    results.append(error)
                else:
                    results.append(stored)
                    settled.append(note)
                    notes += loose
            garbage.forget(connection, settled)
            follow_ups = _follow_ups(connection, locked, results)
        notes = [note for note in notes if note not in settled]
    finally:
        if notes:
            files.sweep(context, notes)
    for job_id in follow_ups:
        context.runner.submit(job_id)
    return results


def file_edit(context: Context, embedded: Embedded) -> Edit:
    """What the file says about itself fills gaps, and never overrules a person."""
    edit = Edit(
        add_tags=embedded.tags,
        reject_tags=embedded.rejected,
        metadata=embedded.metadata,
        overrule=False,
        keep_metadata=True,
    )
    try:
        return edits.checked(context, edit)
    except (InvalidInputError, TooLargeError) as error:
        raise type(error)(f"In the file's own keywords or captions: {error}") from error


def _analyse(context: Context, loaded: LoadedTagger | None, image: Decoded, sha256: str) -> Content:
    embedding = None
    if loaded and loaded.embedder:
        embedding = analysis.known_embedding(context, loaded.embedder, sha256)
        embedding = embedding or analysis.embed_pixels(context, loaded.embedder, image.pixels)
    picture = embedding.picture(image.pixels) if embedding else Picture(image.pixels)
    return Content(
        {"media_type": image.media_type, "width": image.width, "height": image.height},
        {"preview": encode_preview(image.pixels), "thumbnail": encode_thumbnail(image.pixels)},
        regions.describe(image.pixels),
        embedding,
        analysis.machine_tags(context, loaded, picture) if loaded else None,
    )


def _put_missing_files(context: Context, collection: Collection, prepared: Prepared) -> None:
    wanted: dict[Rendition, bytes | BinaryIO] = dict(prepared.content.renditions)
    if not isinstance(prepared.image.source, Path):
        wanted["original"] = prepared.image.source
    for rendition, data in wanted.items():
        key = image_key(collection.pk, prepared.sha256, rendition)
        if not context.storage.exists(key):
            context.storage.put(key, data)


def _write(
    context: Context,
    connection: Connection,
    prepared_for: Collection,
    locked: Collection,
    prepared: Prepared,
) -> tuple[Stored, list[int]]:
    """Returns the image, and notes of the files that it no longer uses."""
    # A delete of the same bytes may have swept the files since they were put.
    _put_missing_files(context, locked, prepared)
    source, content = prepared.image.source, prepared.content
    columns = {
        **content.columns,
        "sha256": prepared.sha256,
        "source_path": os.fsencode(source.absolute()) if isinstance(source, Path) else None,
        "fingerprint": prepared.image.fingerprint,
    }
    old = items.find(connection, locked.pk, "image", prepared.id)
    same_bytes = old is not None and old.sha256 == prepared.sha256
    if old is not None and not same_bytes and not prepared.image.replace:
        raise ConflictError(
            f"The id {prepared.id!r} holds another image. Choose another id, or pass replace=true."
        )
    keep_tags = old is not None and same_bytes and old.status == "ready"
    if not keep_tags:
        tagged = content.tags is not None
        columns["status"] = "ready" if tagged else "pending"
        columns["generation"] = prepared_for.generation if tagged else items.NEVER_TAGGED
        columns["error"] = None

    notes = []
    if old is None:
        item = items.create(connection, locked, "image", prepared.id, **columns)
    elif any(getattr(old, name) != value for name, value in columns.items()):
        item = items.change(connection, locked, old.pk, **columns)
        notes.append(garbage.note(connection, locked.pk, old.sha256))
    else:
        item = old
    if not keep_tags:
        tags.set_machine(connection, item.pk, content.tags or [])
        features.set_embedding(connection, locked.pk, item.pk, content.embedding)
        features.set_regions(connection, item.pk, content.regions)
    if origin := prepared.image.origin:
        catalogue.set_origin(connection, item.pk, origin)
    if old is None:
        item = catalogues.welcome(
            context, connection, locked, item, item.id, expected=origin is not None
        )
    if prepared.image.id is None and (file_name := prepared.image.file_name):
        item = catalogues.welcome(context, connection, locked, item, to_id(file_name))
    for edit in prepared.edits:
        item = edits.apply(context, connection, locked, item, edit)
    return Stored(item, created=old is None), notes


def _follow_ups(
    connection: Connection, locked: Collection, results: Sequence[Stored | TagbridgeError]
) -> list[str]:
    """Jobs for images that are pending, or whose tagger was replaced while they were prepared."""
    kinds = {
        "tag" if result.item.status == "pending" else "retag"
        for result in results
        if isinstance(result, Stored) and result.item.generation != locked.generation
    }
    return [jobs.enqueue(connection, locked.pk, kind) for kind in sorted(kinds)]


def _check_backlog(context: Context, collection: Collection) -> None:
    with context.database.read() as connection:
        waiting = items.count_pending(connection, collection.pk)
    if waiting >= context.settings.max_pending:
        raise OverloadedError(
            f"{waiting:,} images are waiting to be tagged already (TAGBRIDGE_MAX_PENDING). "
            "Try again when some are done."
        )
