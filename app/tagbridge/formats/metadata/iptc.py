"""Reads an IPTC IIM block, the keyword format that came before XMP."""

import io
import re
import struct

from PIL import IptcImagePlugin

from tagbridge.formats.metadata.xmp import Packet
from tagbridge.formats.text import decode_field, distinct

KEYWORD_BYTES = 64
"""Writers cut a keyword off here."""

_APPLICATION_RECORD = 2
_KEYWORDS, _DATE, _TIME = 25, 55, 60
_TEXT_FIELDS = {"title": 5, "description": 120}
_PHOTOSHOP_RESOURCE = b"8BIM\x04\x04"
_HALF_CHARACTER = re.compile(
    rb"([\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)

# Pillow opens a block on its own only if it describes a picture: here, one raw grey pixel.
_ONE_PIXEL = b"".join(
    struct.pack(">BBBH2s", 0x1C, 3, number, 2, value)
    for number, value in {20: b"\0\1", 30: b"\0\1", 60: b"\1\0", 120: b"\0\1"}.items()
)


class _Block(IptcImagePlugin.IptcImageFile):
    """Ends at the first damaged field, where Pillow would give up the intact ones too."""

    def field(self) -> tuple[tuple[int, int] | None, int]:
        assert isinstance(self.fp, io.BytesIO)
        try:
            tag, size = super().field()
        except (SyntaxError, OSError, IndexError, struct.error):
            return None, 0
        return (tag, size) if self.fp.tell() + size <= len(self.fp.getvalue()) else (None, 0)


def read_packet(data: bytes) -> Packet:
    """Reads as far as the block is intact."""
    fields = IptcImagePlugin.getiptcinfo(_Block(io.BytesIO(_ONE_PIXEL + _unwrap(data)))) or {}

    def texts(number: int) -> list[str]:
        found = fields.get((_APPLICATION_RECORD, number))
        values = found if isinstance(found, list) else [found]
        return [text for value in values if value and (text := _text(value))]

    metadata = {key: text for key, number in _TEXT_FIELDS.items() for text in texts(number)[:1]}
    if dates := texts(_DATE):
        metadata["capture_date"] = "T".join([dates[0], *texts(_TIME)[:1]])
    return Packet(keywords=distinct(texts(_KEYWORDS)), metadata=metadata)


def _unwrap(data: bytes) -> bytes:
    """The block may sit inside a Photoshop resource: a type, a padded name, a length, the data."""
    if not data.startswith(b"8BIM"):
        return data
    resource = data.partition(_PHOTOSHOP_RESOURCE)[2]
    name_length = (resource[0] + 2) // 2 * 2 if resource else 0
    return resource[name_length + 4 :]


def _text(value: bytes) -> str:
    """A writer's length limit may cut the last character in half."""
    return decode_field(_HALF_CHARACTER.sub(b"", value) if len(value) == KEYWORD_BYTES else value)
