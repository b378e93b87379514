"""Reads an IPTC IIM block, the keyword format that came before XMP."""

import io
import re
import struct
from contextlib import suppress
from typing import Any

from PIL import IptcImagePlugin

from tagbridge.formats.metadata.packet import Packet
from tagbridge.formats.text import decode_field, distinct

KEYWORD_BYTES = 64
"""Writers cut a keyword off here."""

_APPLICATION_RECORD = 2
_KEYWORDS, _DATE, _TIME, _CREATORS = 25, 55, 60, 80
_TEXT_FIELDS = {
    "title": 5,
    "city": 90,
    "location": 92,
    "state": 95,
    "country": 101,
    "headline": 105,
    "credit": 110,
    "rights": 116,
    "description": 120,
}
_FIELD_LIMITS = (32, KEYWORD_BYTES, 128, 256, 2000)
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

    damaged = False

    def field(self) -> tuple[tuple[int, int] | None, int]:
        assert isinstance(self.fp, io.BytesIO)
        with suppress(SyntaxError, OSError, IndexError, struct.error):
            tag, size = super().field()
            if self.fp.tell() + size <= len(self.fp.getvalue()):
                return tag, size
        self.damaged = True
        return None, 0


def read_packet(data: bytes) -> Packet:
    """Reads as far as the block is intact."""
    block = _Block(io.BytesIO(_ONE_PIXEL + _unwrap(data)))
    fields = IptcImagePlugin.getiptcinfo(block) or {}

    def texts(number: int) -> list[str]:
        found = fields.get((_APPLICATION_RECORD, number))
        values = found if isinstance(found, list) else [found]
        return [text for value in values if value and (text := _text(value))]

    metadata: dict[str, Any] = {
        key: text for key, number in _TEXT_FIELDS.items() for text in texts(number)[:1]
    }
    if dates := texts(_DATE):
        metadata["capture_date"] = "T".join([dates[0], *texts(_TIME)[:1]])
    metadata["creator"] = texts(_CREATORS)
    problems = ("The file's IPTC is damaged, and was read only in part.",) if block.damaged else ()
    return Packet(keywords=distinct(texts(_KEYWORDS)), metadata=metadata, problems=problems)


def _unwrap(data: bytes) -> bytes:
    """The block may sit inside a Photoshop resource: a type, a padded name, a length, the data."""
    if not data.startswith(b"8BIM"):
        return data
    resource = data.partition(_PHOTOSHOP_RESOURCE)[2]
    name_length = (resource[0] + 2) // 2 * 2 if resource else 0
    length = int.from_bytes(resource[name_length : name_length + 4])
    return resource[name_length + 4 :][:length]


def _text(value: bytes) -> str:
    """A writer's length limit may cut the last character in half."""
    return decode_field(_HALF_CHARACTER.sub(b"", value) if len(value) in _FIELD_LIMITS else value)
