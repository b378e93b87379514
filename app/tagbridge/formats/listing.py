"""Sorts the files of a folder or a zip into images, their sidecars, catalogues and the rest.

Every import lists all its files, changed or not, so the work for each file is kept small.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO

from tagbridge.errors import DamagedFileError, TagbridgeError, TooLargeError
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
from tagbridge.formats.names import IMAGE_SUFFIXES, RAW_SUFFIXES, split_suffix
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
# ExifTool's backups, such as `a.jpg_original`.
_BACKUP_ENDINGS = tuple(f"{suffix}_original" for suffix in (*IMAGE_SUFFIXES, ".xmp"))
_PIECE_BYTES = 2**20
_CATALOGUE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".jsonl")


@dataclass(slots=True)
class File:
    id: str
    size: int
    version: str
    """Changes when the content does, and is known without reading it."""
    location: bytes | None = None
    """The path in the file system's own bytes. None inside a zip."""
    open_entry: Callable[[], AbstractContextManager[IO[bytes]]] | None = None
    """Opens a file that lies inside a zip."""

    @property
    def path(self) -> Path | None:
        return None if self.location is None else Path(os.fsdecode(self.location))

    def open(self) -> AbstractContextManager[IO[bytes]]:
        if path := self.path:
            return path.open("rb")
        assert self.open_entry
        return self.open_entry()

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


@dataclass(slots=True)
class Picture:
    file: File
    sidecars: tuple[File, ...]


@dataclass(frozen=True)
class Listing:
    pictures: tuple[Picture, ...] = ()
    lone_sidecars: tuple[File, ...] = ()
    catalogues: tuple[File, ...] = ()
    ignored: int = 0
    """How many files are none of these, such as videos. Hidden and system files do not count."""
    problems: tuple[tuple[str, str], ...] = ()
    """The id of each file or folder that is there but could not be read, and why."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """The id of each ignored file, and of each hidden or system file or folder, and why."""
    unreadable_folders: list[str] = field(default_factory=list)
    """The ids of folders whose files are unknown, or known only in part. The root's id is ""."""


def clutter_reason(name: str) -> str | None:
    """Why a file or folder of this name is passed over, if it is."""
    lower = name.lower()
    if lower.startswith("."):
        return "It is hidden."
    if lower in _CLUTTER or lower.startswith("~$"):
        return "It belongs to the operating system, a file server or an office program."
    if lower.endswith(".lrdata"):
        return "It holds Lightroom's previews."
    if lower.endswith("_original") and lower.endswith(_BACKUP_ENDINGS):
        return "It is a backup that ExifTool made."
    return None


def sort_files(
    files: Iterable[File],
    problems: Iterable[tuple[str, str]],
    skipped: Iterable[tuple[str, str]] = (),
    unreadable_folders: Iterable[str] = (),
) -> Listing:
    images, sidecars, catalogues, ignored = [], [], [], []
    problems = list(problems)
    for file in sorted(files, key=attrgetter("id")):
        suffix = file.id[file.id.rfind(".") :].lower()
        # An image's suffix is enough, so that a broken image is reported and not passed over.
        if suffix in IMAGE_SUFFIXES:
            images.append(file)
        elif suffix == ".xmp":
            sidecars.append(file)
        elif suffix in _CATALOGUE_SUFFIXES:
            catalogues.append(file)
        else:
            try:
                if recognise(file.head(HEADER_BYTES)):
                    images.append(file)
                else:
                    ignored.append((file.id, "It is not an image in a format that is read."))
            except DamagedFileError as error:
                problems.append((file.id, str(error)))
    pictures, lone = _pair(images, sidecars)
    return Listing(
        pictures,
        lone,
        tuple(catalogues),
        len(ignored),
        tuple(sorted(problems)),
        sorted([*skipped, *ignored]),
        sorted(unreadable_folders),
    )


def _pair(
    images: Sequence[File], sidecars: Sequence[File]
) -> tuple[tuple[Picture, ...], tuple[File, ...]]:
    """Each image with its sidecars, and the sidecars that are left.

    darktable and digiKam write `x.jpg.xmp`, and Adobe `x.xmp`. Beside a raw file, `x.xmp` is the
    raw file's: `x.jpg` shares it only while it has no sidecar of its own.
    """
    if not sidecars:
        return tuple([Picture(file, ()) for file in images]), ()
    by_name: defaultdict[str, tuple[File, ...]] = defaultdict(tuple)
    for file in sidecars:
        by_name[fold(file.id[: -len(".xmp")])] += (file,)
    names = [split_suffix(fold(file.id)) for file in images]
    raw_stems = {stem for stem, suffix in names if suffix in RAW_SUFFIXES}
    pictures = []
    for file, (stem, suffix) in zip(images, names, strict=True):
        found = by_name.get(stem + suffix, ()) if suffix else ()
        if not (found and stem in raw_stems and suffix not in RAW_SUFFIXES):
            found += by_name.get(stem, ())
        pictures.append(Picture(file, found))
    taken = {sidecar.id for picture in pictures for sidecar in picture.sidecars}
    return tuple(pictures), tuple(file for file in sidecars if file.id not in taken)
