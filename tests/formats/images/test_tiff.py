"""Every valid TIFF gives its picture or says that it is unsupported, never a wrong picture."""

import io
import itertools

import numpy as np
import pytest
import tifffile
from PIL import Image

from photos import difference, scene, tiff
from tagbridge.errors import DamagedFileError, UnsupportedFormatError
from tagbridge.formats.images import decode, decode_cost

SCENE = scene(40, 24)
TYPES = ["u1", "i1", "<u2", ">u2", ">i2", "<u4", "<f2", "<f4", ">f4", "<f8"]


def samples(image, dtype):
    top = 1 if "f" in dtype else np.iinfo(dtype).max
    return (np.atleast_3d(image) / 255 * top + (0 if "f" in dtype else 0.5)).astype(dtype)


def layouts():
    """Each colour model's samples as bytes, its options, and the picture that they show."""
    grey, rgb = np.atleast_3d(SCENE.convert("L")), np.asarray(SCENE)
    alpha = np.full_like(grey, 102)
    for name, colours, shown in (
        ("minisblack", grey, grey.repeat(3, 2)),
        ("miniswhite", 255 - grey, grey.repeat(3, 2)),
        ("rgb", rgb, rgb),
        ("separated", np.asarray(SCENE.convert("CMYK")), rgb),
    ):
        yield colours, {"photometric": name}, shown
        for extra, weight, expected in (
            ("unspecified", 1, shown),
            ("unassalpha", 1, shown * 0.4 + 153),
            ("assocalpha", 0.4, shown * 0.4 + 153),
        ):
            options = {"photometric": name, "extrasamples": [extra]}
            yield np.dstack([colours * weight, alpha]), options, expected


@pytest.mark.parametrize("dtype", TYPES)
def test_every_sample_layout(dtype):
    storages = [{}, {"compression": "zlib"}, {"tile": (16, 16)}]
    for (values, options, expected), storage, planar in itertools.product(
        layouts(), storages, ["contig", "separate"]
    ):
        array = samples(values, dtype)
        if array.shape[2] == 1:
            array, planar = array[..., 0], None
        elif planar == "separate":
            array = np.moveaxis(array, 2, 0)
        order = ">" if ">" in dtype else "<"
        data = tiff(array, planarconfig=planar, byteorder=order, **options, **storage)
        assert difference(decode(data).pixels, expected) < 2, (options, storage, planar)


def test_a_deep_tiff_is_turned_and_its_memory_is_counted():
    data = tiff(samples(SCENE, "<f4"), photometric="rgb", extratags=[(274, "H", 1, 6)])
    result = decode(data)
    assert (result.width, result.height) == (24, 40)
    assert difference(result.pixels, SCENE.transpose(Image.Transpose.ROTATE_270)) < 1
    assert decode_cost(data) > 40 * 24 * 12
    with pytest.raises(DamagedFileError):
        decode(data[: len(data) // 2])


def test_sixteen_bit_lab():
    lab = np.frombuffer(SCENE.convert("LAB").tobytes(), np.uint8).reshape(24, 40, 3)
    data = tiff(lab.astype(np.uint16) << 8, photometric="cielab")
    assert difference(decode(data).pixels, SCENE) < 2


@pytest.mark.parametrize("subifds", [0, 1])
def test_a_thumbnail_before_the_picture_is_passed_over(subifds):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(np.zeros((6, 10, 3), np.uint8), subfiletype=1, subifds=subifds)
        writer.write(np.asarray(SCENE))
    assert difference(decode(buffer).pixels, SCENE) == 0


def test_what_cannot_be_read_is_unsupported_and_not_damaged():
    def retagged(data, name, value):
        with tifffile.TiffFile(buffer := io.BytesIO(data)) as opened:
            opened.pages.first.tags[name].overwrite(value)
        return buffer.getvalue()

    plain = tiff(np.asarray(SCENE))
    for data, cause in (
        (tiff(np.zeros((4, 4), np.complex64)), "plain numbers"),
        (retagged(plain, "Compression", 34712), "JPEG2000 compression"),
        (retagged(plain, "PhotometricInterpretation", 32845), "LOGLUV"),
        (retagged(plain, "BitsPerSample", (10, 10, 10)), "10-bit"),
    ):
        with pytest.raises(UnsupportedFormatError, match=cause):
            decode(data)
