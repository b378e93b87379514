"""A cache file of large arrays: a sealed JSON header, their bytes, and a checksum of those.

Unlike a model file it is not compressed, so it is read as fast as memory is filled.
"""

import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.sealing import seal, unseal

_CHUNK = 2**20
_NUMBER = 4
_PARTIAL = "partial-"
_ABANDONED_SECONDS = 3_600


def save(path: Path, header: Any, arrays: Sequence[NDArray[Any]]) -> None:
    """Raises OSError."""
    shapes = [(array.dtype.str, array.shape) for array in arrays]
    sealed = seal(json.dumps([header, shapes]).encode())
    with replacing(path) as partial, partial.open("wb") as stream:
        stream.write(len(sealed).to_bytes(_NUMBER, "little") + sealed)
        checksum = zlib.crc32(sealed)
        for array in arrays:
            # Copied, because another thread may change the array between these two uses.
            for chunk in map(bytes, _chunks(np.ascontiguousarray(array))):
                stream.write(chunk)
                checksum = zlib.crc32(chunk, checksum)
        stream.write(checksum.to_bytes(_NUMBER, "little"))


def load(
    path: Path, is_wanted: Callable[[Any], bool], growth: int = 1
) -> tuple[Any, list[NDArray[Any]]] | None:
    """The header and the arrays. None if the file is missing, damaged or not wanted.

    Each array is the start of its `base`, which is `growth` times as long.
    """
    with suppress(OSError), path.open("rb") as stream:
        size = int.from_bytes(stream.read(_NUMBER), "little")
        sealed = stream.read(min(size, os.fstat(stream.fileno()).st_size))
        if (content := unseal(sealed)) is None:
            return None
        header, shapes = json.loads(content)
        if not is_wanted(header):
            return None
        arrays = [np.zeros((growth * n, *rest), dtype)[:n] for dtype, (n, *rest) in shapes]
        checksum = zlib.crc32(sealed)
        for array in arrays:
            for chunk in _chunks(array):
                stream.readinto(chunk)
                checksum = zlib.crc32(chunk, checksum)
        if stream.read(_NUMBER + 1) == checksum.to_bytes(_NUMBER, "little"):
            return header, arrays
    return None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Processes may race here: each writes a file of its own, and renames it when whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=_PARTIAL) as folder:
        # OpenVINO gives this suffix to the weights that it writes.
        yield (partial := Path(folder, "content.bin"))
        partial.replace(path)


def remove_abandoned(folder: Path) -> None:
    """Remove what `replacing` left in a folder because its process was killed."""
    for partial in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(partial)


def _chunks(array: NDArray[Any]) -> Iterator[memoryview]:
    content = array.reshape(-1).view(np.uint8).data
    return (content[start : start + _CHUNK] for start in range(0, len(content), _CHUNK))
