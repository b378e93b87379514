"""Reads a zip in place and writes one as a stream. An entry's name is an id, never a path."""

import io
import struct
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO

from tagbridge.errors import DamagedFileError, TooLargeError
from tagbridge.formats.listing import File, Listing, clutter_reason, sort_files
from tagbridge.formats.names import to_id
from tagbridge.formats.text import decode_text

_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
_DIRECTORY_BYTES_PER_ENTRY = 1024
_CODE_PAGE_437 = frozenset(bytes(range(256)).decode("cp437"))

# The record that closes a zip, and the Zip64 record before it. Each gives the number of entries
# and the size of their directory.
_END = struct.Struct("<4s6xHI6x")
_END_64 = struct.Struct("<4s28xQQ28x")
_MAX_COMMENT_BYTES = 2**16


@dataclass(frozen=True)
class ArchiveLimits:
    max_bytes: int = 5 * 10**9
    max_entries: int = 100_000
    max_unpacked_bytes: int = 20 * 10**9


def is_archive(stream: IO[bytes]) -> bool:
    """Whether this is a zip. A workbook is one too, but counts as a catalogue."""
    stream.seek(0)
    return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def open_archive(stream: IO[bytes], limits: ArchiveLimits) -> Iterator[zipfile.ZipFile]:
    """Check the limits from the zip's directory. Python reads no entry past its stated size."""
    _check(stream.seek(0, io.SEEK_END), limits.max_bytes, "bytes")
    try:
        _check(_stated_entries(stream), limits.max_entries, "entries")
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise DamagedFileError(
            f"The zip is damaged or cut off ({error}). Create or copy it again."
        ) from error
    with archive:
        entries = archive.infolist()
        _check(len(entries), limits.max_entries, "entries")
        _check(sum(e.file_size for e in entries), limits.max_unpacked_bytes, "bytes once unpacked")
        yield archive


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def list_archive(archive: zipfile.ZipFile) -> Listing:
    files: dict[str, File] = {}
    problems, skipped = [], set()
    for entry in archive.infolist():
        name = _entry_name(entry)
        parts = [part for part in name.split("/") if part not in ("", ".")]
        key = "/".join(parts)
        if ".." in parts:
            problems.append((name, "An id cannot hold a '..' segment. Rename the entry."))
        elif clutter := _first_clutter(parts):
            skipped.add(clutter)
        elif name.endswith("/") or not parts:
            continue
        elif entry.flag_bits & _ENCRYPTED_FLAG:
            problems.append((key, "The entry is encrypted. Create the zip without a password."))
        else:
            if key in files:
                skipped.add((key, "The zip has several entries of this name. The last is read."))
            version = f"{entry.file_size}-{entry.CRC}"
            files[key] = File(
                key, entry.file_size, version, open_entry=partial(archive.open, entry)
            )
    return sort_files(files.values(), problems, skipped)


def _first_clutter(parts: list[str]) -> tuple[str, str] | None:
    """The id of the topmost hidden or system name on a path, and why it is passed over."""
    for depth, part in enumerate(parts, 1):
        if reason := clutter_reason(part):
            return "/".join(parts[:depth]), reason
    return None


def write_archive(entries: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """A zip of (name, content) pairs, in pieces."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in entries:
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
            yield sink.take()
    yield sink.take()


class _Sink(io.RawIOBase):
    """A stream that cannot seek, so that `zipfile` never goes back to what was sent."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _stated_entries(stream: IO[bytes]) -> int:
    """The count in the closing record. `zipfile` gives one only after it has read every entry."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(max(0, size - _END_64.size - _END.size - _MAX_COMMENT_BYTES))
    tail = stream.read()
    end = tail.rfind(b"PK\x05\x06", 0, max(0, len(tail) - _END.size + 4))
    if end < 0:
        return 0
    _, count, directory_bytes = _END.unpack_from(tail, end)
    if end >= _END_64.size and tail.startswith(b"PK\x06\x06", end - _END_64.size):
        _, count, directory_bytes = _END_64.unpack_from(tail, end - _END_64.size)
    return int(max(count, directory_bytes // _DIRECTORY_BYTES_PER_ENTRY))


def _check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise TooLargeError(
            f"The zip has {amount:,} {unit}, more than the limit of {limit:,}. "
            "Split it, or import the folder with `tagbridge import`."
        )


def _entry_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    # macOS and Info-ZIP write UTF-8 without saying so; Python then assumes code page 437.
    if not (name.isascii() or entry.flag_bits & _UTF8_FLAG) and set(name) <= _CODE_PAGE_437:
        name = decode_text(name.encode("cp437"), ("utf-8", "cp437"))
    return to_id(name.replace("\\", "/"))
