"""An image's stored files: reading them, and freeing them when nothing uses them."""

import hashlib
import io
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast, get_args

from tagbridge.db import collections, garbage, items
from tagbridge.db.items import Item
from tagbridge.db.provenance import history
from tagbridge.errors import NotFoundError
from tagbridge.formats.images import decode
from tagbridge.jobs.run import PASSING_TROUBLE
from tagbridge.services.runtime.context import Context
from tagbridge.storage.base import Rendition, collection_prefix, image_key
from tagbridge_models.arrays import Pixels

log = logging.getLogger(__name__)

Source: TypeAlias = bytes | Path | BinaryIO

PREVIEW_SIDE = 1280


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """A rewound stream. One that the caller passed stays open."""
    if isinstance(source, Path):
        with source.open("rb") as stream:
            yield stream
    elif isinstance(source, bytes):
        yield io.BytesIO(source)
    else:
        source.seek(0)
        yield source


def content_hash(stream: BinaryIO) -> str:
    stream.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()


def open_rendition(context: Context, item: Item, rendition: Rendition) -> BinaryIO:
    if rendition == "original" and not item.has_original:
        raise NotFoundError(
            f"Only the preview of {item.id!r} was kept, because it came with keep_original=false."
        )
    if rendition == "original" and item.source_path is not None:
        try:
            return Path(os.fsdecode(item.source_path)).open("rb")
        except OSError as error:
            raise NotFoundError(
                f"The original of {item.id!r} cannot be read where it was imported from "
                f"({error.strerror}). Import the folder again from its new place."
            ) from error
    try:
        return context.storage.open(image_key(item.collection_pk, item.sha256 or "", rendition))
    except FileNotFoundError as error:
        raise NotFoundError(
            f"The stored {rendition} of {item.id!r} is missing. Upload the image again."
        ) from error


def load_pixels(context: Context, item: Item) -> Pixels:
    """Pixels for a model: the preview's, unless its compression would show at that size."""
    if max(item.width or 0, item.height or 0) <= PREVIEW_SIDE:
        with suppress(NotFoundError), open_rendition(context, item, "original") as original:
            if content_hash(original) == item.sha256:
                return decode(original, side=PREVIEW_SIDE).pixels
    with open_rendition(context, item, "preview") as preview:
        return decode(preview, side=PREVIEW_SIDE).pixels


def sweep(
    context: Context, notes: Sequence[int] | None = None, also: Sequence[tuple[int, str]] = ()
) -> None:
    """Delete the noted files that nothing uses. On failure, notes stay for the next start.

    `also` names files by collection and hash, whose notes another sweep may have taken.
    """
    try:
        with context.database.read() as connection:
            found = garbage.notes(connection, notes)
        noted = {(collection_pk, sha256) for _, collection_pk, sha256 in found}
        for pk, collection_pk, sha256 in [*found, *((None, *f) for f in also if f not in noted)]:
            if sha256 is None:
                context.storage.delete_all(collection_prefix(collection_pk))
            with context.database.write() as connection:
                if sha256 is not None:
                    # Under this lock, no upload of the same bytes is between check and commit.
                    with suppress(NotFoundError):
                        collections.lock(connection, collection_pk)
                    users = items.with_content(connection, collection_pk, sha256)
                    keepers = {pk for pk, _ in history.kept_files(connection, sha256)}
                    for rendition in () if collection_pk in keepers else _unused(users):
                        context.storage.delete(image_key(collection_pk, sha256, rendition))
                garbage.forget(connection, [] if pk is None else [pk])
    except PASSING_TROUBLE as error:
        log.warning("Unused files stay until the next start: %s", error)


def _unused(users: Sequence[Item]) -> Sequence[Rendition]:
    if not users:
        return get_args(Rendition)
    return ["original"] if all(item.source_path or not item.has_original for item in users) else []
