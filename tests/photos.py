"""Builds image files and metadata as cameras, scanners and photo tools write them."""

import io
import json
import shutil
import struct
import subprocess

import numpy as np
import pillow_heif
import tifffile
from PIL import Image

from support import require
from tagbridge.formats.metadata import combine
from tagbridge.formats.metadata.xmp import read_packet


def scene(width=96, height=64, noise=0):
    """Smooth, colourful and without symmetry."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    pixels = np.stack([30 + 200 * x, 30 + 200 * y, 220 - 190 * x * y], axis=-1)
    pixels += np.random.default_rng(0).uniform(-noise, noise, pixels.shape)
    return Image.fromarray(pixels.astype(np.uint8))


def saved(image, kind, **options):
    buffer = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(buffer, quality=90, **options)
    else:
        image.save(buffer, kind, **options)
    return buffer.getvalue()


def tiff(array, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, **options)
    return buffer.getvalue()


def difference(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def packet(body="", attributes=""):
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
   xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
   xmlns:digiKam="http://www.digikam.org/ns/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
   xmlns:acdsee="http://ns.acdsee.com/iptc/1.0/" xmlns:tagbridge="urn:tagbridge:xmp:1.0/"
   xmlns:MicrosoftPhoto="http://ns.microsoft.com/photo/1.0"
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


def imported(sidecar):
    return combine([read_packet(sidecar)])


def exiv2(path, key):
    """A property's value as Exiv2 prints it. digiKam and darktable read through that library."""
    require(shutil.which("exiv2"), "needs Exiv2")
    result = subprocess.run(["exiv2", "-K", key, "-Pv", path], capture_output=True, text=True)
    assert result.stderr == ""
    return result.stdout.strip()


def listed(path, *names):
    """Each of these lists as ExifTool reads it."""
    [fields] = json.loads(exiftool("-json", "-struct", path))
    assert fields.get("Warning") is None, fields["Warning"]
    return [[str(word) for word in fields.get(name, [])] for name in names]


def dng(image, preview=None, orientation=1, tags=()):
    """A Bayer DNG of `image`, whose first directory is a 160 x 120 thumbnail.

    `preview` is stored as a JPEG beside the sensor data.
    """
    linear = (np.asarray(image) / 255) ** 2.2 * 60_000
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0], linear[1::2, 1::2, 2]
    xyz_to_srgb = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057]
    camera = [
        (271, "s", 0, "Acme"),
        (272, "s", 0, "Pinhole 1"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Acme Pinhole 1"),
        (50721, "2i", 9, [n for value in xyz_to_srgb for n in (round(value * 10**4), 10**4)]),
        (50728, "2I", 3, (1,) * 6),
        (50778, "H", 1, 21),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 60_000)]
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        thumbnail = np.asarray(image.resize((160, 120)))
        options = {"subfiletype": 1, "metadata": None}
        writer.write(thumbnail, subifds=2 if preview else 1, extratags=[*camera, *tags], **options)
        writer.write(mosaic.astype(np.uint16), photometric="cfa", extratags=sensor, metadata=None)
        if preview:
            writer.write(np.asarray(preview), rowsperstrip=preview.height, **options)
    if preview:  # tifffile alone encodes no JPEG, so the plain preview is pointed at one.
        offset = buffer.seek(0, io.SEEK_END)
        length = buffer.write(saved(preview, "JPEG"))
        buffer.seek(0)
        with tifffile.TiffFile(buffer) as opened:
            stored = opened.pages.first.pages[1].tags
            for code, value in {259: 7, 262: 6, 273: offset, 279: length}.items():
                stored[code].overwrite(value)
    return buffer.getvalue()
