"""Checks each picture's original, preview and thumbnail, and repairs them from sound copies."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, get_args

import numpy as np
from PIL import Image

from tagbridge.db import collections, integrity, items
from tagbridge.db.items import Item
from tagbridge.db.provenance import history
from tagbridge.errors import NotFoundError, TagbridgeError
from tagbridge.formats.images import decode
from tagbridge.services.checking.findings import Findings, Problem
from tagbridge.services.library import files
from tagbridge.services.runtime.context import Context
from tagbridge.storage import verifying
from tagbridge.storage.base import Rendition, image_key
from tagbridge.storage.verifying import LOST, Condition
from tagbridge_models.arrays import Pixels

_PAGE = 200
_DERIVED: tuple[Rendition, ...] = ("preview", "thumbnail")
_CELL = 16
_MOST_DIFFERENCE = 8
"""Of 255, between the same cell of a sound preview and its thumbnail. Photos stay under 3."""

_REPAIR = "`tagbridge check --repair` makes it again."
_SEND_AGAIN = "Upload or import the image again, or copy the file from a backup."


def check(
    context: Context, findings: Findings, *, repair: bool, progress: Callable[[int, int], None]
) -> None:
    with context.database.read() as connection:
        names = {each.pk: each.name for each in collections.every(connection)}
        total = sum(items.count(connection, pk, "image") for pk in names)
    with ThreadPoolExecutor(context.settings.threads, "check") as pool:
        for pk, name in names.items():
            for page in _pages(context, pk):
                for states, problems in pool.map(partial(_check, context, name, repair), page):
                    findings.files += len(states)
                    findings.without_checksum += list(states.values()).count("unrecorded")
                    findings.problems += problems
                findings.images += len(page)
                progress(findings.images, max(total, findings.images))
    findings.problems += _kept_for_undo(context, names)


def _pages(context: Context, collection_pk: int) -> Iterator[list[Item]]:
    after = None
    while True:
        with context.database.read() as connection:
            page = items.page(connection, collection_pk, "image", limit=_PAGE, after=after)
        if not page:
            return
        yield page
        after = page[-1].id


def _check(
    context: Context, collection: str, repair: bool, item: Item
) -> tuple[dict[Rendition, Condition], list[Problem]]:
    states = _conditions(context, item)
    lost = [rendition for rendition, state in states.items() if state in LOST]
    renewed = [one for one, state in states.items() if repair and state == "unrecorded"]
    if not (lost or renewed) or _has_changed(context, item):
        return states, []
    problems = []
    with _sound_original(context, item) as original:
        # Decoding misses small flaws, so files without a checksum give way to ones that have it.
        for rendition in renewed if original else ():
            if _repaired(context, item, rendition, original):
                states[rendition] = "intact"
        for rendition in lost:
            said = f"It is {states[rendition]}."
            from_preview = rendition == "thumbnail" and "preview" not in lost
            repaired = False
            if rendition == "original" and item.source_path is not None:
                detail = _in_folder(item.source_path, states[rendition])
            elif not (original or from_preview):
                detail = f"{said} {_SEND_AGAIN} Its key is {files.key_of(item, rendition)}."
            elif repair and _repaired(context, item, rendition, original):
                detail, repaired = f"It was {states[rendition]}.", True
            else:
                detail = f"{said} {_SEND_AGAIN if repair else _REPAIR}"
            problems.append(Problem(collection, item.id, rendition, detail, repaired))
    return states, problems


def _conditions(context: Context, item: Item) -> dict[Rendition, Condition]:
    states: dict[Rendition, Condition] = {}
    if item.source_path is not None:
        states["original"] = _condition_in_place(item.source_path, item.sha256)
    for rendition in get_args(Rendition) if files.stores_original(item) else _DERIVED:
        states[rendition] = verifying.condition(context.storage, files.key_of(item, rendition))
    if "unrecorded" in states.values():
        states |= _by_decoding(context, item, states)
    return states


def _condition_in_place(path: bytes, sha256: str | None) -> Condition:
    try:
        with _open(path) as stream:
            return "intact" if files.content_hash(stream) == sha256 else "damaged"
    except OSError:
        return "missing"


def _by_decoding(
    context: Context, item: Item, states: dict[Rendition, Condition]
) -> dict[Rendition, Condition]:
    """Without a checksum, a preview and its thumbnail must decode, and show the same picture."""
    pixels = {}
    for rendition in _DERIVED:
        if content := verifying.read_derived(context.storage, files.key_of(item, rendition)):
            with suppress(TagbridgeError):
                pixels[rendition] = decode(content).pixels
    agree = len(pixels) < 2 or _agree(pixels["preview"], pixels["thumbnail"])
    unrecorded = (rendition for rendition in _DERIVED if states[rendition] == "unrecorded")
    return {one: "damaged" for one in unrecorded if one not in pixels or not agree}


def _agree(preview: Pixels, thumbnail: Pixels) -> bool:
    """A changed byte in a JPEG often shifts or tints all that follows it."""
    height, width = thumbnail.shape[:2]
    if 0 in (size := (width // _CELL, height // _CELL)):
        return True
    first, second = (
        np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR), int)
        for pixels in (preview, thumbnail)
    )
    return bool(np.abs(first - second).max() <= _MOST_DIFFERENCE)


def _has_changed(context: Context, item: Item) -> bool:
    """Whether a running server has deleted, replaced or moved the picture since it was listed."""
    with context.database.read() as connection:
        users = files.users_of(connection, item.collection_pk, item.sha256 or "")
    return (item.pk, item.source_path) not in [(user.pk, user.source_path) for user in users]


@contextmanager
def _sound_original(context: Context, item: Item) -> Iterator[BinaryIO | None]:
    """Any file with the picture's bytes that the installation knows, in any collection."""
    sha256 = item.sha256 or ""
    with context.database.read() as connection:
        collection_pks, paths = integrity.copies_of(connection, sha256)
    copies: list[Callable[[], AbstractContextManager[BinaryIO]]] = [
        *(
            partial(context.storage.open, image_key(pk, sha256, "original"))
            for pk in collection_pks
        ),
        *(partial(_open, path) for path in paths),
    ]
    with ExitStack() as stack:
        found = None
        for open_copy in copies:
            with suppress(OSError):
                if files.content_hash(stream := stack.enter_context(open_copy())) == sha256:
                    found = stream
                    break
            stack.close()
        yield found


def _repaired(
    context: Context, item: Item, rendition: Rendition, original: BinaryIO | None
) -> bool:
    key = files.key_of(item, rendition)
    if rendition != "original":
        with suppress(NotFoundError):
            files.remake(context, item, rendition, original)
    elif original:
        files.replace(context, item, rendition, original)
    return verifying.condition(context.storage, key) == "intact"


def _in_folder(path: bytes, state: Condition) -> str:
    """Tagbridge never writes to such a file, and cannot tell an edit from damage."""
    if state == "missing":
        return (
            f"{os.fsdecode(path)} cannot be read. Put it back, or import the folder again from "
            "its new place. If it is gone for good, import with --sync or delete the image."
        )
    return (
        f"{os.fsdecode(path)} has changed since its import. If it was edited, import the folder "
        "again. If not, copy it from a backup of that folder."
    )


def _kept_for_undo(context: Context, names: dict[int, str]) -> Iterator[Problem]:
    """The originals of replaced and removed pictures. Their previews can be made again."""
    with context.database.read() as connection:
        kept = history.kept_files(connection)
    for pk, sha256 in kept:
        key = image_key(pk, sha256, "original")
        if pk in names and verifying.condition(context.storage, key) == "damaged":
            with context.database.read() as connection:
                if items.with_content(connection, pk, sha256):
                    continue  # It was named with that picture.
                id = integrity.former_owner(connection, pk, sha256)
            detail = (
                f"It is damaged, and only an undo would use it. Copy {key} from a backup, "
                "or delete that file."
            )
            yield Problem(names[pk], id, "earlier original", detail)


def _open(path: bytes) -> BinaryIO:
    return Path(os.fsdecode(path)).open("rb")
