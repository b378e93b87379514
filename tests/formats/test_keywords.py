import io
import json
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image

from support import dataset, require
from tagbridge.errors import DamagedFileError
from tagbridge.formats.metadata import combine, read_embedded
from tagbridge.formats.metadata.xmp import read_packet, write_sidecar
from tagbridge.formats.records import Record, TagRecord

AWKWARD = ("<script>", "=SUM(A1)", "a&b", "either|or", "2019", "猫", "]]>", 'say "cheese"')


def packet(body="", attributes=""):
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
   xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
   xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" {attributes}>{body}</rdf:Description>
 </rdf:RDF>
</x:xmpmeta><?xpacket end="w"?>""".encode()


def bag(name, *words):
    return f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{w}</rdf:li>' for w in words)}</rdf:Bag></{name}>"


def picture(kind="JPEG", **options):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, kind, **options)
    return buffer.getvalue()


def with_segment(jpeg, marker, payload):
    return (
        jpeg[:2] + bytes([0xFF, marker]) + struct.pack(">H", len(payload) + 2) + payload + jpeg[2:]
    )


def with_iptc(jpeg, *fields):
    block = b"".join(struct.pack(">BBBH", 0x1C, 2, n, len(value)) + value for n, value in fields)
    resource = b"8BIM\x04\x04\0\0" + struct.pack(">I", len(block)) + block
    return with_segment(jpeg, 0xED, b"Photoshop 3.0\0" + resource)


def exiftool(*arguments):
    require(shutil.which("exiftool"), "needs ExifTool")
    return subprocess.run(["exiftool", *arguments], check=True, capture_output=True).stdout


def record(human=(), machine=(), **fields):
    tags = [TagRecord(tag) for tag in human] + [TagRecord(tag, "machine", 0.9) for tag in machine]
    return Record("x.jpg", tuple(tags), **fields)


def imported(sidecar):
    return combine([read_packet(sidecar)])


@pytest.mark.parametrize("suffix", ["avif", "jpg", "png", "tif", "webp"])
def test_real_keywords(suffix):
    result = read_embedded(dataset("formats/keywords") / f"sunrise.{suffix}")
    assert result.tags == ("Malaga", "Torremolinos")
    assert result.metadata == {"capture_date": "2017-10-27T08:38:52"}


def test_the_iptc_reference_image():
    result = read_embedded(dataset("formats/keywords") / "iptc-reference.jpg")
    assert result.tags == tuple(f"Keyword{n}ref2021.1" for n in (1, 2, 3))
    assert result.metadata == {
        "title": "The Title (ref2021.1)",
        "description": "The description aka caption (ref2021.1)",
        "capture_date": "2021-10-20T21:01:01",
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


def test_a_sidecar_gives_back_human_tags_and_rejections_only():
    human = (*AWKWARD, "animal")
    parents = {"tiger": "cat", "cat": "animal", "2019": "years", "years": "2019"}
    sidecar = write_sidecar(record(human, ["tiger", "m|n"], rejected=("dog",)), parents.get)
    result = imported(sidecar)
    assert (sorted(result.tags), result.rejected) == (sorted(human), ("dog",))
    assert "Tagbridge|animal|cat|tiger" in read_packet(sidecar).paths


def test_machine_tags_stay_machine_when_a_tool_drops_our_namespace():
    plain = bag("lr:hierarchicalSubject", "Tagbridge|animal|tiger", "zoo")
    assert imported(packet(bag("dc:subject", "tiger", "zoo") + plain)).tags == ("zoo",)
    levels = bag("dc:subject", "Tagbridge", "animal", "tiger", "zoo")
    assert imported(packet(levels + plain)).tags == ("zoo",)


def test_keywords_that_a_person_adds_later_are_human(tmp_path):
    path = tmp_path / "x.xmp"
    path.write_bytes(write_sidecar(record([], ["tiger", "grass"], rejected=("zoo",)), {}.get))
    exiftool("-Subject+=Berlin", "-Subject+=zoo", "-HierarchicalSubject+=Cats|tiger", path)
    result = imported(path.read_bytes())
    assert (sorted(result.tags), result.rejected) == (["Berlin", "tiger", "zoo"], ())


def test_merging_keeps_other_fields_and_exiftool_reads_the_result(tmp_path):
    existing = packet(
        bag("dc:subject", "Malaga", "wrong")
        + bag("lr:hierarchicalSubject", "Places|Malaga", "Things|wrong")
        + bag("dc:creator", "Studio")
        + "<dc:title><rdf:Alt><rdf:li xml:lang='x-default'>Theirs</rdf:li></rdf:Alt></dc:title>",
        attributes='xmp:Rating="4"',
    )
    first = write_sidecar(record([], ["stale"]), {}.get, existing)
    new = record(
        ["malaga", *AWKWARD],
        ["boat"],
        rejected=("wrong",),
        metadata={"Title": "Ours", "description": "A <b> & \x01c"},
    )
    second = write_sidecar(new, {"boat": "vessel"}.get, first)
    third = write_sidecar(new, {"boat": "vessel"}.get, second)
    assert write_sidecar(new, {"boat": "vessel"}.get, third) == third
    (path := tmp_path / "x.xmp").write_bytes(second)
    [fields] = json.loads(exiftool("-json", path))
    assert "Warning" not in fields
    assert [str(word) for word in fields["Subject"]] == ["Malaga", *AWKWARD, "boat"]
    paths = fields["HierarchicalSubject"]
    assert (paths[0], paths[-1]) == ("Places|Malaga", "Tagbridge|vessel|boat")
    assert (fields["Rating"], fields["Creator"], fields["Title"]) == (4, "Studio", "Theirs")
    assert fields["Description"] == "A <b> & c"


def test_iptc_is_read_as_far_as_it_is_intact():
    data = with_iptc(picture(), (25, b"boat"), (25, b""), (25, b"gull"), (25, b"pier"))
    for damage in (b"\x99\x02\x19\0\x04pier", b"\x1c\x02\x19\x01\x04pier"):
        assert read_embedded(data.replace(b"\x1c\x02\x19\0\x04pier", damage)).tags == (
            "boat",
            "gull",
        )


def test_an_iptc_keyword_cut_inside_a_character_keeps_the_rest():
    cut = ("ab" + "猫" * 30).encode()[:64]
    assert read_embedded(with_iptc(picture(), (25, cut))).tags == ("ab" + "猫" * 20,)
