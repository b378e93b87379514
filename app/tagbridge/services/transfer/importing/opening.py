"""Opens what is to be imported, within the limits."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

from tagbridge.errors import (
    DamagedFileError,
    InvalidInputError,
    TooLargeError,
    UnsupportedFormatError,
)
from tagbridge.formats import archives
from tagbridge.formats.folders import list_folder
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
from tagbridge.formats.listing import Listing
from tagbridge.formats.names import to_id
from tagbridge.search.index import saved
from tagbridge.services.runtime.context import Context
from tagbridge.settings import Settings

MAX_CATALOGUE_BYTES = 200_000_000
FILE_FAULTS = (DamagedFileError, InvalidInputError, TooLargeError, UnsupportedFormatError)
"""Failures that are one file's. Any other ends the job."""


def own_folders(settings: Settings, root: Path) -> list[Path]:
    """Tagbridge's own, which an import of `root` leaves out."""
    data = settings.data_dir
    own = (data, data / "files", data / saved.FOLDER, settings.cache_dir)
    return [folder.resolve() for folder in own if folder.resolve() != root]


def folder(settings: Settings, root: Path) -> Listing:
    with garbage_collection_paused():
        return list_folder(root, own_folders(settings, root))


@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """For making an object or two for every file. Collecting would take half of that time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def stream(context: Context, path: Path | None, upload_key: str | None = None) -> BinaryIO:
    try:
        return path.open("rb") if path else context.storage.open(upload_key or "")
    except OSError as error:
        name = to_id(str(path)) if path else "The uploaded file"
        raise InvalidInputError(f"{name} cannot be read ({error.strerror}).") from error


@contextmanager
def zip_or_table(context: Context, file: BinaryIO) -> Iterator[ZipFile | bytes]:
    settings = context.settings
    if archives.is_archive(file):
        limits = archives.ArchiveLimits(
            settings.max_archive_bytes, settings.max_archive_entries, settings.max_unpacked_bytes
        )
        with archives.open_archive(file, limits) as archive:
            if not archives.is_workbook(archive):
                yield archive
                return
    yield table(file)


def table(file: BinaryIO) -> bytes:
    if (size := file.seek(0, os.SEEK_END)) > MAX_CATALOGUE_BYTES:
        raise TooLargeError(
            f"The catalogue has {size:,} bytes. The limit is {MAX_CATALOGUE_BYTES:,}. Split it."
        )
    file.seek(0)
    if recognise(file.read(HEADER_BYTES)):
        raise UnsupportedFormatError(
            "This is a single image. Import takes a folder, a zip or a catalogue; "
            "one image goes to POST /v1/collections/NAME/images."
        )
    file.seek(0)
    return file.read()
