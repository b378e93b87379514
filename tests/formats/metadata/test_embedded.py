import struct
import zlib

import numpy as np
import pytest

from photos import bag, exiftool, imported, packet, picture, with_iptc, with_segment
from support import dataset
from tagbridge.errors import DamagedFileError
from tagbridge.formats.metadata import read_embedded
from tagbridge.formats.metadata.xmp import read_packet


@pytest.mark.parametrize("suffix", ["avif", "jpg", "png", "tif", "webp"])
def test_real_keywords(suffix):
    result = read_embedded(dataset("formats/keywords") / f"sunrise.{suffix}")
    assert result.tags == ("Malaga", "Torremolinos")
    expected = {
        "capture_date": "2017-10-27T08:38:52",
        "creator": "Bjørn Erik Pedersen",
        "city": "Benalmádena",
        "country": "Spain",
        "camera": "RICOH IMAGING COMPANY, LTD. PENTAX K-3 II",
        "latitude": pytest.approx(36.59744, abs=1e-5),
        "longitude": pytest.approx(-4.50846, abs=1e-5),
    }
    assert {key: result.metadata[key] for key in expected} == expected
    assert result.problems == ()


def test_the_iptc_reference_image():
    result = read_embedded(dataset("formats/keywords") / "iptc-reference.jpg")
    assert result.tags == tuple(f"Keyword{n}ref2021.1" for n in (1, 2, 3))
    assert result.metadata == {
        "title": "The Title (ref2021.1)",
        "description": "The description aka caption (ref2021.1)",
        "capture_date": "2021-10-20T21:01:01",
        "creator": "Creator1 (ref2021.1)",
        "rights": "Copyright (Notice) 2021.1 IPTC - www.iptc.org  (ref2021.1)",
        "credit": "Credit Line (ref2021.1)",
        "headline": "The Headline (ref2021.1)",
        "rating": 1,
        "city": "City (Core) (ref2021.1)",
        "state": "Province/State(Core)(ref2021.1)",
        "country": "Country (Core) (ref2021.1)",
        "location": "Sublocation (Core) (ref2021.1)",
        "people": [f"Person {name} (ref2021.1)" for name in ("Shown 1", "Shown 2", "Name 1")],
    }


def test_xmp_in_latin_1():
    result = read_embedded(dataset("formats/heif") / "L_xmp_latin1.heic")
    assert "Aimé" in result.metadata["description"]


def test_every_place_adds_to_the_union():
    xmp = packet(bag("dc:subject", "Boat", "2019") + bag("lr:hierarchicalSubject", "Places|Spain"))
    data = with_iptc(picture(xmp=xmp), (25, b"boat"), (25, b"D\xe4nemark"), (25, "Ærø".encode()))
    sidecar = read_packet(packet("<dc:subject>harbour</dc:subject>"))
    tags = read_embedded(data, [sidecar]).tags
    assert sorted(tags) == ["2019", "Boat", "Dänemark", "Spain", "harbour", "Ærø"]


def test_accents_are_shown_as_typed_and_counted_once():
    xmp = packet(bag("dc:subject", "cafe\u0301", "caf\u00e9"))
    assert read_embedded(picture(xmp=xmp)).tags == ("cafe\u0301",)


@pytest.mark.parametrize("long", ["a" * 70, "a" + "猫" * 30, "a" + "é" * 40])
def test_a_keyword_cut_short_in_iptc_is_not_a_second_one(long):
    data = with_iptc(picture(xmp=packet(bag("dc:subject", long))), (25, long.encode()[:64]))
    assert read_embedded(data).tags == (long,)


def test_png_metadata_after_the_pixels():
    chunk = b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + packet(bag("dc:subject", "late"))
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    data = picture("PNG")
    assert read_embedded(data[:-12] + chunk + data[-12:]).tags == ("late",)


@pytest.mark.parametrize(
    ("kind", "name", "field"),
    [
        ("GIF", "x.gif", "XMP-dc:Subject"),
        ("JPEG2000", "x.jp2", "XMP-dc:Subject"),
        ("TIFF", "x.tif", "IPTC:Keywords"),
        ("PNG", "x.png", "IPTC:Keywords"),
    ],
)
def test_keywords_that_exiftool_writes(kind, name, field, tmp_path):
    (path := tmp_path / name).write_bytes(picture(kind))
    exiftool(f"-{field}=Dänemark", path)
    assert read_embedded(path).tags == ("Dänemark",)


def test_extended_xmp():
    xmp, data = packet(bag("dc:subject", "overflow")), picture()
    for offset in (0, 200):
        head = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32
        part = xmp[:200] if offset == 0 else xmp[200:]
        data = with_segment(data, 0xE1, head + struct.pack(">II", len(xmp), offset) + part)
    assert read_embedded(data).tags == ("overflow",)


def test_the_sidecar_wins_and_the_default_language_leads():
    title = (
        '<dc:title><rdf:Alt><rdf:li xml:lang="de">Hafen</rdf:li>'
        '<rdf:li xml:lang="x-default">Harbour</rdf:li></rdf:Alt></dc:title>'
    )
    data = with_iptc(picture(), (5, b"Old"), (120, b"At dawn"), (55, b"19270300"))
    assert read_embedded(data, [read_packet(packet(title))]).metadata == {
        "title": "Harbour",
        "description": "At dawn",
        "capture_date": "1927-03",
    }


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("1927", "1927"),
        ("2019-05-04", "2019-05-04"),
        ("2019-05-04T10:30+02:00", "2019-05-04T10:30:00"),
        ("2019:05:04 00:00:00", "2019-05-04T00:00:00"),
        ("0000:00:00 00:00:00", None),
        ("0000", None),
        ("unknown", None),
    ],
)
def test_dates(written, expected):
    metadata = imported(packet(attributes=f'photoshop:DateCreated="{written}"')).metadata
    assert metadata.get("capture_date") == expected


@pytest.mark.filterwarnings("ignore")
def test_damaged_metadata_never_raises_and_hides_nothing_else():
    data = with_iptc(picture(xmp=packet()[:150], exif=b"Exif\0\0junk"), (25, b"intact"))
    assert read_embedded(data).tags == ("intact",)
    assert read_embedded(data).problems == (
        "The file's XMP is damaged, and was left out.",
        "The file's EXIF is damaged, and was left out.",
    )
    assert read_embedded(b"no image").tags == ()
    rng = np.random.default_rng(0)
    clean = with_iptc(picture(xmp=packet(bag("dc:subject", "a"))), (25, b"b"), (55, b"20200101"))
    for _ in range(200):
        damaged = np.frombuffer(clean, np.uint8).copy()
        damaged[rng.integers(len(clean), size=4)] = rng.integers(256, size=4)
        assert all(tag.strip() for tag in read_embedded(damaged.tobytes()).tags)


@pytest.mark.parametrize(
    "data", [b"", b"<a>", b"<a/>", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>']
)
def test_a_damaged_sidecar_is_an_error(data):
    with pytest.raises(DamagedFileError):
        read_packet(data)
