"""The keywords, title, description and capture date that photo tools leave with a picture."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, BinaryIO

import tifffile
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from tagbridge.errors import TagbridgeError
from tagbridge.formats.images.containers import Source, as_stream, open_image
from tagbridge.formats.metadata import iptc, xmp
from tagbridge.formats.metadata.xmp import Packet
from tagbridge.formats.text import distinct, without

_PHOTOSHOP_IPTC = 0x0404
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENDED_XMP_HEADER = len(_EXTENDED_XMP) + 40  # A checksum, the full length and this part's place.
_PNG_SIGNATURE_BYTES = 8
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")
_DATE = re.compile(r"(\d{4})(?:[-:]?(\d\d)(?:[-:]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?)?)?)?")


@dataclass(frozen=True)
class Embedded:
    tags: tuple[str, ...] = ()
    """People's keywords. Machine tags that Tagbridge exported are left out."""
    metadata: dict[str, str] = field(default_factory=dict)
    """Any of `title`, `description` and `capture_date` (ISO 8601, the camera's local time)."""
    rejected: tuple[str, ...] = ()
    """The rejections that a Tagbridge sidecar records."""
    paths: tuple[tuple[str, ...], ...] = ()
    """The hierarchies that end in one of `tags`, broadest level first."""
    removed: tuple[str, ...] = ()
    """The tags that a person removed, as a Tagbridge sidecar records them."""
    problems: tuple[str, ...] = ()
    """A sentence for each thing that was left out."""


def read_embedded(source: Source, sidecars: Sequence[Packet] = ()) -> Embedded:
    """The union of an image's XMP and IPTC and its sidecars. Damaged metadata is passed over."""
    packets = list(sidecars)
    with suppress(TagbridgeError), as_stream(source) as stream, open_image(stream) as (_, image):
        for read in _readers(image, stream):
            # Metadata parsers fail in many ways, and one bad block must not hide the others.
            with suppress(Exception):
                packets.append(read())
    return combine(packets)


def combine(packets: Sequence[Packet]) -> Embedded:
    """Where packets disagree on a title, a description or a date, the earlier one wins."""
    packets = _without_cut_copies(packets)
    # A keyword that stands beside its own rejection was added again by a person.
    rejected = distinct(
        tag for packet in packets for tag in without(packet.rejected, xmp.human_keywords([packet]))
    )
    metadata: dict[str, str] = {}
    for packet in packets:
        for key, text in packet.metadata.items():
            if value := _iso_date(text) if key == "capture_date" else text:
                metadata.setdefault(key, value)
    return Embedded(without(xmp.human_keywords(packets), rejected), metadata, rejected)


def _without_cut_copies(packets: Sequence[Packet]) -> list[Packet]:
    """A long keyword stands whole in XMP and cut short in IPTC."""
    long = [k for p in packets for k in p.keywords if len(k.encode()) > iptc.KEYWORD_BYTES]
    cut = [k.encode()[: iptc.KEYWORD_BYTES].decode(errors="ignore") for k in long]
    return [replace(packet, keywords=without(packet.keywords, cut)) for packet in packets]


def _readers(image: Image.Image, stream: BinaryIO) -> Iterator[Callable[[], Packet]]:
    """One reader for each place that may hold metadata, the most trusted first."""
    info = _png_chunks(stream) if image.format == "PNG" else image.info
    yield lambda: xmp.read_packet(info["xmp"])
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        yield lambda: xmp.read_packet(_extended_xmp(image))
    if image.format in ("GIF", "JPEG2000"):
        yield lambda: xmp.read_packet(_scan_for_xmp(stream))
    if image.format == "PNG":
        yield lambda: xmp.read_packet(_raw_profile(info["Raw profile type xmp"]))
    yield partial(_exif_packet, image, info)
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        yield lambda: iptc.read_packet(info["photoshop"][_PHOTOSHOP_IPTC])
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        yield lambda: iptc.read_packet(_tiff_iptc(stream))
    if image.format == "PNG":
        yield lambda: iptc.read_packet(_raw_profile(info["Raw profile type iptc"]))
        yield lambda: iptc.read_packet(_raw_profile(info["Raw profile type 8bim"]))


def _exif_packet(image: Image.Image, info: dict[Any, Any]) -> Packet:
    """Only the date: cameras fill EXIF's description with their own name."""
    if image.format == "TIFF":
        exif = image.getexif()
    else:
        exif = Image.Exif()
        exif.load(info.get("exif") or _raw_profile(info["Raw profile type exif"]))
    date = exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
    return Packet(metadata={"capture_date": str(date)})


def _tiff_iptc(stream: BinaryIO) -> bytes:
    """Photoshop declares this tag as integers, so only its raw bytes are of use."""
    stream.seek(0)
    with tifffile.TiffFile(stream) as tiff:
        tag = tiff.pages.first.tags[TiffImagePlugin.IPTC_NAA_CHUNK]
        stream.seek(tag.valueoffset)
        return stream.read(tag.valuebytecount)


def _png_chunks(stream: BinaryIO) -> dict[Any, Any]:
    """Pillow reaches the chunks after the pixels only by decoding those; this steps over them."""
    stream.seek(_PNG_SIGNATURE_BYTES)
    chunks = PngImagePlugin.PngStream(stream)
    with suppress(Exception):
        while (header := chunks.read())[0] != b"IEND":
            kind, position, length = header
            if kind in _PNG_METADATA:
                chunks.call(kind, position, length)
            stream.seek(position + length + 4)
    return chunks.im_info


def _raw_profile(text: str) -> bytes:
    """ImageMagick's text chunk: a blank line, a name, a length, then hexadecimal."""
    return bytes.fromhex(text.split("\n", 3)[3])


def _extended_xmp(image: JpegImagePlugin.JpegImageFile) -> bytes:
    """What did not fit a JPEG's 64 kB segment."""
    parts = sorted(data for _, data in image.applist if data.startswith(_EXTENDED_XMP))
    return b"".join(part[_EXTENDED_XMP_HEADER:] for part in parts)


def _scan_for_xmp(stream: BinaryIO) -> bytes:
    """XMP is made to be found by a scan, which serves where Pillow does not read it."""
    stream.seek(0)
    data = stream.read()
    start = data.index(b"<x:xmpmeta")
    closing = b"</x:xmpmeta>"
    return data[start : data.index(closing, start) + len(closing)]


def _iso_date(text: str) -> str | None:
    """One spelling for XMP's, EXIF's and IPTC's dates, as precise as the source; None if unset."""
    match = _DATE.match(text)
    if match is None:
        return None
    parts = [int(part) for part in match.groups() if part is not None]
    if len(parts) <= 3:
        while parts and parts[-1] == 0:  # IPTC writes an unknown month or day as 00.
            parts.pop()
    year, month, day, hour, minute, second = parts + [0, 1, 1, 0, 0, 0][len(parts) :]
    try:
        moment = datetime(year, month, day, hour, minute, second).isoformat()
    except ValueError:
        return None
    return moment[: 3 * len(parts) + 1] if len(parts) <= 3 else moment
