"""Decodes and analyses a picture, and stores its files. Nothing here knows about sources."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import Connection

from tagbridge.db import collections, features, garbage, items, signatures, tags
from tagbridge.db.collections import Collection
from tagbridge.db.features import Embedding
from tagbridge.db.items import Item
from tagbridge.db.tags import MachineTag
from tagbridge.formats.images import Decoded, encode_preview, encode_thumbnail
from tagbridge.services.library import files
from tagbridge.services.library.history.writing import Author, Writer
from tagbridge.services.runtime import model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import LoadedTagger
from tagbridge.services.tagging import analysis
from tagbridge.storage import verifying
from tagbridge.storage.base import Rendition, image_key
from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.base import Picture
from tagbridge_models.vision import duplicates, regions


@dataclass(frozen=True, eq=False)
class Content:
    """What was computed from a picture's bytes."""

    sha256: str
    size: int
    columns: dict[str, Any]
    stored_files: dict[Rendition, bytes | BinaryIO] = field(repr=False)
    signature: bytes = field(repr=False)
    regions: Floats
    embedding: Embedding | None
    tags: list[MachineTag] | None
    """None while tagging is left to a job."""
    generation: int


def analyse(
    context: Context,
    collection: Collection,
    source: files.Source,
    *,
    tag: bool,
    timeout: float | None,
    keep_original: bool = True,
) -> Content:
    """An original given as a path stays where it is. Threads may call this at once."""
    with files.opened(source) as stream:
        memory = analysis.inspect(context, stream)
        loaded = model_change.usable_tagger(context, collection, timeout=timeout) if tag else None
        sha256, size = files.content_hash(stream), stream.seek(0, io.SEEK_END)
        with analysis.decoded(context, stream, memory) as image:
            embedding, machine_tags = _tagged(context, loaded, image, sha256)
            described, signature = (
                regions.describe(image.pixels),
                duplicates.signature(image.pixels),
            )
            stored: dict[Rendition, bytes | BinaryIO] = {
                "preview": encode_preview(image.pixels),
                "thumbnail": encode_thumbnail(image.pixels),
            }
    if keep_original and not isinstance(source, Path):
        stored["original"] = source
    return Content(
        sha256,
        size,
        {"media_type": image.media_type, "width": image.width, "height": image.height},
        stored,
        signature,
        described,
        embedding,
        machine_tags,
        collection.generation if tag else items.NEVER_TAGGED,
    )


@contextmanager
def writing(
    context: Context, collection_pk: int, author: Author, batch: Sequence[Content]
) -> Iterator[Writer]:
    """A transaction for storing pictures, with their files in place before it begins.

    The files lie under notes that have them removed unless a stored picture comes to use them.
    Afterwards, jobs are started for pictures that still need their machine tags.
    """
    notes: list[int] = []
    unused = batch
    if batch:
        with context.database.write() as connection:
            notes = [garbage.note(connection, collection_pk, one.sha256) for one in batch]
    try:
        for content in batch:
            _put_missing_files(context, collection_pk, content, True)
        with context.database.write() as connection:
            locked = collections.lock(connection, collection_pk)
            for content in batch:
                # A delete of the same bytes may have swept the files since they were put.
                _put_missing_files(context, collection_pk, content)
            yield (writer := Writer(context, connection, locked, author))
            used = [items.with_content(connection, locked.pk, one.sha256) for one in batch]
            signatures.retry_unreadable(connection, [item.pk for each in used for item in each])
            garbage.forget(connection, list(compress(notes, used)))
            follow_ups = writer.enqueue_tagging()
        notes = [note for note, kept in zip(notes, used, strict=True) if not kept] + writer.notes
        unused = [one for one, kept in zip(batch, used, strict=True) if not kept]
    finally:
        if notes:
            files.sweep(context, notes, [(collection_pk, one.sha256) for one in unused])
    for job_id in follow_ups:
        context.runner.submit(job_id)


def store_computed(
    connection: Connection, locked: Collection, item: Item, content: Content
) -> None:
    status = "pending" if content.tags is None else "ready"
    items.change(
        connection, locked, item.pk, status=status, error=None, generation=content.generation
    )
    tags.set_machine(connection, item.pk, content.tags or [])
    features.set_embedding(connection, locked.pk, item.pk, content.embedding)
    features.set_regions(connection, item.pk, content.regions)
    signatures.store(connection, locked.pk, item.pk, content.signature)


def _tagged(
    context: Context, loaded: LoadedTagger | None, image: Decoded, sha256: str
) -> tuple[Embedding | None, list[MachineTag] | None]:
    if loaded is None:
        return None, None
    embedding = None
    if loaded.embedder:
        embedding = analysis.known_embedding(context, loaded.embedder, sha256)
        embedding = embedding or analysis.embed_pixels(context, loaded.embedder, image.pixels)
    picture = embedding.picture(image.pixels) if embedding else Picture(image.pixels)
    return embedding, analysis.machine_tags(context, loaded, picture)


def _put_missing_files(
    context: Context, collection_pk: int, content: Content, verify: bool = False
) -> None:
    """With `verify`, a file that is there but not known to be intact is replaced."""
    storage = context.storage
    for rendition, data in content.stored_files.items():
        key = image_key(collection_pk, content.sha256, rendition)
        if not (verifying.condition(storage, key) == "intact" if verify else storage.exists(key)):
            files.put(context, key, rendition, data)
