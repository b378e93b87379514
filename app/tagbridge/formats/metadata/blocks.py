"""Finds the XMP, EXIF and IPTC blocks in each kind of image file, without decoding a pixel."""

import io
import struct
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, TypeVar

from PIL import Image, JpegImagePlugin, PngImagePlugin
from PIL.ExifTags import Base as Tag

from tagbridge.formats.images.containers import Container, Source, as_stream, identify
from tagbridge.formats.images.pillow import PillowReader
from tagbridge.formats.metadata import exif, iptc, xmp
from tagbridge.formats.metadata.packet import Packet

_PHOTOSHOP_IPTC = 0x0404
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENDED_XMP_HEADER = len(_EXTENDED_XMP) + 40  # A checksum, the full length and this part's place.
_PNG_SIGNATURE_BYTES = 8
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")
_JP2_EXIF = b"uuidJpgTiffExif->JP2"
_JP2_IPTC = b"uuid" + bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
_RAF_JPEG = struct.Struct(">84xII")  # The embedded JPEG's offset and length.
# Cameras write their metadata before the sensor data.
_RAW_HEAD_BYTES = 2**21

_Block = TypeVar("_Block")
_Directories = tuple[exif.Directory, exif.Directory, exif.Directory]


def read_packets(source: Source) -> list[Packet]:
    """What each block in an image file says, the most trusted first.

    A damaged block gives a packet with a problem. Raises `OSError` if the file cannot be opened.
    """
    found = _Found()
    # What keeps a picture from being opened is reported when it is decoded.
    with as_stream(source) as stream, suppress(Exception):
        _search(identify(stream), stream, found)
    return [*found.from_xmp, *found.from_camera, *found.from_iptc, *found.others]


@dataclass
class _Found:
    """Collects packets. Each method takes a function that gives a block, or None for no block."""

    from_xmp: list[Packet] = field(default_factory=list)
    from_camera: list[Packet] = field(default_factory=list)
    from_iptc: list[Packet] = field(default_factory=list)
    others: list[Packet] = field(default_factory=list)

    def xmp(self, get: Callable[[], bytes | None]) -> None:
        self._read("XMP", get, lambda data: self.from_xmp.append(xmp.read_packet(data)))

    def iptc(self, get: Callable[[], bytes | None]) -> None:
        self._read("IPTC", get, lambda data: self.from_iptc.append(iptc.read_packet(data)))

    def exif(self, get: Callable[[], _Directories | None]) -> None:
        def read(directories: _Directories) -> None:
            self.others.append(exif.author_packet(directories[0]))
            self.from_camera.append(exif.camera_packet(*directories))

        self._read("EXIF", get, read)

    def _read(
        self, kind: str, get: Callable[[], _Block | None], read: Callable[[_Block], None]
    ) -> None:
        try:
            if block := get():
                read(block)
        except Exception:  # Parsers fail in many ways, and one bad block must not hide the others.
            problem = f"The file's {kind} is damaged, and was left out."
            self.others.append(Packet(problems=(problem,)))


def _search(container: Container, stream: BinaryIO, found: _Found) -> None:
    match container.name:
        case "PNG":
            _search_png(stream, found)
        case "GIF":
            found.xmp(lambda: _scan_for_xmp(stream.read()))
        case "JPEG 2000":
            _search_jp2(stream.read(), found)
        case "CR3":
            _search_cr3(stream.read(_RAW_HEAD_BYTES), found)
        case "RAF":
            offset, length = _RAF_JPEG.unpack(stream.read(_RAF_JPEG.size))
            stream.seek(offset)
            _search_with_pillow(
                "JPEG", io.BytesIO(stream.read(min(length, _RAW_HEAD_BYTES))), found
            )
        case "ORF" | "RW2":  # TIFFs with a signature of their own.
            head = stream.read(_RAW_HEAD_BYTES)
            signature = b"II*\0" if head.startswith(b"II") else b"MM\0*"
            found.xmp(lambda: _scan_for_xmp(head))
            found.exif(lambda: _exif_of(signature + head[4:]))
        case name if name == "TIFF" or container.raw:
            _search_tiff(stream, found)
        case name:
            _search_with_pillow(name, stream, found)


def _search_with_pillow(format_name: str, stream: BinaryIO, found: _Found) -> None:
    with closing(PillowReader(format_name, stream)) as reader:
        image = reader.image
        found.xmp(lambda: image.info.get("xmp"))
        found.exif(lambda: _exif_of(image.info.get("exif")))
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            found.xmp(lambda: _extended_xmp(image))
            found.iptc(lambda: image.info.get("photoshop", {}).get(_PHOTOSHOP_IPTC))


def _search_tiff(stream: BinaryIO, found: _Found) -> None:
    def raw_bytes(code: int) -> bytes | None:
        """Programs declare these tags as any type, so only their bytes are of use."""
        if (tag := tags.get(code)) is None:
            return None
        stream.seek(tag.valueoffset)
        return stream.read(tag.valuebytecount)

    def directories() -> _Directories:
        stream.seek(0)
        block = Image.Exif()
        block.load_from_fp(stream)
        return exif.directories(block)

    from tagbridge.formats.images.tiff import open_tiff

    tags = open_tiff(stream).pages.first.tags
    found.xmp(lambda: raw_bytes(Tag.XMLPacket))
    found.exif(directories)
    found.iptc(lambda: raw_bytes(Tag.IPTCNAA) or raw_bytes(Tag.ImageResources))


def _search_png(stream: BinaryIO, found: _Found) -> None:
    def profile(name: str) -> bytes | None:
        """ImageMagick's text chunk: a blank line, a name, a length, then hexadecimal."""
        text = chunks.get(f"Raw profile type {name}")
        return bytes.fromhex(text.split("\n", 3)[3]) if text else None

    chunks = _png_chunks(stream)
    found.xmp(lambda: chunks.get("xmp"))
    found.xmp(partial(profile, "xmp"))
    found.exif(lambda: _exif_of(chunks.get("exif") or profile("exif")))
    found.iptc(partial(profile, "iptc"))
    found.iptc(partial(profile, "8bim"))


def _search_jp2(data: bytes, found: _Found) -> None:
    found.xmp(lambda: _scan_for_xmp(data))
    found.exif(lambda: _exif_of(_box(data, _JP2_EXIF)))
    found.iptc(lambda: _box(data, _JP2_IPTC))


def _search_cr3(head: bytes, found: _Found) -> None:
    """Canon stores each EXIF directory as a small TIFF in a box of its own."""

    def directory(name: bytes) -> exif.Directory:
        return exif.load(data) if (data := _box(head, name)) else {}

    found.xmp(lambda: _scan_for_xmp(head))
    found.exif(lambda: (directory(b"CMT1"), directory(b"CMT2"), directory(b"CMT4")))


def _exif_of(data: bytes | None) -> _Directories | None:
    return exif.directories(exif.load(data)) if data else None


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


def _extended_xmp(image: JpegImagePlugin.JpegImageFile) -> bytes:
    """What did not fit a JPEG's 64 kB segment."""
    parts = sorted(data for _, data in image.applist if data.startswith(_EXTENDED_XMP))
    return b"".join(part[_EXTENDED_XMP_HEADER:] for part in parts)


def _scan_for_xmp(data: bytes) -> bytes | None:
    """XMP is made to be found by a scan, which serves where no library reads it."""
    start, closing_tag = data.find(b"<x:xmpmeta"), b"</x:xmpmeta>"
    return data[start : data.index(closing_tag, start) + len(closing_tag)] if start >= 0 else None


def _box(data: bytes, kind: bytes) -> bytes | None:
    """The content of the first box of that type. A box begins with its length, then its type."""
    start = data.find(kind, 4) - 4
    if start < 0:
        return None
    return data[start + 4 + len(kind) : start + int.from_bytes(data[start : start + 4])]
