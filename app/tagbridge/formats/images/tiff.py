"""Finds the picture in a TIFF, and reads the sample layouts that Pillow refuses or misreads."""

import logging
import math
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffPage

from tagbridge.errors import TooLargeError, UnsupportedFormatError
from tagbridge.formats.images import colour
from tagbridge.formats.images.frames import Frame, Reader
from tagbridge.formats.images.pillow import PillowReader

# Its remarks on odd tags name no file, so they are kept off a command's terminal.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
# Sony, Epson, Samsung, Kodak, Nikon and Pentax.
_RAW_COMPRESSIONS = (32767, 32769, 32770, 32772, 32867, 34713, 65535)
_MODES = {
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "LAB",
}
_PAGES_SEARCHED = 8
_MAX_SAMPLE_BYTES = 4 * 10**9
_BAND_PIXELS = 2**20


def open_tiff(stream: BinaryIO) -> tifffile.TiffFile:
    """Reads the first directory. Nothing needs closing: the stream stays the caller's."""
    stream.seek(0)
    return tifffile.TiffFile(stream, name="image.tif")


def raw_maker(stream: BinaryIO) -> str | None:
    """None for an ordinary TIFF. For a raw file `dng`, or else the first word of its maker."""
    with suppress(Exception):  # What is wrong with a damaged file is said when it is decoded.
        pages = _pages(open_tiff(stream))
        tags = pages[0].tags
        if Tag.DNGVersion in tags:
            return "dng"
        sensor_data = any(
            page.photometric in _SENSOR_DATA or page.compression in _RAW_COMPRESSIONS
            for page in pages
        )
        # Early raw formats keep their data where only their maker's software looks.
        only_thumbnails = Tag.Make in tags and Tag.SubIFDs in tags and not any(map(_is_full, pages))
        if sensor_data or only_thumbnails:
            return str(tags.valueof(Tag.Make, "")).lower().partition(" ")[0]
    return None


def open_reader(stream: BinaryIO) -> Reader:
    """A reader of the first page that is not a thumbnail."""
    try:
        pages = _pages(open_tiff(stream))
    except Exception:
        return PillowReader("TIFF", stream)  # It may still cope, or else name the damage.
    page = next(filter(_is_full, pages), pages[0])
    if not (page.is_subifd or _misread_by_pillow(page)):
        with suppress(SyntaxError, KeyError):  # How Pillow refuses a layout or a compression.
            return PillowReader("TIFF", stream, page.index)
    return _SampleReader(page, pages[0])


def _pages(tiff: tifffile.TiffFile) -> list[TiffPage]:
    """The first page, its sub-pages and, if it is a thumbnail, the pages that follow it."""
    first = tiff.pages.first
    pages = [first]
    with suppress(Exception):  # A damaged later page must not hide the first.
        pages.extend(page.aspage() for page in islice(first.pages or (), _PAGES_SEARCHED))
        if not _is_full(first):
            pages.extend(page.aspage() for page in islice(tiff.pages, 1, _PAGES_SEARCHED))
    return pages


def _is_full(page: TiffPage) -> bool:
    return page.imagewidth > 0 and not page.is_reduced and not page.is_mask


def _misread_by_pillow(page: TiffPage) -> bool:
    """Whether Pillow would return a wrong picture, without an error."""
    kind = "" if page.dtype is None else page.dtype.kind
    planes = page.planarconfig == PLANARCONFIG.SEPARATE and page.samplesperpixel > 1
    if kind == "i" and page.bitspersample == 8:
        return True  # It takes them for unsigned.
    if page.compression == tifffile.COMPRESSION.NONE:
        return planes  # It takes each for 8 bits deep.
    swapped_twice = page.parent.byteorder == ">" and kind in ("i", "f")
    return swapped_twice or (planes and page.photometric == PHOTOMETRIC.MINISBLACK)


def _obstacle(page: TiffPage) -> str | None:
    """What keeps `_SampleReader` from reading the page."""
    mode = _MODES.get(page.photometric)  # type: ignore[call-overload]
    if not mode or page.samplesperpixel < len(mode):
        name = getattr(page.photometric, "name", page.photometric)
        return f"the colour model {name} and {page.samplesperpixel} channels"
    if page.dtype is None or page.dtype.kind not in "uif" or page.imagedepth != 1:
        return "samples that are not a picture's plain numbers"
    if page.bitspersample != 8 * page.dtype.itemsize or (mode == "LAB" and page.dtype.kind != "u"):
        return f"{page.bitspersample}-bit samples of this kind"
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        return f"{name} compression of {page.samplesperpixel} x {page.bitspersample}-bit samples"
    if page.predictor not in tifffile.TIFF.UNPREDICTORS:
        return "a predictor for floating-point samples"
    return None


class _SampleReader:
    """Reads the samples with tifffile, and scales them by the range of their type."""

    def __init__(self, page: TiffPage, first: TiffPage) -> None:
        if not page.imagewidth or not page.imagelength or not page.dataoffsets:
            raise ValueError("it has no picture")
        if obstacle := _obstacle(page):
            raise UnsupportedFormatError(
                f"A TIFF with {obstacle} cannot be read. Save it as 8- or 16-bit RGB."
            )
        if page.nbytes > _MAX_SAMPLE_BYTES:
            raise TooLargeError(
                f"The TIFF has {page.nbytes:,} bytes of samples, more than the limit of "
                f"{_MAX_SAMPLE_BYTES:,}. Reduce its size or its depth."
            )
        self._page = page
        self._tags = [page.tags, first.tags]
        self.size = page.imagewidth, page.imagelength

    def cost(self, side: int) -> int:
        return 2 * self._page.nbytes + 12 * math.prod(self.size)

    def load(self, side: int) -> Frame:
        page = self._page
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, rows, columns, channels
        samples = np.moveaxis(samples[..., 0], 0, -1) if len(samples) > 1 else samples[0]
        mode = _MODES[PHOTOMETRIC(page.photometric)]
        pixels = np.empty((*samples.shape[:2], len(mode)), np.uint8)
        rows = max(1, _BAND_PIXELS // page.imagewidth)
        for top in range(0, page.imagelength, rows):
            pixels[top : top + rows] = self._eight_bit(samples[top : top + rows], mode)
        orientation, profile = self._tag(Tag.Orientation), self._tag(Tag.InterColorProfile)
        return Frame(
            Image.frombytes(mode, self.size, pixels.tobytes()),
            int(orientation) if isinstance(orientation, int) else 1,
            profile if isinstance(profile, bytes) else None,
        )

    def close(self) -> None:
        pass

    def _tag(self, code: int) -> Any:
        return next((tags.valueof(code) for tags in self._tags if code in tags), None)

    def _eight_bit(self, band: NDArray[Any], mode: str) -> NDArray[Any]:
        """The colour channels as bytes, with any transparency laid on white."""
        page, channels = self._page, len(mode)
        if mode == "LAB":  # a and b are signed, as they are in Pillow's bytes.
            return band[..., :channels] >> (page.bitspersample - 8)  # type: ignore[no-any-return]
        top = 1 if band.dtype.kind == "f" else np.iinfo(band.dtype).max
        levels = colour.levels(band[..., : channels + 1], 0, top)
        colours = levels[..., :channels]
        inked = mode == "CMYK" or page.photometric == PHOTOMETRIC.MINISWHITE
        extra = page.extrasamples[0] if page.extrasamples else None
        if extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA) and band.shape[2] > channels:
            alpha = levels[..., channels:]
            if extra == EXTRASAMPLE.UNASSALPHA:
                colours = colours * alpha
            if not inked:
                colours = (colours + 1 - alpha).clip(0, 1)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            colours = 1 - colours
        return np.rint(colours * 255)
