"""Finds the ICC profile in the formats where Pillow does not look for one."""

import struct
from contextlib import suppress
from typing import BinaryIO

_SEARCHED_BYTES = 2**24
_JP2_ICC_METHODS = (2, 3)
_BMP_V5_HEADER_BYTES = 124
_GIF_EXTENSION = b"!\xff\x0bICCRGBG1012"


def find(pillow_format: str | None, stream: BinaryIO) -> bytes | None:
    """None if there is no profile, or if it cannot be reached."""
    read = {"JPEG2000": _in_jp2, "BMP": _in_bmp, "GIF": _in_gif}.get(pillow_format or "")
    if read:
        stream.seek(0)
        with suppress(struct.error, IndexError):
            return read(stream)
    return None


def _in_jp2(stream: BinaryIO) -> bytes | None:
    """A `colr` box inside the `jp2h` box. A box is its length, its type and its content."""
    while True:
        length, kind = struct.unpack(">I4s", stream.read(8))
        if kind == b"jp2h":
            continue
        if length < 8 or kind == b"jp2c":
            return None
        end = stream.tell() + length - 8
        if kind == b"colr" and stream.read(3)[0] in _JP2_ICC_METHODS:
            return stream.read(min(max(length - 11, 0), _SEARCHED_BYTES))
        stream.seek(end)


def _in_bmp(stream: BinaryIO) -> bytes | None:
    header_bytes, space, offset, length = struct.unpack("<14xI52x4s52xII", stream.read(134))
    if header_bytes != _BMP_V5_HEADER_BYTES or space != b"DEBM":
        return None
    stream.seek(14 + offset)
    return stream.read(min(length, _SEARCHED_BYTES))


def _in_gif(stream: BinaryIO) -> bytes | None:
    """An application extension, in pieces that each begin with their length."""
    data = stream.read(_SEARCHED_BYTES).partition(_GIF_EXTENSION)[2]
    pieces, position = [], 0
    while data and (length := data[position]):
        pieces.append(data[position + 1 : position + 1 + length])
        position += 1 + length
    return b"".join(pieces) or None
