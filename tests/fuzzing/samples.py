"""Small valid inputs of each kind, to be mutated."""

import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
from PIL import Image, PngImagePlugin

from photos import bag, dng, packet, picture, saved, scene, tiff, with_iptc
from tagbridge.formats import exports
from tagbridge.formats.records import DocumentRecord, Record, TagRecord

IDS = ["a.jpg", "zoo/b.jpg", "zoo/2019/c.tif"]
RECORD = Record(
    "a.jpg",
    (TagRecord("cat"), TagRecord("sofa", "machine", 0.5, "sofa.n.01", None, "m", (0, 0, 1, 1))),
    ("dog",),
    "pets",
    {"title": "A cat", "size": {"height": 1.5}, "people": ["A", "B"]},
)
_WORKBOOK_PARTS = ("xl/worksheets/sheet1.xml", "xl/styles.xml")
_BETWEEN_PARTS = b"\n====\n"


def sidecars():
    region = (
        '<r:Regions xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"><rdf:Description>'
        '<r:RegionList><rdf:Bag><rdf:li r:Name="A" r:Type="Face"/></rdf:Bag></r:RegionList>'
        "</rdf:Description></r:Regions>"
    )
    tree = '&lt;Categories>&lt;Category Assigned="1">cat&lt;/Category>&lt;/Categories>'
    return [
        packet(bag("dc:subject", "cat", "Café") + bag("lr:hierarchicalSubject", "pets|cat")),
        packet(
            bag("digiKam:TagsList", "pets/cat") + f"<acdsee:categories>{tree}</acdsee:categories>"
        ),
        packet(bag("tagbridge:MachineTags", "sofa") + bag("tagbridge:RejectedTags", "dog")),
        packet(
            f"{region}<dc:title><rdf:value>A cat</rdf:value></dc:title>",
            'xmp:Rating="3" exif:GPSLatitude="52,31.2N" exif:GPSLongitude="13,24,5E" '
            'exif:DateTimeOriginal="1999-12-24T10:00:00+01:00" photoshop:City="Łódź"',
        ),
    ]


def images():
    image, xmp = scene(12, 8), sidecars()[0]
    exif = Image.Exif()
    exif.update({274: 6, 270: "A cat", 271: "Acme", 0x9C9E: "cat;dog".encode("utf-16-le")})
    exif.get_ifd(0x8769)[0x9003] = "1999:12:24 10:00:00"
    exif.get_ifd(0x8825).update({1: "N", 2: (52.0, 31.0, 12.0), 3: "E", 4: (13.0, 24.0, 5.0)})
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    return [
        with_iptc(saved(image, "JPEG", exif=exif), (25, b"cat"), (55, b"19991224"), (5, b"A cat")),
        saved(image.convert("CMYK"), "JPEG", xmp=xmp, progressive=True),
        saved(image, "PNG", exif=exif, pnginfo=text),
        *(saved(image, kind, exif=exif.tobytes()) for kind in ("WEBP", "AVIF", "HEIF")),
        *(saved(image, kind) for kind in ("GIF", "BMP", "JPEG2000")),
        saved(image, "TIFF", compression="tiff_lzw", tiffinfo={700: xmp}),
        tiff(np.asarray(image, np.uint16) * 257, bigtiff=True),
        tiff(np.asarray(image, np.float32)[..., 0] / 255, tile=(16, 16), compression="zlib"),
        dng(scene(32, 32), preview=image),
    ]


def zips():
    entries = {"a.jpg": picture(), "a.xmp": b"<x/>", "zoo/é.csv": b"id\na", ".git/x": b""}
    return [zipped(entries, method) for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)]


def catalogues():
    return [
        b'file,tags,title,date\na.jpg,cat|sofa,"A cat, asleep",ca. 1890\nzoo/b.jpg,dog,,1920s\n',
        b"sep=;\nInventory\nID;Subject 1;Subject 2;n\na;cat;;1,5\nb;dog;x;2\nTotal;;;3,5\n",
        b"Object ID\tTags\tTags AAT URL\nc\tCats|Dogs\thttp://example.org/1|\n",
        b"".join(exports.write_csv([RECORD])),
        b"".join(exports.write_table([RECORD], ["title", "people"])),
        b"".join(exports.write_jsonl([RECORD, DocumentRecord("d", "Cats", "They sleep.")])),
    ]


def workbook_parts():
    """A sheet and its styles as plain XML. A changed zip would only fail its checksum."""
    return [_BETWEEN_PARTS.join(_WORKBOOK[name] for name in _WORKBOOK_PARTS)]


def workbook(parts):
    return zipped(_WORKBOOK | dict(zip(_WORKBOOK_PARTS, parts.split(_BETWEEN_PARTS), strict=False)))


def vocabularies():
    skos = "http://www.w3.org/2004/02/skos/core#"
    return [
        b"cat\n# pets\ndog\n",
        b"tag,synonyms,parent,uri,assign,blocked\ncat,puss; kitty,pet,http://example.org/1,auto,no\n",
        f'@prefix s: <{skos}> .\n<urn:a> a s:Concept; s:prefLabel "cat"@en, "Katze"@de; '
        's:altLabel "puss"; s:broader <urn:b> .\n<urn:b> a s:Concept; s:prefLabel "pet" .'.encode(),
        f'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:s="{skos}">'
        '<s:Concept r:about="urn:a"><s:prefLabel xml:lang="en">cat</s:prefLabel>'
        '<s:narrower r:resource="urn:b"/></s:Concept></r:RDF>'.encode(),
    ]


def dates():
    return _encoded(
        *("1852–55", "ca. 1890", "1920s", "late 19th century", "300 B.C.–A.D. 14", "24.12.1999"),
        *("March 3, 1901", "03/04/99", "1999:12:24 10:00:00", "2004-06~/2004-08-1X", "1.234,5"),
        *("1. Hälfte 18. Jh.", "XIXe siècle", "before 1900, printed 1920", "3rd millennium BCE"),
    )


def queries():
    return _encoded(
        *('"red house" -snow, beach without people', "no cats or dogs", "Vermer", "17.190.5"),
        *("zoo/b.jpg", "Łódź 1914–1918", "雪山 and a cat", '-"a b" not (c)'),
    )


def filters():
    return _encoded(
        *("date>=1850", "date=ca. 1850..1900-05", "height<145,5", "size.width!=1e3", "date"),
        *("artist=Johannes Vermeer", "number>17.190", "-height", "a>b=c", "zoo/2019"),
    )


def metadata():
    return _encoded(
        '{"title": "Red house", "date": "1852–55", "height": "145,5", "number": "17.190.5"}',
        '{"artist": "Johannes Vermeer|Łódź", "date": ["03/04/1999", "n.d."], "height": 99}',
        '{"title": "雪山", "date": 1870, "size": {"width": 1000.0}, "a>b": "c", "sold": true}',
    )


def _encoded(*texts):
    return [text.encode() for text in texts]


def zipped(entries, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def _workbook_entries():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.properties.created = datetime(2020, 1, 1)
    book.active.append(["file", "tags", "number", "date", "sum"])
    book.active.append(["a.jpg", "cat", 42, datetime(1901, 5, 1), "=C2+1"])
    book.active["C2"].number_format = '"INV-"0000'
    book.save(buffer)
    with zipfile.ZipFile(buffer) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


_WORKBOOK = _workbook_entries()
