"""A file store in a local folder."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tagbridge.errors import DiskFullError, StorageUnavailableError, is_disk_full

_ABANDONED_SECONDS = 3600


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._partial = root / "partial"
        with _translated_errors():
            self._partial.mkdir(parents=True, exist_ok=True)
            self._remove_abandoned()

    def put(self, key: str, content: bytes | BinaryIO) -> None:
        path = self._root / key
        partial = self._partial / uuid.uuid4().hex
        with _translated_errors():
            try:
                with partial.open("wb") as stream:
                    if isinstance(content, bytes):
                        stream.write(content)
                    else:
                        content.seek(0)
                        shutil.copyfileobj(content, stream)
                    stream.flush()
                    os.fsync(stream.fileno())
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)
                _sync_folder(path.parent)
            finally:
                partial.unlink(missing_ok=True)

    def open(self, key: str) -> BinaryIO:
        return (self._root / key).open("rb")

    def exists(self, key: str) -> bool:
        return (self._root / key).is_file()

    def delete(self, key: str) -> None:
        with _translated_errors():
            (self._root / key).unlink(missing_ok=True)

    def keys(self, prefix: str) -> Iterator[str]:
        for path in (self._root / prefix).rglob("*"):
            if path.is_file():
                yield path.relative_to(self._root).as_posix()

    def delete_all(self, prefix: str) -> None:
        with _translated_errors(), suppress(FileNotFoundError):
            shutil.rmtree(self._root / prefix)

    def _remove_abandoned(self) -> None:
        """Deletes the partial files of killed processes. A recent one may still be in use."""
        for path in self._partial.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()


def _sync_folder(folder: Path) -> None:
    """A rename survives a power cut only once its folder is flushed."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _translated_errors() -> Iterator[None]:
    """Turns the system's errors into Tagbridge's, which name the cause and the remedy."""
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise DiskFullError(
                "The disk for stored files is full, so the change was not stored. Free some space."
            ) from error
        raise StorageUnavailableError(
            f"The folder for stored files cannot be written ({error.strerror}). Check it."
        ) from error
