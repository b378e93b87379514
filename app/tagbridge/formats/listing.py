"""Sorts the files of a folder or a zip into images, their sidecars, catalogues and the rest."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tagbridge.errors import DamagedFileError, TagbridgeError, TooLargeError
from tagbridge.formats.containers import HEADER_BYTES, recognise
from tagbridge.formats.names import IMAGE_SUFFIXES, split_suffix
from tagbridge.formats.text import fold

_CLUTTER = frozenset(
    {
        "__macosx",
        "@eadir",
        "#recycle",
        "#snapshot",
        "@recycle",
        "$recycle.bin",
        "system volume information",
        "thumbs.db",
        "desktop.ini",
    }
)
_CATALOGUE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".jsonl")
# Camera raw files start like a TIFF, but only their tiny thumbnail would decode.
_RAW_SUFFIXES = (".arw", ".cr2", ".dng", ".nef", ".nrw", ".pef", ".sr2", ".srw", ".3fr", ".iiq")


@dataclass(frozen=True, slots=True)
class File:
    id: str
    size: int
    version: str
    """Changes when the content does, and is known without reading it."""
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    path: Path | None = None
    """None inside a zip."""

    def read(self, max_bytes: int) -> bytes:
        if self.size > max_bytes:
            raise TooLargeError(
                f"The file has {self.size:,} bytes, more than the limit of {max_bytes:,}."
            )
        return self.head(self.size + 1)

    def head(self, length: int) -> bytes:
        try:
            with self.open() as stream:
                return stream.read(length)
        except MemoryError:
            raise
        except Exception as error:
            # Each compression method of a zip has its own exceptions.
            cause = getattr(error, "strerror", None) or error
            raise DamagedFileError(f"The file cannot be read ({cause}).") from error


@dataclass(frozen=True, slots=True)
class Picture:
    file: File
    sidecars: tuple[File, ...]


@dataclass(frozen=True)
class Listing:
    pictures: tuple[Picture, ...]
    lone_sidecars: tuple[File, ...]
    catalogues: tuple[File, ...]
    ignored: int
    """Files that are none of these, such as videos."""
    problems: tuple[tuple[str, str], ...]
    """The name of each file or folder that could not be listed, and why."""


def is_clutter(name: str) -> bool:
    """Hidden files, and what operating systems, NAS boxes and photo tools leave in folders."""
    lower = name.lower()
    return lower.startswith((".", "~$")) or lower in _CLUTTER or lower.endswith(".lrdata")


def sort_files(files: Iterable[File], problems: Iterable[tuple[str, str]]) -> Listing:
    images, catalogues, ignored = [], [], 0
    sidecars = defaultdict(list)
    for file in sorted(files, key=lambda file: file.id):
        base, suffix = posixpath.splitext(file.id)
        if suffix.lower() == ".xmp":
            sidecars[fold(base)].append(file)
        elif suffix.lower() in _CATALOGUE_SUFFIXES:
            catalogues.append(file)
        elif _is_image(file, suffix.lower()):
            images.append(file)
        else:
            ignored += 1
    pictures = tuple(
        Picture(file, tuple(s for base in _bases(file.id) for s in sidecars.get(fold(base), ())))
        for file in images
    )
    taken = {sidecar.id for picture in pictures for sidecar in picture.sidecars}
    lone = tuple(file for group in sidecars.values() for file in group if file.id not in taken)
    return Listing(pictures, lone, tuple(catalogues), ignored, tuple(problems))


def sidecar_names(image_id: str) -> list[str]:
    """`x.jpg.xmp`, as darktable and digiKam write it, then Adobe's `x.xmp`."""
    return [f"{base}.xmp" for base in _bases(image_id)]


def _bases(image_id: str) -> list[str]:
    return list(dict.fromkeys([image_id, split_suffix(image_id)[0]]))


def _is_image(file: File, suffix: str) -> bool:
    """By its content; or by its name, so that a broken image is reported, not passed over."""
    if suffix in IMAGE_SUFFIXES:
        return True
    try:
        return suffix not in _RAW_SUFFIXES and recognise(file.head(HEADER_BYTES)) is not None
    except TagbridgeError:
        return False
