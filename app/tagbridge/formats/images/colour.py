"""Brings every pixel type and colour space to opaque 8-bit sRGB."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, TiffImagePlugin
from PIL.ExifTags import Base as Tag

PLAIN_MODES = ("L", "RGB", "CMYK")
_BAND_PIXELS = 2**20
_SRGB_NAMES = ("sRGB", "sRGB IEC61966-2.1", "sRGB built-in")
_SIGNED = 2
_WHITE_IS_ZERO = 0


def flatten(image: Image.Image) -> Image.Image:
    """An opaque 8-bit image in one of `PLAIN_MODES`, which resampling treats correctly."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _eight_bit_grey(image)
    if image.mode == "La":  # Pillow converts premultiplied grey to nothing else.
        image = image.convert("LA")
    if image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA")
        mode = "LA" if grey else "RGBA"
        layer = image if image.mode == mode else image.convert(mode)
        paper = Image.new(mode[:-1], image.size, "white")
        paper.paste(layer.getchannel("L") if grey else layer, mask=layer)
        return paper
    if image.mode in PLAIN_MODES:
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a flattened image. A profile that is broken or does not fit it is ignored."""
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if source.profile.profile_description not in _SRGB_NAMES:
                target = ImageCms.createProfile("sRGB")
                return ImageCms.buildTransform(source, target, image.mode, "RGB").apply(image)
        except (OSError, TypeError, ValueError, ImageCms.PyCMSError):
            pass
    return image if image.mode == "RGB" else image.convert("RGB")


def levels(samples: NDArray[Any], black: int, white: int) -> NDArray[np.float32]:
    """Samples on a scale from 0 to 1. A sample that is not a number counts as 0."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = (samples.astype(np.float32) - black) / np.float32(white - black)
    return np.asarray(np.nan_to_num(scaled).clip(0, 1))


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Scale by the sample type's range, so that a dark scan stays dark."""
    black, white = _sample_range(image)
    transparent = image.info.get("transparency")
    result = np.empty((image.height, image.width), np.uint8)
    rows = max(1, _BAND_PIXELS // image.width)
    for top in range(0, image.height, rows):
        band = np.asarray(image.crop((0, top, image.width, min(top + rows, image.height))))
        if white > np.iinfo(np.int32).max:
            band = band.view(np.uint32)  # Pillow holds unsigned samples in signed integers.
        grey = levels(band, black, white)
        if transparent is not None:
            grey[band == transparent] = 1
        result[top : top + rows] = np.rint(grey * 255)
    return Image.fromarray(result)


def _sample_range(image: Image.Image) -> tuple[int, int]:
    """The sample values of black and of white."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return 0, 2**16 - 1
    tags = image.tag_v2
    bits = tags[Tag.BitsPerSample][0]
    if image.mode == "F":
        top = 1
    elif tags.get(Tag.SampleFormat, (1,))[0] == _SIGNED:
        top = 2 ** (bits - 1) - 1
    else:
        top = 2**bits - 1
    return (top, 0) if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO else (0, top)
