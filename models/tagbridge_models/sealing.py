"""A checksum at the end of a file that can be made again, so that damage to it is noticed.

Readers of JPEG and of pickle ignore what follows their data, so they can open a sealed file too.
"""

import zlib

_MARK = b"TBSEAL1\n"
_SEAL_BYTES = 4 + len(_MARK)


def seal(content: bytes, name: str = "") -> bytes:
    """The checksum covers `name` too, so that one file cannot pass for another."""
    return content + _seal_of(content, name)


def unseal(sealed: bytes, name: str = "") -> bytes | None:
    """The content, or None if it is cut short, changed, or was never sealed."""
    content = sealed[:-_SEAL_BYTES]
    return content if sealed[-_SEAL_BYTES:] == _seal_of(content, name) else None


def _seal_of(content: bytes, name: str) -> bytes:
    return zlib.crc32(content, zlib.crc32(name.encode())).to_bytes(4, "little") + _MARK
