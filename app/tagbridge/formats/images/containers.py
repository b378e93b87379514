"""Recognises an image file's format by its content."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from tagbridge.errors import UnsupportedFormatError

Source: TypeAlias = bytes | Path | BinaryIO

HEADER_BYTES = 64


@dataclass(frozen=True)
class Container:
    name: str
    media_type: str
    signature: bytes = b""
    """A regular expression for the first `HEADER_BYTES` of a file."""
    raw: bool = False
    """Whether it holds a camera's sensor data."""


_CONTAINERS = (
    Container("CR2", "image/x-canon-cr2", rb"II\*\0....CR\x02", raw=True),
    Container("CR3", "image/x-canon-cr3", rb"....ftypcrx ", raw=True),
    Container("CRW", "image/x-canon-crw", rb"II\x1a\0\0\0HEAPCCDR", raw=True),
    Container("RAF", "image/x-fuji-raf", rb"FUJIFILMCCD-RAW", raw=True),
    Container("ORF", "image/x-olympus-orf", rb"IIR[OS]\x08\0|MMOR\0\0", raw=True),
    Container("RW2", "image/x-panasonic-rw2", rb"IIU\0", raw=True),
    Container("MRW", "image/x-minolta-mrw", rb"\0MRM", raw=True),
    Container("X3F", "image/x-sigma-x3f", rb"FOVb", raw=True),
    Container("IIQ", "image/x-phaseone-iiq", rb"II\*\0....IIII|MM\0\*....MMMM", raw=True),
    Container("JPEG", "image/jpeg", rb"\xff\xd8\xff"),
    Container("PNG", "image/png", rb"\x89PNG\r\n\x1a\n"),
    Container("WebP", "image/webp", rb"RIFF....WEBP"),
    Container("TIFF", "image/tiff", rb"II[*+]\0|MM\0[*+]"),
    Container("AVIF", "image/avif", rb"....ftyp(m[is]f1(....)+?)?avi[fs]"),
    Container("GIF", "image/gif", rb"GIF8[79]a"),
    Container("BMP", "image/bmp", rb"BM.{13}\0\0\0"),
    Container("JPEG 2000", "image/jp2", rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51"),
    Container("HEIC", "image/heic", rb"....ftyp(he[iv][cxms]|m[is]f1)"),
)
# Raw files that begin like any TIFF, by what `tiff.raw_maker` says of them.
_RAW_TIFFS = {
    "dng": Container("DNG", "image/x-adobe-dng", raw=True),
    "nikon": Container("NEF", "image/x-nikon-nef", raw=True),
    "sony": Container("ARW", "image/x-sony-arw", raw=True),
}
_OTHER_RAW = Container("camera raw", "image/x-dcraw", raw=True)


def recognise(header: bytes) -> Container | None:
    """The image format that a file starting with `header` has, if we accept it."""
    return next((c for c in _CONTAINERS if re.match(c.signature, header, re.DOTALL)), None)


def identify(stream: BinaryIO) -> Container:
    """Like `recognise`, but also tells raw files from TIFFs. Raises `UnsupportedFormatError`."""
    stream.seek(0)
    header = stream.read(HEADER_BYTES)
    container = recognise(header)
    if container is None:
        cause = "The file is not an image in a known format" if header else "The file is empty"
        names = ", ".join(known.name for known in _CONTAINERS if not known.raw)
        raise UnsupportedFormatError(f"{cause}. Use one of: {names}, camera raw.")
    if container.name == "TIFF":
        from tagbridge.formats.images import tiff

        if (maker := tiff.raw_maker(stream)) is not None:
            container = _RAW_TIFFS.get(maker, _OTHER_RAW)
    stream.seek(0)
    return container


@contextmanager
def as_stream(source: Source) -> Iterator[BinaryIO]:
    """`source` as a stream at its start. A caller's own stream is left open, and rewound."""
    if isinstance(source, Path):
        with source.open("rb") as stream:
            yield stream
    elif isinstance(source, bytes):
        yield io.BytesIO(source)
    else:
        source.seek(0)
        try:
            yield source
        finally:
            source.seek(0)
