"""Tells a sound stored file from a damaged one, with nothing but the file and its key.

An original's key ends in its SHA-256. A model is a zip, with a checksum for each entry. All that
is derived from a picture ends in a seal.
"""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, Literal, TypeAlias, cast

from tagbridge.storage.base import Storage
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.sealing import seal, unseal

Condition: TypeAlias = Literal["intact", "unrecorded", "damaged", "missing"]
"""`unrecorded` is a file that has no checksum, and looks whole."""

LOST: tuple[Condition, ...] = ("damaged", "missing")


def content_hash(stream: BinaryIO) -> str:
    stream.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()


def condition(storage: Storage, key: str) -> Condition:
    try:
        with storage.open(key) as stream:
            return condition_of(key, stream)
    except FileNotFoundError:
        return "missing"
    except OSError:  # A bad sector, for one.
        return "damaged"


def condition_of(key: str, stream: BinaryIO) -> Condition:
    stream.seek(0)
    match key.split("/")[2]:
        case "originals":
            return "intact" if key.endswith(content_hash(stream)) else "damaged"
        case "models":
            try:
                ModelFile.from_bytes(stream.read())
            except ModelUnavailableError:
                return "damaged"
            return "intact"
        case "imports":
            return "unrecorded"
    data = stream.read()
    if unseal(data, key) is not None:
        return "intact"
    return "unrecorded" if _is_unsealed_jpeg(key, data) else "damaged"


def put_derived(storage: Storage, key: str, content: bytes) -> None:
    """Store a file that can be made again."""
    storage.put(key, seal(content, key))


def read_derived(storage: Storage, key: str) -> bytes | None:
    """None if it must be made again."""
    with suppress(OSError), storage.open(key) as stream:
        data = stream.read()
        return data if _is_unsealed_jpeg(key, data) else unseal(data, key)
    return None


def read_or_derive(storage: Storage, key: str, derive: Callable[[], bytes]) -> bytes:
    if (content := read_derived(storage, key)) is None:
        put_derived(storage, key, content := derive())
    return content


def _is_unsealed_jpeg(key: str, data: bytes) -> bool:
    """Earlier releases stored previews and thumbnails so. The marks show that none is cut short."""
    return key.endswith(".jpg") and data.startswith(b"\xff\xd8") and data.endswith(b"\xff\xd9")
