"""Reads an IPTC IIM block, the keyword format that came before XMP."""

import struct
from collections import defaultdict

from tagbridge.formats.metadata.xmp import Packet
from tagbridge.formats.text import distinct, printable

KEYWORD_BYTES = 64
"""Writers cut a keyword off here."""

_MARKER = 0x1C
_HEADER = struct.Struct(">BBBH")  # marker, record, data set, length
_APPLICATION_RECORD = 2
_KEYWORDS, _DATE, _TIME = 25, 55, 60
_TEXT_FIELDS = {"title": 5, "description": 120}
_PHOTOSHOP_RESOURCE = b"8BIM\x04\x04"


def read_packet(data: bytes) -> Packet:
    """Reads as far as the block is intact."""
    fields = _fields(_unwrap(data))
    metadata = {key: fields[number][0] for key, number in _TEXT_FIELDS.items() if fields[number]}
    if fields[_DATE]:
        metadata["capture_date"] = "T".join([fields[_DATE][0], *fields[_TIME][:1]])
    return Packet(keywords=distinct(fields[_KEYWORDS]), metadata=metadata)


def _unwrap(data: bytes) -> bytes:
    """The block may sit inside a Photoshop resource: a type, a padded name, a length, the data."""
    if not data.startswith(b"8BIM"):
        return data
    resource = data.partition(_PHOTOSHOP_RESOURCE)[2]
    name_length = (resource[0] + 2) // 2 * 2 if resource else 0
    return resource[name_length + 4 :]


def _fields(data: bytes) -> defaultdict[int, list[str]]:
    fields = defaultdict(list)
    position = 0
    while position + _HEADER.size <= len(data) and data[position] == _MARKER:
        _, record, number, length = _HEADER.unpack_from(data, position)
        position += _HEADER.size + length
        text = _text(data[position - length : position])
        if text and record == _APPLICATION_RECORD and position <= len(data):
            fields[number].append(text)
    return fields


def _text(value: bytes) -> str:
    """IPTC text is UTF-8 or Latin-1, and files seldom say which, or say it wrongly."""
    # A final character that a writer's length limit cut in half must not spoil the rest.
    try:
        text = value.decode("utf-8")
    except UnicodeDecodeError as error:
        cut = len(value) == KEYWORD_BYTES and error.reason == "unexpected end of data"
        text = value[: error.start].decode() if cut else value.decode("cp1252", "ignore")
    return printable(text)
