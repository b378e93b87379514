"""Writes a file so that it is either whole or as it was before."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path


def replace_file(path: Path, pieces: Iterable[bytes], *, durable: bool = True) -> None:
    """The pieces go into a hidden file beside `path`, which takes its place when all are written.

    With `durable`, that holds after a power cut too, at the cost of waiting for the disk.
    """
    path = Path(os.path.realpath(path))  # A link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, partial)
            stream.writelines(pieces)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
