import io
import itertools
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from photos import difference, saved, scene, tiff
from support import dataset
from tagbridge.errors import (
    DamagedFileError,
    TagbridgeError,
    TooLargeError,
    UnsupportedFormatError,
)
from tagbridge.formats.images import decode, decode_cost, encode_preview, encode_thumbnail

MEDIA_TYPES = {
    "JPEG": "image/jpeg",
    "PNG": "image/png",
    "WEBP": "image/webp",
    "TIFF": "image/tiff",
    "AVIF": "image/avif",
    "GIF": "image/gif",
    "BMP": "image/bmp",
    "JPEG2000": "image/jp2",
    "HEIF": "image/heic",
}
# Colorants adapted to D50, from each space's published profile; then its gamma.
SRGB = [[0.4361, 0.2225, 0.0139], [0.3851, 0.7169, 0.0971], [0.1431, 0.0606, 0.7141]]
SPACES = {
    "Adobe RGB": (
        [[0.6097, 0.3111, 0.0195], [0.2053, 0.6257, 0.0609], [0.1492, 0.0632, 0.7446]],
        2.2,
    ),
    "ProPhoto": ([[0.7977, 0.2880, 0.0], [0.1352, 0.7119, 0.0], [0.0313, 0.0001, 0.8249]], 1.8),
    "Display P3": (
        [[0.5151, 0.2412, -0.0011], [0.2920, 0.6922, 0.0419], [0.1571, 0.0666, 0.7841]],
        2.2,
    ),
}
D50 = [0.9642, 1.0, 0.8249]


def fixed(numbers):
    return b"".join(struct.pack(">i", round(n * 65536)) for n in numbers)


def icc(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(D50), **tags}
    offset, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += name + struct.pack(">II", offset + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(">I4xI", offset + len(body), 0x02100000) + kind + space + connection
    header += bytes(12) + b"acsp" + bytes(28) + fixed(D50) + bytes(48)
    return header + struct.pack(">I", len(tags)) + table + body


def curve(gamma):
    return b"curv" + struct.pack(">4xIH", 1, round(gamma * 256))


def rgb_profile(colorants, gamma):
    tags = {}
    for letter, xyz in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags[letter + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(xyz)
        tags[letter + b"TRC"] = curve(gamma)
    return icc(b"mntr", b"RGB ", b"XYZ ", tags)


@pytest.mark.parametrize("kind", MEDIA_TYPES)
def test_each_format_is_recognised_by_content(kind, tmp_path):
    path = tmp_path / "misnamed.txt"
    path.write_bytes(saved(scene(), kind))
    result = decode(path)
    assert (result.width, result.height, result.media_type) == (96, 64, MEDIA_TYPES[kind])
    assert difference(result.pixels, scene()) < 5
    assert decode_cost(path) >= result.pixels.nbytes


@pytest.mark.parametrize("kind", MEDIA_TYPES)
def test_each_format_shrinks(kind):
    result = decode(saved(scene(), kind), side=12)
    assert (result.width, result.height) == (96, 64)
    assert difference(result.pixels, scene().resize((12, 8))) < 5


def test_a_stream_is_read_from_its_start_and_stays_open():
    stream = io.BytesIO(saved(scene(), "PNG"))
    stream.seek(20)
    decode_cost(stream)
    assert difference(decode(stream).pixels, scene()) == 0
    assert stream.read(4) == b"\x89PNG"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "LZW", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(kind, orientation):
    image = scene()
    exif = image.getexif()
    exif[0x0112] = orientation
    options = {"compression": "tiff_lzw"} if kind == "LZW" else {}
    upright = ImageOps.exif_transpose(image)
    data = saved(scene(), kind.replace("LZW", "TIFF"), exif=exif.tobytes(), **options)
    result = decode(data)
    assert (result.width, result.height) == upright.size
    assert difference(result.pixels, upright) < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif",
    [
        b"Exif\0\0nonsense",
        b"Exif\0\0II*\0\xff\xff\xff\x7f",
        b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x02\0\x02\0\0\0x\0\0\0\0\0\0\0",
        b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01",
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_exif_is_not_a_reason_to_refuse(kind, exif):
    assert difference(decode(saved(scene(), kind, exif=exif)).pixels, scene()) < 5


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
def test_damaged_exif_in_a_box_is_not_a_reason_either(kind):
    exif = Image.Exif()
    exif[0x010F] = "maker"
    data = saved(scene(), kind, exif=exif.tobytes())
    assert b"MM\0*" in data
    assert difference(decode(data.replace(b"MM\0*", b"XXXX")).pixels, scene()) < 5


@pytest.mark.parametrize(
    ("dtype", "top"),
    [("<u2", 65535), (">u2", 65535), ("<i2", 32767), ("<u4", 2**32 - 1), ("<f4", 1.0)],
)
@pytest.mark.parametrize("brightest", [60, 255])
def test_deep_grey_is_scaled_by_the_range_of_its_type(dtype, top, brightest):
    grey = np.tile(np.arange(brightest + 1), (5, 1))
    samples = (grey / 255 * top).astype(dtype)
    pixels = decode(tiff(samples, byteorder=dtype[0])).pixels
    assert np.array_equal(pixels[..., 1], grey)


def test_deep_grey_in_other_shapes():
    grey = np.tile(np.arange(200), (5, 1))
    deep = (grey * 257).astype(np.uint16)
    for data in (
        saved(Image.fromarray(deep), "PNG"),
        saved(Image.fromarray(deep), "JPEG2000"),
        tiff(65535 - deep, photometric="miniswhite"),
    ):
        assert np.array_equal(decode(data).pixels[..., 0], grey)
    odd = np.array([[np.nan, np.inf, -np.inf, 0.5]], np.float32)
    assert decode(tiff(odd)).pixels[0, :, 0].tolist() == [0, 255, 0, 128]


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_wide_gamut_is_converted_to_srgb(space, kind):
    colorants, gamma = SPACES[space]
    value = np.asarray(scene()) / 255
    linear = np.where(value < 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
    wide = (linear @ SRGB @ np.linalg.inv(colorants)).clip(0, 1) ** (1 / gamma)
    image = Image.fromarray(np.rint(wide * 255).astype(np.uint8))
    assert difference(image, scene()) > 4
    data = saved(
        image,
        kind,
        icc_profile=rgb_profile(colorants, gamma),
        **({"quality": 98, "subsampling": 0} if kind == "JPEG" else {}),
    )
    assert difference(decode(data).pixels, scene()) < 1.5


def with_profile(kind, image, profile):
    """Pillow writes no profile into these formats."""
    data = saved(image, kind)
    if kind == "JPEG2000":
        header, colour = data.index(b"jp2h") - 4, data.index(b"colr") - 4
        box = struct.pack(">I4s3B", 11 + len(profile), b"colr", 2, 0, 0) + profile
        length = int.from_bytes(data[header : header + 4]) + len(box) - 15
        return (
            data[:header]
            + length.to_bytes(4)
            + data[header + 4 : colour]
            + box
            + data[colour + 15 :]
        )
    if kind == "GIF":
        pieces = [profile[start : start + 255] for start in range(0, len(profile), 255)]
        extension = b"!\xff\x0bICCRGBG1012" + b"".join(bytes([len(p)]) + p for p in pieces) + b"\0"
        start = 13 + 3 * 2 ** ((data[10] & 7) + 1)
        return data[:start] + extension + data[start:]
    pixels = data[54:]
    version_5 = struct.pack("<16x4s52xII4x", b"DEBM", 124 + len(pixels), len(profile))
    return data[:10] + struct.pack("<II", 138, 124) + data[18:54] + version_5 + pixels + profile


@pytest.mark.parametrize("kind", ["JPEG2000", "GIF", "BMP", "WEBP", "AVIF", "HEIF"])
def test_every_format_that_holds_a_profile_has_it_applied(kind):
    red, swapped = Image.new("RGB", (64, 64), "red"), rgb_profile(SRGB[::-1], 2.2)
    if kind in ("JPEG2000", "GIF", "BMP"):
        data = with_profile(kind, red, swapped)
    else:
        data = saved(red, kind, icc_profile=swapped)
    assert difference(decode(data).pixels, Image.new("RGB", (64, 64), "blue")) < 3


def test_a_valid_variant_that_no_decoder_knows_is_not_called_damaged():
    twelve_bit = saved(scene(), "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c")
    bmp = saved(scene(), "BMP")
    for data in (twelve_bit, bmp[:28] + b"\x40" + bmp[29:], bmp[:30] + b"\x05" + bmp[31:]):
        with pytest.raises(UnsupportedFormatError, match="This kind of"):
            decode(data)


def test_a_grey_profile_is_applied():
    linear = icc(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": curve(1.0)})
    pixels = decode(saved(Image.new("L", (4, 4), 128), "PNG", icc_profile=linear)).pixels
    assert np.abs(pixels.astype(int) - 188).max() <= 1  # Half the light is 188 in sRGB.


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk(kind):
    assert difference(decode(saved(scene().convert("CMYK"), kind)).pixels, scene()) < 3

    # A press whose every ink is black: cyan comes out dark only if the profile is used.
    corners = itertools.product((0, 1), repeat=4)
    grid = b"".join(bytes([0 if any(inks) else 255, 128, 128]) for inks in corners)
    ramp = bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + fixed(np.eye(3).ravel())
    press = icc(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table + ramp * 4 + grid + ramp * 3})
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    assert decode(saved(cyan, kind, icc_profile=press)).pixels.max() < 8


def test_lab_tiff():
    assert difference(decode(saved(scene().convert("LAB"), "TIFF")).pixels, scene()) < 2


@pytest.mark.parametrize(
    "profile", [b"not a profile" * 20, icc(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": curve(1.0)})]
)
def test_an_unusable_profile_is_ignored(profile):
    assert difference(decode(saved(scene(), "PNG", icc_profile=profile)).pixels, scene()) == 0


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "TIFF")])
def test_transparency_lies_on_white_and_its_hidden_colour_does_not_bleed(mode, kind):
    stripes = np.zeros((64, 64, 4), np.uint8)
    stripes[:, ::2] = 255
    pixels = decode(saved(Image.fromarray(stripes).convert(mode), kind), side=8).pixels
    assert pixels.min() == 255


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
def test_a_transparent_palette_entry_is_white(kind):
    image = Image.new("P", (2, 1))
    image.putpalette([0, 0, 0, 200, 0, 0])
    image.putpixel((1, 0), 1)
    assert decode(saved(image, kind, transparency=0)).pixels.tolist() == [[[255] * 3, [200, 0, 0]]]


def test_a_halftone_shrinks_to_grey():
    dots = Image.fromarray(np.indices((64, 64)).sum(0) % 2 == 0)
    pixels = decode(saved(dots, "TIFF", compression="group4"), side=8).pixels
    assert np.abs(pixels.astype(int) - 128).max() < 4


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "MPO", "AVIF"])
def test_the_first_frame_counts(kind):
    data = saved(scene(), kind, save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert difference(decode(data).pixels, scene()) < 5


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str
)
def test_a_jpeg_may_lack_its_end_marker_but_not_its_end(options):
    data = saved(scene(320, 240, noise=25), "JPEG", quality=90, **options)
    for missing in (1, 2):
        assert np.array_equal(decode(data[:-missing]).pixels, decode(data).pixels)
    for share in np.linspace(0.05, 0.99, 30):
        with pytest.raises(DamagedFileError, match="cut off"):
            decode(data[: int(len(data) * share)])


@pytest.mark.parametrize("options", [{}, {"progressive": True}], ids=str)
def test_a_cut_jpeg_is_refused_at_reduced_scale_too(options):
    data = saved(scene(320, 240, noise=25), "JPEG", quality=90, **options)
    assert decode(data[:-2], side=40).pixels.shape == (30, 40, 3)
    for share in (0.3, 0.5, 0.9):
        with pytest.raises(DamagedFileError):
            decode(data[: int(len(data) * share)], side=40)


def test_png_with_large_metadata():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", " " * 2_000_000, zip=True)
    data = saved(scene(), "PNG", pnginfo=text, icc_profile=bytes(2_000_000))
    assert difference(decode(data).pixels, scene()) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("size", "shape"), [((1, 1), (1, 1)), ((3, 1500), (1280, 3)), ((9000, 1), (1, 1280))]
)
def test_extreme_shapes(kind, size, shape):
    result = decode(saved(Image.new("RGB", size, "white"), kind))
    assert (result.width, result.height) == size
    assert result.pixels.shape == (*shape, 3)
    assert Image.open(io.BytesIO(encode_thumbnail(result.pixels))).width >= 1


def test_a_200_megapixel_jpeg_is_decoded_at_reduced_scale():
    limit = Image.MAX_IMAGE_PIXELS
    data = saved(Image.new("L", (16_000, 12_500), 90), "JPEG")
    result = decode(data)
    assert (result.width, result.height) == (16_000, 12_500)
    assert result.pixels.shape == (1000, 1280, 3)
    assert result.pixels.mean() == pytest.approx(90, abs=1)
    assert decode_cost(data) < 60_000_000
    assert limit == Image.MAX_IMAGE_PIXELS


def test_our_pixel_limit_holds_for_tiff_not_pillows(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert decode(saved(scene(), "TIFF")).width == 96


@pytest.mark.parametrize("read", [decode, decode_cost])
def test_too_many_pixels_are_refused_from_the_header(read):
    data = bytearray(saved(scene(), "PNG"))
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(TooLargeError, match="20000 x 20000"):
        read(bytes(data))
    assert read(saved(scene(), "PNG"), max_pixels=96 * 64)
    with pytest.raises(TooLargeError):
        read(saved(scene(), "PNG"), max_pixels=96 * 64 - 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"BMW brochure, page one of the catalogue", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not an image"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "not an image"),
    ],
)
def test_other_files_are_unsupported(data, cause):
    with pytest.raises(UnsupportedFormatError, match=cause):
        decode(data)


@pytest.mark.parametrize("kind", MEDIA_TYPES)
def test_a_file_cut_in_the_middle_is_damaged(kind):
    data = saved(scene(noise=25), kind)
    with pytest.raises(DamagedFileError):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize("kind", MEDIA_TYPES)
@pytest.mark.filterwarnings("ignore")
def test_random_damage_gives_pixels_or_a_clear_error(kind):
    rng = np.random.default_rng(1)
    clean = np.frombuffer(saved(scene(24, 16), kind), np.uint8)
    for _ in range(40):
        data = clean.copy()
        data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
        try:
            pixels = decode(data.tobytes(), max_pixels=10**6).pixels
        except TagbridgeError as error:
            assert error.status in (413, 415, 422)
        else:
            assert (pixels.dtype, pixels.ndim, pixels.shape[2]) == (np.uint8, 3, 3)


def test_heic_without_its_decoder_names_the_extra(monkeypatch):
    data = saved(scene(), "HEIF")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(UnsupportedFormatError, match=r"tagbridge\[heic\]"):
        decode(data)


def test_threads_do_not_disturb_each_other():
    whole = saved(scene(noise=25), "JPEG")

    def accepted(data):
        try:
            return decode(data).width == 96
        except DamagedFileError:
            return False

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(accepted, [whole[:-2], whole[: len(whole) // 2]] * 40))
    assert results == [True, False] * 40


def test_preview_and_thumbnail():
    pixels = np.asarray(scene(1200, 600))
    assert difference(Image.open(io.BytesIO(encode_preview(pixels))), pixels) < 2
    assert Image.open(io.BytesIO(encode_thumbnail(pixels))).size == (400, 200)


def test_real_orientation_samples():
    results = [decode(path) for path in sorted(dataset("formats/orientation").glob("*.jpg"))]
    assert len(results) == 9
    for result in results:
        assert (result.width, result.height) == (1800, 1200)
        assert difference(result.pixels, results[1].pixels) < 5


def test_png_suite():
    pixels = {path.stem: decode(path).pixels for path in dataset("formats/png").glob("*.png")}
    assert len(pixels) == 161
    twins = {"tbwn0g16": "tbbn0g04", "tbbn2c16": "tbrn2c08", "cs3n2c16": "cs8n2c08"}
    for deep, plain in twins.items():
        assert difference(pixels[deep], pixels[plain]) < 8
    for name in pixels:
        if name.startswith("basi"):
            assert np.array_equal(pixels[name], pixels[name.replace("basi", "basn")])
    with Image.open(dataset("formats/png") / "basn0g16.png") as deep:
        assert difference(pixels["basn0g16"][..., 0], np.asarray(deep) / 257) < 0.5


def test_real_heif_samples():
    results = {path.name: decode(path) for path in dataset("formats/heif").iterdir()}
    assert len(results) == 7
    arrow = results["arrow.heic"]
    assert (arrow.width, arrow.height, arrow.pixels.shape) == (3024, 4032, (1280, 960, 3))
    deep = results["L_10__128x128.heif"].pixels
    assert (deep.min(), deep.max(), deep.mean()) == pytest.approx((0, 255, 127), abs=3)
