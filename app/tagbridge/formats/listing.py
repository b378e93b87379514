"""Sorts the files of a folder or a zip into images, their sidecars, catalogues and the rest."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tagbridge.errors import DamagedFileError, TagbridgeError, TooLargeError
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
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
# Lightroom's previews, and ExifTool's backups such as `a.jpg_original`.
_CLUTTER_ENDINGS = (".lrdata", *(f"{suffix}_original" for suffix in (*IMAGE_SUFFIXES, ".xmp")))
_PIECE_BYTES = 2**20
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
        return b"".join(self.pieces(max_bytes))

    def pieces(self, max_bytes: int) -> Iterator[bytes]:
        if self.size > max_bytes:
            raise TooLargeError(
                f"The file has {self.size:,} bytes, more than the limit of {max_bytes:,}."
            )
        with self._opened() as stream:
            while piece := stream.read(_PIECE_BYTES):
                yield piece

    def head(self, length: int) -> bytes:
        with self._opened() as stream:
            return stream.read(length)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as stream:
                yield stream
        except (TagbridgeError, MemoryError):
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
    pictures: tuple[Picture, ...] = ()
    lone_sidecars: tuple[File, ...] = ()
    catalogues: tuple[File, ...] = ()
    ignored: int = 0
    """Files that are none of these, such as videos."""
    problems: tuple[tuple[str, str], ...] = ()
    """The name of each file or folder that could not be listed, and why."""


def is_clutter(name: str) -> bool:
    """Hidden files, and what operating systems, NAS boxes and photo tools leave in folders."""
    lower = name.lower()
    return lower.startswith((".", "~$")) or lower in _CLUTTER or lower.endswith(_CLUTTER_ENDINGS)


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


def _bases(image_id: str) -> list[str]:
    """For `x.jpg.xmp`, as darktable and digiKam write it, then for Adobe's `x.xmp`."""
    return list(dict.fromkeys([image_id, split_suffix(image_id)[0]]))


def _is_image(file: File, suffix: str) -> bool:
    """By its content; or by its name, so that a broken image is reported, not passed over."""
    if suffix in IMAGE_SUFFIXES:
        return True
    try:
        return suffix not in _RAW_SUFFIXES and recognise(file.head(HEADER_BYTES)) is not None
    except DamagedFileError:
        return False
