"""An image's stored files: reading them, repairing them, and freeing those that nothing uses."""

import io
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeAlias, get_args

from sqlalchemy import Connection

from tagbridge.db import collections, garbage, items, signatures
from tagbridge.db.items import Item
from tagbridge.db.provenance import history
from tagbridge.errors import DamagedFileError, NotFoundError, TooLargeError, UnsupportedFormatError
from tagbridge.formats.images import decode, encode_preview, encode_thumbnail
from tagbridge.formats.images.decoding import MAX_PIXELS
from tagbridge.jobs.run import PASSING_TROUBLE
from tagbridge.services.runtime.context import Context
from tagbridge.storage import verifying
from tagbridge.storage.base import Rendition, collection_prefix, image_key
from tagbridge.storage.verifying import content_hash as content_hash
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


def stores_original(item: Item) -> bool:
    return item.has_original and item.source_path is None


def key_of(item: Item, rendition: Rendition) -> str:
    return image_key(item.collection_pk, item.sha256 or "", rendition)


def open_rendition(context: Context, item: Item, rendition: Rendition) -> BinaryIO:
    """A lost preview or thumbnail is made again. Raises NotFoundError if the file is not to be had.

    An original in an imported folder is given as it is now. No other file is given damaged.
    """
    if rendition != "original":
        content = verifying.read_derived(context.storage, key_of(item, rendition))
        return io.BytesIO(content or remake(context, item, rendition))
    if not item.has_original:
        raise NotFoundError(
            f"Only the preview of {item.id!r} was kept, because it came with keep_original=false."
        )
    if item.source_path is None:
        if original := _intact_original(context, item):
            return original
        raise _lost(context, item, "original")
    try:
        return Path(os.fsdecode(item.source_path)).open("rb")
    except OSError as error:
        raise NotFoundError(
            f"The original of {item.id!r} cannot be read where it was imported from "
            f"({error.strerror}). Import the folder again from its new place."
        ) from error


def load_pixels(context: Context, item: Item) -> Pixels:
    """Pixels for a model: the preview's, unless its compression would show at that size."""
    is_small = max(item.width or 0, item.height or 0) <= PREVIEW_SIDE
    if is_small and (original := _intact_original(context, item)):
        with original:
            return decode(original, side=PREVIEW_SIDE).pixels
    # A preview from before there were seals shows its damage only here.
    with suppress(DamagedFileError, UnsupportedFormatError):
        return decode(open_rendition(context, item, "preview"), side=PREVIEW_SIDE).pixels
    return decode(remake(context, item, "preview"), side=PREVIEW_SIDE).pixels


def remake(
    context: Context, item: Item, rendition: Rendition, original: BinaryIO | None = None
) -> bytes:
    """Make a preview or thumbnail again, from the picture's own original unless one is given."""
    with context.capacity.remaking, ExitStack() as stack:
        source = original or _intact_original(context, item)
        if source and not original:
            stack.enter_context(source)
        if source is None and rendition == "thumbnail":
            preview = verifying.read_derived(context.storage, key_of(item, "preview"))
            source = io.BytesIO(preview) if preview else None
        if source is None:
            raise _lost(context, item, rendition)
        source.seek(0)
        try:
            # The limit may have been lowered since the picture was accepted.
            size = (item.width or 0) * (item.height or 0)
            pixels = decode(source, max_pixels=max(size, MAX_PIXELS), side=PREVIEW_SIDE).pixels
        except (DamagedFileError, UnsupportedFormatError, TooLargeError) as error:
            raise _lost(context, item, rendition) from error
    content = encode_preview(pixels) if rendition == "preview" else encode_thumbnail(pixels)
    try:
        replace(context, item, rendition, content)
    except PASSING_TROUBLE as error:
        log.warning("The new %s of %r is not stored: %s", rendition, item.id, error)
    return content


def put(context: Context, key: str, rendition: Rendition, content: bytes | BinaryIO) -> None:
    if rendition == "original":
        context.storage.put(key, content)
    else:
        assert isinstance(content, bytes)
        verifying.put_derived(context.storage, key, content)


def replace(context: Context, item: Item, rendition: Rendition, content: bytes | BinaryIO) -> None:
    """Put a sound file in the place of a lost one. Never call it inside a transaction."""
    put(context, key_of(item, rendition), rendition, content)
    log.info("The %s of %r was missing or damaged, and is repaired.", rendition, item.id)
    with context.database.read() as connection:
        users = users_of(connection, item.collection_pk, item.sha256 or "")
        pks = [user.pk for user in users]
        lacks_signature = len(signatures.of(connection, pks)) < len(pks)
    if rendition == "thumbnail" and lacks_signature:
        with context.database.write() as connection:
            signatures.retry_unreadable(connection, pks)
    if not users:
        # It was deleted meanwhile, and its file must not come back.
        sweep(context, [], [(item.collection_pk, item.sha256 or "")])


def mend(context: Context, item: Item, copy: Callable[[], Source]) -> None:
    """Repair a picture's lost files. Only then is `copy` called, for what may be its original."""
    lost = [
        rendition
        for rendition in get_args(Rendition)
        if (rendition != "original" or stores_original(item))
        and verifying.condition(context.storage, key_of(item, rendition)) in verifying.LOST
    ]
    if not lost:
        return
    with opened(copy()) as original:
        for rendition in lost if content_hash(original) == item.sha256 else ():
            if rendition == "original":
                replace(context, item, rendition, original)
            else:
                remake(context, item, rendition, original)


def _intact_original(context: Context, item: Item) -> BinaryIO | None:
    with suppress(OSError), ExitStack() as unless_intact:
        if item.source_path is None:
            stream = unless_intact.enter_context(context.storage.open(key_of(item, "original")))
        else:
            stream = unless_intact.enter_context(Path(os.fsdecode(item.source_path)).open("rb"))
        if content_hash(stream) == item.sha256:
            stream.seek(0)
            unless_intact.pop_all()
            return stream
    return None


def _lost(context: Context, item: Item, rendition: Rendition) -> NotFoundError:
    state = "damaged" if context.storage.exists(key_of(item, rendition)) else "missing"
    rest = "" if rendition == "original" else ", and there is no sound original to make it from"
    return NotFoundError(
        f"The stored {rendition} of {item.id!r} is {state}{rest}. Upload or import the image again."
    )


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
            context.database.spare.spend(partial(_free, context, pk, collection_pk, sha256))
        context.database.spare.fill()
    except PASSING_TROUBLE as error:
        log.warning("Unused files stay until the next start: %s", error)


def users_of(connection: Connection, collection_pk: int, sha256: str) -> list[Item]:
    """The images with these bytes. Those of a deleted collection outlast it, but need no files."""
    try:
        collections.get(connection, collection_pk)
    except NotFoundError:
        return []
    return items.with_content(connection, collection_pk, sha256)


def _free(context: Context, note: int | None, collection_pk: int, sha256: str | None) -> None:
    with context.database.write() as connection:
        if sha256 is not None:
            # Under this lock, no upload of the same bytes is between check and commit.
            with suppress(NotFoundError):
                collections.lock(connection, collection_pk)
            users = users_of(connection, collection_pk, sha256)
            keepers = {pk for pk, _ in history.kept_files(connection, sha256)}
            for rendition in () if collection_pk in keepers else _unused(users):
                context.storage.delete(image_key(collection_pk, sha256, rendition))
        garbage.forget(connection, [] if note is None else [note])


def _unused(users: Sequence[Item]) -> Sequence[Rendition]:
    if not users:
        return get_args(Rendition)
    return ["original"] if all(item.source_path or not item.has_original for item in users) else []
