"""The one image decoder: any accepted file to upright sRGB pixels. Safe to call from threads."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from PIL import Image

from tagbridge.errors import (
    DamagedFileError,
    TagbridgeError,
    TooLargeError,
    UnsupportedFormatError,
)
from tagbridge.formats.images import colour
from tagbridge.formats.images.containers import Container, Source, as_stream, identify
from tagbridge.formats.images.frames import Reader, fit
from tagbridge.formats.images.pillow import PillowReader
from tagbridge.formats.images.raw import RawReader
from tagbridge_models.arrays import Pixels

MAX_PIXELS = 250_000_000
SIDE = 1280
THUMBNAIL_SIDE = 400

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)

# How decoders say that a file is valid, but of a kind that they do not know.
_UNKNOWN_VARIANT = re.compile(
    "cannot handle|unsupported|not (yet )?(supported|implemented)|unable to determine J2K", re.I
)


@dataclass(frozen=True)
class Decoded:
    pixels: Pixels
    """Upright sRGB, with the longer side at most the `side` asked for; never enlarged."""
    width: int
    height: int
    """`width` and `height` are the upright original's."""
    media_type: str


def decode(source: Source, *, max_pixels: int = MAX_PIXELS, side: int = SIDE) -> Decoded:
    """Decode the first frame.

    Raises `UnsupportedFormatError`, `DamagedFileError` or `TooLargeError`.
    """
    with _opened(source, max_pixels) as (container, reader):
        width, height = reader.size
        frame = reader.load(side)
        small = colour.to_srgb(_shrink(colour.flatten(frame.image), side), frame.profile)
        if frame.orientation in _UPRIGHT:
            small = small.transpose(_UPRIGHT[frame.orientation])
        if frame.orientation in _SIDEWAYS:
            width, height = height, width
        return Decoded(np.array(small), width, height, container.media_type)


def decode_cost(source: Source, *, max_pixels: int = MAX_PIXELS, side: int = SIDE) -> int:
    """An estimate, from the header alone, of the bytes of memory that `decode` needs."""
    with _opened(source, max_pixels) as (_, reader):
        return reader.cost(side) + 16 * min(math.prod(reader.size), side * side)


def encode_preview(pixels: Pixels) -> bytes:
    """The pixels as a JPEG."""
    return _jpeg(Image.fromarray(pixels), quality=88)


def encode_thumbnail(pixels: Pixels) -> bytes:
    """A JPEG whose longer side is at most `THUMBNAIL_SIDE`."""
    return _jpeg(_shrink(Image.fromarray(pixels), THUMBNAIL_SIDE, gap=1.0), quality=82)


def _jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


@contextmanager
def _opened(source: Source, max_pixels: int) -> Iterator[tuple[Container, Reader]]:
    """Read the header. A decoder's failure, here or inside the block, becomes a clear error."""
    with as_stream(source) as stream:
        container = identify(stream)
        try:
            with closing(_reader(container, stream)) as reader:
                _check_size(*reader.size, max_pixels)
                yield container, reader
        except (TagbridgeError, MemoryError):
            raise
        except Exception as error:  # Decoders raise a dozen unrelated types for a broken file.
            raise _explained(error, container.name) from error


def _reader(container: Container, stream: BinaryIO) -> Reader:
    if container.raw:
        return RawReader(container.name, stream)
    if container.name == "TIFF":
        from tagbridge.formats.images import tiff

        return tiff.open_reader(stream)
    return PillowReader(container.name, stream)


def _explained(error: Exception, format_name: str) -> TagbridgeError:
    if isinstance(error, Image.DecompressionBombError):
        return TooLargeError(
            f"The image has too many pixels for the {format_name} decoder. Reduce its size."
        )
    message = error.args[0] if len(error.args) == 1 else error
    cause = (
        message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    ).strip()
    if _UNKNOWN_VARIANT.search(cause):
        return UnsupportedFormatError(
            f"This kind of {format_name} image cannot be read ({cause}). Save it as 8-bit RGB."
        )
    return DamagedFileError(
        f"The {format_name} image is damaged or cut off ({cause}). Copy or save it again."
    )


def _check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise TooLargeError(
            f"The image has {width} x {height} pixels, more than the limit of {max_pixels:,}. "
            "Reduce its size or raise the limit."
        )


def _shrink(image: Image.Image, side: int, gap: float = 2.0) -> Image.Image:
    size = fit(image.size, side)
    if size == image.size:
        return image
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=gap)
