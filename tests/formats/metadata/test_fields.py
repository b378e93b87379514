"""Creator, place, people, camera and position, from each kind of block."""

import struct

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import IFDRational

from photos import dng, exiftool, imported, packet, picture, scene, with_iptc
from tagbridge.formats.metadata import read_embedded

TEXTS = {
    "creator": "Åsa Berg; Bo",
    "rights": "© Museum",
    "credit": "Archive",
    "headline": "Harbour",
    "city": "Málaga",
    "state": "Andalucía",
    "country": "Spain",
    "location": "Pier 1",
}
CAMERA = {"camera": "NIKON D700", "lens": "50mm f/1.4", "latitude": -33.8575, "longitude": -70.25}


def exif(**gps):
    block = Image.Exif()
    block.update({Tag.Make: "NIKON CORPORATION", Tag.Model: "NIKON D700"})
    block[IFD.Exif] = {Tag.LensModel: "50mm f/1.4"}
    position = {"Latitude": (33, 51, 27), "LatitudeRef": "S", "Longitude": (70, 15, 0)}
    position |= {"LongitudeRef": "W", **gps}
    block[IFD.GPSInfo] = {GPS[f"GPS{name}"]: value for name, value in position.items()}
    return block


def test_xmp_as_exiftool_writes_it(tmp_path):
    (path := tmp_path / "x.jpg").write_bytes(picture())
    written = {
        "Rights": "© Museum",
        "Credit": "Archive",
        "Headline": "Harbour",
        "City": "Málaga",
        "State": "Andalucía",
        "Country": "Spain",
        "Location": "Pier 1",
        "Rating": 4,
        "Make": "Nikon",
        "Model": "NIKON D700",
        "Lens": "50mm f/1.4",
        "GPSLatitude": -33.8575,
        "GPSLongitude": -70.25,
        "PersonInImage": "Ann",
        "RegionInfo": "{RegionList=[{Name=Bob,Type=Face},{Name=Rex,Type=Pet},{Name=Ann}]}",
        "RegionInfoMP": "{Regions=[{PersonDisplayName=Cy}]}",
    }
    options = [f"-XMP:{name}={value}" for name, value in written.items()]
    exiftool("-XMP:Creator=Åsa Berg", "-XMP:Creator=Bo", *options, path)
    people = ["Ann", "Bob", "Cy"]
    assert read_embedded(path).metadata == {**TEXTS, **CAMERA, "rating": 4, "people": people}


def test_face_regions_and_places_as_lightroom_writes_them():
    body = """<rs:Regions xmlns:rs="http://www.metadataworkinggroup.com/schemas/regions/"
     rdf:parseType="Resource"><rs:RegionList><rdf:Bag><rdf:li>
     <rdf:Description rs:Name="Ann" rs:Type="Face"/></rdf:li></rdf:Bag></rs:RegionList></rs:Regions>
     <e:LocationShown xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"><rdf:Bag>
     <rdf:li e:City="Oslo" e:CountryName="Norway"/></rdf:Bag></e:LocationShown>"""
    expected = {"people": ["Ann"], "city": "Oslo", "country": "Norway"}
    assert imported(packet(body, 'xmp:Rating="0"')).metadata == expected


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_iptc(encoding):
    numbers = {"rights": 116, "credit": 110, "headline": 105, "city": 90, "state": 95}
    numbers |= {"country": 101, "location": 92}
    fields = [(80, "Åsa Berg"), (80, "Bo"), *((n, TEXTS[key]) for key, n in numbers.items())]
    data = with_iptc(picture(), *((number, text.encode(encoding)) for number, text in fields))
    assert read_embedded(data).metadata == TEXTS


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_exif_with_the_fields_of_windows(kind):
    block = exif()
    block.update({Tag.Artist: "Åsa Berg;Bo".encode(), Tag.Copyright: "© Museum".encode("latin-1")})
    block[Tag.XPKeywords] = "Łódź;Smith, Ann\0".encode("utf-16-le")
    block[Tag.XPTitle], block[Tag.Rating] = "Dawn\0".encode("utf-16-le"), 5
    result = read_embedded(picture(kind, exif=block.tobytes()))
    expected = {"creator": "Åsa Berg; Bo", "rights": "© Museum", "title": "Dawn", "rating": 5}
    assert (result.tags, result.metadata) == (("Łódź", "Smith, Ann"), CAMERA | expected)


def test_exif_and_iptc_in_tiff_and_jpeg_2000(tmp_path):
    paths = {"TIFF": tmp_path / "x.tif", "JPEG2000": tmp_path / "x.jp2"}
    for kind, path in paths.items():
        path.write_bytes(picture(kind))
    written = ["EXIF:Artist=Åsa", "EXIF:LensModel=50mm", "XPKeywords=Łódź", "IPTC:City=Oslo"]
    exiftool(*(f"-{field}" for field in written), *paths.values())
    for result in map(read_embedded, paths.values()):
        assert result.metadata == {"creator": "Åsa", "lens": "50mm", "city": "Oslo"}
        assert result.tags == ("Łódź",)


@pytest.mark.parametrize(
    ("gps", "problems"),
    [
        ({"Latitude": (0, 0, 0), "Longitude": (0, 0, 0)}, 0),
        ({"Latitude": (IFDRational(0, 0),) * 3, "Longitude": (IFDRational(0, 0),) * 3}, 0),
        ({"Latitude": (91, 0, 0)}, 1),
        ({"Longitude": (IFDRational(0, 0),) * 3}, 1),
    ],
)
def test_a_position_that_is_unset_or_impossible_is_left_out(gps, problems):
    result = read_embedded(picture(exif=exif(**gps)))
    assert (set(result.metadata), len(result.problems)) == ({"camera", "lens"}, problems)


def test_a_value_that_is_not_valid_is_named():
    result = imported(packet(attributes='xmp:Rating="nan" photoshop:DateCreated="spring"'))
    assert result.metadata == {}
    assert result.problems == (
        "The capture_date 'spring' is not valid, and was left out.",
        "The rating 'nan' is not valid, and was left out.",
    )


def test_a_dng_holds_its_metadata_as_a_tiff_does():
    xmp = packet("<dc:subject>boat</dc:subject>")
    result = read_embedded(dng(scene(), tags=[(700, "B", len(xmp), xmp)]))
    assert (result.tags, result.metadata) == (("boat",), {"camera": "Acme Pinhole 1"})


def test_the_exif_of_raw_formats_that_are_no_tiffs():
    def box(kind, tags):
        block = Image.Exif()
        block.update(tags)
        content = block.tobytes().removeprefix(b"Exif\0\0")
        return struct.pack(">I", 8 + len(content)) + kind + content

    block = exif()
    main = {tag: block[tag] for tag in (Tag.Make, Tag.Model)}
    boxes = box(b"CMT1", main) + box(b"CMT2", block[IFD.Exif]) + box(b"CMT4", block[IFD.GPSInfo])
    jpeg = picture(exif=block)
    block.endian = "<"
    directories = block.tobytes()[10:]
    for data in (
        b"\0\0\0\x10ftypcrx \0\0\0\1" + boxes,
        b"FUJIFILMCCD-RAW ".ljust(84) + struct.pack(">II", 92, len(jpeg)) + jpeg,
        b"IIRO" + directories,
        b"IIU\0" + directories,
    ):
        assert read_embedded(data).metadata == CAMERA
