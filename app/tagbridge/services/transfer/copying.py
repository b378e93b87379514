"""Copies a whole installation into an empty one, while the first is in use."""

import errno
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, get_args

from sqlalchemy import Connection

from tagbridge.db import collections, integrity, transfer
from tagbridge.db.database import Database, chunks
from tagbridge.db.provenance import history
from tagbridge.errors import ConflictError, StorageUnavailableError
from tagbridge.services.library.files import content_hash, opened
from tagbridge.storage import verifying
from tagbridge.storage.base import (
    Rendition,
    Storage,
    collection_prefix,
    image_key,
    is_term_vectors,
    model_key,
)

_AT_ONCE = 8
_FILES_A_STEP = 200


@dataclass(frozen=True)
class Installation:
    database: Database
    storage: Storage


@dataclass(frozen=True)
class Copied:
    collections: int
    images: int
    files: int
    originals_in_place: int
    """Images whose original is still in the folder that it was imported from."""
    missing: list[str]
    """The files that were not copied, because the source has lost them or they are damaged."""
    damaged: list[str]
    """Those of them that are damaged, and what is wrong with the source's database."""


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    """How the file is named in `Copied.missing`. Empty for one that is made again unasked."""
    places: tuple[bytes, ...] = ()
    """The paths of imported originals with this content."""


def copy(
    source: Installation,
    target: Installation,
    progress: Callable[[int, int], None],
    *,
    take_originals: bool = False,
) -> Copied:
    """Copies the source as it is at one moment near the end. The rows arrive all or not at all.

    With `take_originals`, originals that were imported in place become stored files.
    """
    with target.database.read() as connection:
        _check_empty(connection)
    with source.database.read() as connection:
        faults = [f"database: {fault}" for fault in integrity.structure_faults(connection)]
    files = _Files(source.storage, target.storage, take_originals, progress)
    # The second pass takes what arrived during the first, which may have lasted hours.
    for _ in range(2):
        with source.database.read() as connection:
            wanted = files.wanted(connection)
        files.copy(wanted)
    with ExitStack() as stack:
        # Block writes while the last files are copied, so that none of them is deleted meanwhile.
        with source.database.write() as held:
            transfer.freeze(held)
            snapshot = stack.enter_context(source.database.read())
            wanted = files.wanted(snapshot)
            files.copy(wanted)
        files.remove_all_but(wanted)
        with target.database.write() as connection:
            transfer.freeze(connection)
            _check_empty(connection)
            transfer.replace_rows(snapshot, connection, files.with_stored_original)
            target.database.spare.require_room(connection)
            images = transfer.image_files(connection)
            lost = {key: wanted[key] for key in wanted.keys() - files.present}
            lost = {key: file for key, file in lost.items() if file.name}
            return Copied(
                collections=len(collections.every(connection)),
                images=len(images),
                files=len(wanted.keys() & files.present),
                originals_in_place=sum(path is not None for *_, path in images),
                missing=sorted(file.name for file in lost.values()),
                damaged=faults + sorted(lost[key].name for key in lost.keys() & files.damaged),
            )


def _check_empty(connection: Connection) -> None:
    if not transfer.is_empty(connection):
        raise ConflictError(
            "The target installation is not empty, so nothing was copied. "
            "Choose a new TAGBRIDGE_DATA_DIR, or an empty database."
        )


class _Files:
    """Copies sound files only, and reads each copy back. A sound one in the target stays."""

    def __init__(
        self,
        source: Storage,
        target: Storage,
        take_originals: bool,
        progress: Callable[[int, int], None],
    ) -> None:
        self.present: set[str] = set()
        self.damaged: set[str] = set()
        self._written: set[str] = set()
        self._unusable_places: set[bytes] = set()
        self._source = source
        self._target = target
        self._take_originals = take_originals
        self._progress = progress

    def wanted(self, connection: Connection) -> dict[str, _File]:
        found: dict[str, _File] = {}
        names = {collection.pk: collection.name for collection in collections.every(connection)}
        for pk in names:
            for folder in ("models/", "imports/"):
                for key in self._source.keys(collection_prefix(pk) + folder):
                    found[key] = _File("" if is_term_vectors(key) else key)
            for model in collections.trained(connection, pk):
                found[model_key(pk, model.version)] = _File(f"{names[pk]}: model {model.version}")
        for pk, sha256 in history.kept_files(connection):
            for key in (image_key(pk, sha256, rendition) for rendition in get_args(Rendition)):
                if self._source.exists(key):
                    found[key] = _File(f"{names[pk]}: {key}, which is kept for an undo")
        for pk, id, sha256, has_original, path in transfer.image_files(connection):
            for rendition in get_args(Rendition):
                if rendition == "original" and not has_original:
                    continue
                key = image_key(pk, sha256, rendition)
                places: tuple[bytes, ...] = ()
                if rendition == "original" and path is not None:
                    if not self._take_originals:
                        continue
                    places = (path,)
                earlier = found[key].places if key in found else ()
                found[key] = _File(f"{names[pk]}: {rendition} of {id}", earlier + places)
        return found

    def copy(self, wanted: dict[str, _File]) -> None:
        keys = [key for key in wanted if key not in self.present and key not in self.damaged]
        with ThreadPoolExecutor(_AT_ONCE, "copy") as pool:
            for chunk in chunks(keys, _FILES_A_STEP):
                list(pool.map(lambda key: self._copy(key, wanted[key]), chunk))
                self._progress(min(len(self.present), len(wanted)), len(wanted))

    def remove_all_but(self, wanted: dict[str, _File]) -> None:
        """Deletes the copies of files whose images were deleted during the copy."""
        for key in self._written - wanted.keys():
            self._target.delete(key)

    def with_stored_original(self, item: dict[str, Any]) -> dict[str, Any]:
        if self._take_originals and item["source_path"] is not None:
            key = image_key(item["collection_pk"], item["sha256"], "original")
            if key in self.present:
                return {**item, "source_path": None}
        return item

    def _copy(self, key: str, file: _File) -> None:
        held = verifying.condition(self._target, key)
        if held != "intact":
            with ExitStack() as stack:
                if stream := self._open(key, file, stack):
                    self._write(key, file, stream)
                elif held in verifying.LOST:
                    return
        self.present.add(key)

    def _write(self, key: str, file: _File, stream: BinaryIO) -> None:
        self._target.put(key, stream)
        self._written.add(key)
        with self._target.open(key) as written:
            if content_hash(written) != content_hash(stream):
                raise StorageUnavailableError(
                    f"The copy of {file.name or key} differs from what was written, so the copy "
                    "was stopped. Check the disk or the store that it went to."
                )

    def _open(self, key: str, file: _File, stack: ExitStack) -> BinaryIO | None:
        for place in set(file.places) - self._unusable_places:
            with suppress(OSError):
                stream = stack.enter_context(opened(Path(os.fsdecode(place))))
                # An original's key ends in its hash. The file may have been edited since.
                if key.endswith(content_hash(stream)):
                    return stream
            self._unusable_places.add(place)
        try:
            stream = stack.enter_context(self._source.open(key))
            if verifying.condition_of(key, stream) != "damaged":
                return stream
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno != errno.EIO:
                raise
        self.damaged.add(key)
        return None
