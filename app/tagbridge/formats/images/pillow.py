"""Reads the formats that Pillow decodes.

Its readers are called directly, not through `Image.open`. That keeps out the formats that we do
not accept (some of which start programs), and needs no change to Pillow's process-wide pixel
limit, which a program that embeds Tagbridge may rely on.
"""

import io
import math
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from tagbridge.errors import UnsupportedFormatError
from tagbridge.formats.images import colour, profiles
from tagbridge.formats.images.frames import SMALLEST_SHARE, Frame, fit

# Pillow refuses a whole PNG whose profile or XMP passes 1 MB, which Photoshop's edit history does.
# The limit has no per-file form, so it is raised once, here.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 32 * 2**20)

_END_OF_JPEG = b"\xff\xd9"
_FILLER = bytes(range(1, 255))

# Bytes a pixel that a decoder holds beside Pillow's copy of the picture.
_DECODER_BYTES = {"WEBP": 12, "AVIF": 10, "HEIF": 10, "JPEG2000": 16}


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


_OPENERS: dict[str, Callable[[BinaryIO], ImageFile.ImageFile]] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WebP": WebPImagePlugin.WebPImageFile,
    "TIFF": _StoredTiff,
    "AVIF": _open_avif,
    "GIF": GifImagePlugin.GifImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "JPEG 2000": Jpeg2KImagePlugin.Jpeg2KImageFile,
    "HEIC": _open_heif,
}


class PillowReader:
    def __init__(self, format_name: str, stream: BinaryIO, page: int = 0) -> None:
        stream.seek(0)
        self._stream = stream
        self.image = _OPENERS[format_name](stream)
        if page:
            self.image.seek(page)
        self.size = self.image.size

    def cost(self, side: int) -> int:
        image = self.image
        scratch = _DECODER_BYTES.get(image.format or "", 0)
        # A TIFF's one strip may hold the whole 16-bit picture. A progressive JPEG keeps every
        # coefficient, at any scale.
        if image.format == "TIFF" or (image.format == "JPEG" and image.info.get("progressive")):
            scratch = 2 * len(image.getbands())
        _draft(image, side)
        plain = image.mode in colour.PLAIN_MODES and not image.has_transparency_data
        return math.prod(self.size) * scratch + math.prod(image.size) * (6 if plain else 12)

    def load(self, side: int) -> Frame:
        image: Image.Image = self.image
        _draft(image, side)
        try:
            image.load()
        except OSError:
            whole = _load_unterminated_jpeg(self._stream, side) if image.format == "JPEG" else None
            if whole is None:
                raise
            image = whole
        profile = image.info.get("icc_profile") or profiles.find(image.format, self._stream)
        return Frame(image, _orientation(image), profile)

    def close(self) -> None:
        self.image.__exit__(
            None, None, None
        )  # Unlike `close`, this leaves the caller's stream open.


def _draft(image: Image.Image, side: int) -> None:
    image.draft(None, fit(image.size, side * SMALLEST_SHARE))


def _load_unterminated_jpeg(stream: BinaryIO, side: int) -> Image.Image | None:
    """Load a JPEG that lacks only its end marker; None if picture data is missing too.

    Given the marker, libjpeg silently paints whatever is missing grey. So the file is decoded with
    and without filler before the marker: only a decoder that still wants data reads the filler.
    """
    stream.seek(0)
    data = stream.read().removesuffix(b"\xff")

    def load(filler: bytes, side: int) -> Image.Image:
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(data + filler + _END_OF_JPEG))
        _draft(image, side)
        image.load()
        return image

    # At the smallest scale, the later passes of a progressive JPEG would not show.
    plain, filled = (zlib.crc32(load(filler, 4 * side).tobytes()) for filler in (b"", _FILLER))
    return load(b"", side) if plain == filled else None


def _orientation(image: Image.Image) -> int:
    if image.format == "HEIF":
        return 1  # libheif has turned the picture already.
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        # Damaged EXIF fails in many ways, and none is a reason to refuse the picture.
        return 1
