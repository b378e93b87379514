"""Recognises an image file by its content and opens it, without decoding a pixel.

Pillow's readers are called directly, not through `Image.open`. That keeps out the formats that we
do not accept (some of which start programs), and needs no change to Pillow's process-wide pixel
limit, which a program that embeds Tagbridge may rely on.
"""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from tagbridge.errors import (
    DamagedFileError,
    TagbridgeError,
    TooLargeError,
    UnsupportedFormatError,
)

Source: TypeAlias = bytes | Path | BinaryIO

HEADER_BYTES = 64

# Pillow refuses a whole PNG whose profile or XMP passes 1 MB, which Photoshop's edit history does.
# The limit has no per-file form, so it is raised once, here.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 32 * 2**20)


class _StoredTiff(TiffImagePlugin.TiffImageFile):
    """A TIFF that loads as it is stored, like every other format.

    Pillow's own reader turns the full-size picture upright, fails there on damaged EXIF, and
    applies the process-wide pixel limit.
    """

    @property
    def size(self) -> tuple[int, int]:
        return self.tag_v2[TiffImagePlugin.IMAGEWIDTH], self.tag_v2[TiffImagePlugin.IMAGELENGTH]

    def load_prepare(self) -> None:
        ImageFile.ImageFile.load_prepare(self)

    def load_end(self) -> None:
        with suppress(Exception):
            self.getexif()  # Pillow lets go of the file next, and keeps what this has read.


def _open_avif(stream: BinaryIO) -> ImageFile.ImageFile:
    try:
        return AvifImagePlugin.AvifImageFile(stream)
    except (RuntimeError, SyntaxError, ValueError):
        # libavif refuses a whole file for damaged EXIF, but passes over an item of unknown type.
        stream.seek(0)
        data = re.sub(rb"(infe.{8,10})Exif", rb"\1skip", stream.read(), count=1, flags=re.DOTALL)
        return AvifImagePlugin.AvifImageFile(io.BytesIO(data))


def _open_heif(stream: BinaryIO) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnsupportedFormatError(
            "This is a HEIC image, which needs an optional decoder: install tagbridge[heic]."
        ) from None
    return HeifImageFile(stream)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Container:
    name: str
    media_type: str
    signature: bytes
    """A regular expression for the first `HEADER_BYTES` of a file."""
    open: Callable[[BinaryIO], ImageFile.ImageFile]


CONTAINERS = (
    Container("JPEG", "image/jpeg", rb"\xff\xd8\xff", JpegImagePlugin.JpegImageFile),
    Container("PNG", "image/png", rb"\x89PNG\r\n\x1a\n", PngImagePlugin.PngImageFile),
    Container("WebP", "image/webp", rb"RIFF....WEBP", WebPImagePlugin.WebPImageFile),
    Container("TIFF", "image/tiff", rb"II[*+]\0|MM\0[*+]", _StoredTiff),
    Container(
        "AVIF",
        "image/avif",
        rb"....ftyp(m[is]f1(....)+?)?avi[fs]",
        _open_avif,
    ),
    Container("GIF", "image/gif", rb"GIF8[79]a", GifImagePlugin.GifImageFile),
    Container("BMP", "image/bmp", rb"BM.{13}\0\0\0", BmpImagePlugin.BmpImageFile),
    Container(
        "JPEG 2000",
        "image/jp2",
        rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
        Jpeg2KImagePlugin.Jpeg2KImageFile,
    ),
    Container("HEIC", "image/heic", rb"....ftyp(he[iv][cxms]|m[is]f1)", _open_heif),
)


def recognise(header: bytes) -> Container | None:
    """The image format that a file starting with `header` has, if we accept it."""
    return next((c for c in CONTAINERS if re.match(c.signature, header, re.DOTALL)), None)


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


@contextmanager
def open_image(stream: BinaryIO) -> Iterator[tuple[Container, ImageFile.ImageFile]]:
    """Read the header. A decoder's failure, here or inside the block, becomes a clear error."""
    header = stream.read(HEADER_BYTES)
    stream.seek(0)
    container = recognise(header)
    if container is None:
        cause = "The file is not an image in a known format" if header else "The file is empty"
        names = ", ".join(known.name for known in CONTAINERS)
        raise UnsupportedFormatError(f"{cause}. Use one of: {names}.")
    try:
        with container.open(stream) as image:
            yield container, image
    except (TagbridgeError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise TooLargeError(
            f"The image has too many pixels for the {container.name} decoder. Reduce its size."
        ) from error
    except Exception as error:
        # Decoders raise a dozen unrelated types for a broken file.
        raise DamagedFileError(
            f"The {container.name} image is damaged or cut off ({str(error).strip()}). "
            "Copy or save it again."
        ) from error
