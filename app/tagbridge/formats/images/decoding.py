"""The one image decoder: any accepted file to upright sRGB pixels. Safe to call from threads."""

import io
import math
import zlib
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin

from tagbridge.errors import TooLargeError
from tagbridge.formats.images import colour
from tagbridge.formats.images.containers import Source, as_stream, open_image
from tagbridge_models.arrays import Pixels

MAX_PIXELS = 250_000_000
SIDE = 1280
THUMBNAIL_SIDE = 400

# A JPEG decodes directly at 1/2, 1/4 or 1/8 of its size. Accepting a result somewhat under the
# wanted side lets a 12-megapixel photo take the 1/4 scale and need no resampling at all.
_SMALLEST_DRAFT = 0.75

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

_END_OF_JPEG = b"\xff\xd9"
_FILLER = bytes(range(1, 255))

# Bytes a pixel that a decoder holds beside Pillow's copy of the picture.
_DECODER_BYTES = {"WEBP": 12, "AVIF": 10, "HEIF": 10, "JPEG2000": 16}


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
    with as_stream(source) as stream, open_image(stream) as (container, opened):
        width, height = _checked_size(opened, max_pixels)
        image = _load(opened, stream, side)
        orientation = _orientation(image)
        small = _shrink(colour.flatten(image), side)
        small = colour.to_srgb(small, image.info.get("icc_profile"))
        if orientation in _UPRIGHT:
            small = small.transpose(_UPRIGHT[orientation])
        if orientation in _SIDEWAYS:
            width, height = height, width
        return Decoded(np.array(small), width, height, container.media_type)


def decode_cost(source: Source, *, max_pixels: int = MAX_PIXELS, side: int = SIDE) -> int:
    """An estimate, from the header alone, of the bytes of memory that `decode` needs."""
    with as_stream(source) as stream, open_image(stream) as (_, image):
        stored = math.prod(_checked_size(image, max_pixels))
        scratch = _DECODER_BYTES.get(image.format or "", 0)
        if image.format == "TIFF":
            scratch = 2 * len(image.getbands())  # One strip may hold the whole 16-bit picture.
        elif image.format == "JPEG":
            if image.info.get("progressive"):
                scratch = 2 * len(image.getbands())  # Every coefficient is kept, at any scale.
            _draft(image, side)
        plain = image.mode in colour.PLAIN_MODES and not image.has_transparency_data
        loaded = image.width * image.height
        return stored * scratch + loaded * (6 if plain else 12) + 16 * min(loaded, side * side)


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


def _checked_size(image: Image.Image, max_pixels: int) -> tuple[int, int]:
    width, height = image.size
    if width * height > max_pixels:
        raise TooLargeError(
            f"The image has {width} x {height} pixels, more than the limit of {max_pixels:,}. "
            "Reduce its size or raise the limit."
        )
    return width, height


def _fit(size: tuple[int, int], side: float) -> tuple[int, int]:
    scale = min(1.0, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrink(image: Image.Image, side: int, gap: float = 2.0) -> Image.Image:
    size = _fit(image.size, side)
    if size == image.size:
        return image
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=gap)


def _draft(image: Image.Image, side: int) -> None:
    image.draft(None, _fit(image.size, side * _SMALLEST_DRAFT))


def _load(image: ImageFile.ImageFile, stream: BinaryIO, side: int) -> Image.Image:
    _draft(image, side)
    try:
        image.load()
    except OSError:
        if image.format == "JPEG" and (whole := _load_unterminated_jpeg(stream, side)):
            return whole
        raise
    return image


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
    """The EXIF orientation that is still to be applied."""
    if image.format == "HEIF":
        return 1  # libheif has turned the picture already.
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        # Damaged EXIF fails in many ways, and none is a reason to refuse the picture.
        return 1
