import struct
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

from photos import difference, dng, scene
from support import dataset
from tagbridge.errors import TagbridgeError, TooLargeError, UnsupportedFormatError
from tagbridge.formats.images import decode, decode_cost

SCENE = scene(400, 300)
GREEN = Image.new("RGB", (400, 300), "green")


def upright(image, orientation):
    image = image.copy()
    image.getexif()[274] = orientation
    return ImageOps.exif_transpose(image)


def likeness(a, b):
    """LibRaw chooses its own brightness and tone curve."""
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("preview", [None, SCENE], ids=["developed", "preview"])
def test_a_dng_gives_the_full_upright_picture(orientation, preview):
    result, expected = decode(dng(SCENE, preview, orientation)), upright(SCENE, orientation)
    assert (result.width, result.height) == expected.size
    assert result.media_type == "image/x-adobe-dng"
    assert likeness(result.pixels, expected) > 0.98


def test_the_preview_is_taken_only_where_it_is_large_enough():
    assert difference(decode(dng(SCENE, GREEN)).pixels, GREEN) < 2
    small = dng(SCENE, GREEN.resize((200, 150)))
    assert likeness(decode(small).pixels, SCENE) > 0.98
    result = decode(small, side=200)
    assert (result.width, difference(result.pixels, GREEN.resize((200, 150))) < 2) == (400, True)


def test_limits_hold_for_the_sensors_size():
    assert decode_cost(dng(SCENE)) > 400 * 300 * 10
    with pytest.raises(TooLargeError, match="400 x 300"):
        decode(dng(SCENE), max_pixels=100_000)


def test_a_real_raw_file():
    result = decode((dataset("formats/raw") / "kodak-dc50.kdc").read_bytes())
    assert (result.width, result.height, result.pixels.shape) == (768, 512, (512, 768, 3))


def test_a_cut_raw_file_is_refused():
    data = dng(SCENE)
    for length in (600, len(data) // 2):
        with pytest.raises(TagbridgeError, match="damaged"):
            decode(data[:length])


def without_dng_version(maker):
    version = struct.pack("<HH", 50706, 1)
    return dng(SCENE).replace(version, struct.pack("<HH", 50705, 1)).replace(b"Acme\0", maker)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("DNG", lambda: dng(SCENE)),
        ("NEF", lambda: without_dng_version(b"NIKON")),
        ("ARW", lambda: without_dng_version(b"SONY\0")),
        ("camera raw", lambda: without_dng_version(b"Acme\0")),
        ("CR2", lambda: b"II*\0\x10\0\0\0CR\x02\0"),
        ("CR3", lambda: b"\0\0\0\x18ftypcrx \0\0\0\1crx isom"),
        ("RAF", lambda: b"FUJIFILMCCD-RAW 0201"),
        ("ORF", lambda: b"IIRO\x08\0\0\0"),
        ("RW2", lambda: b"IIU\0\x18\0\0\0"),
    ],
)
def test_without_the_extra_each_kind_is_known_by_content_and_names_it(name, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(UnsupportedFormatError, match=rf"{name} file.*tagbridge\[raw\]"):
        decode(data())
