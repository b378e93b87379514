"""Compares a checkpoint's files with their hashes.

The hub's cache names each file by its hash. For any other file, the hash is recorded when the model
is first used.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tagbridge_models.sealing import seal, unseal


def broken_downloads(folder: Path, names: Sequence[str], cache_dir: Path | None) -> list[str]:
    """The files that differ from the hub's.

    Hashing takes seconds. So `cache_dir` keeps the size and time of each file that passed, and
    such a file is not read again. Without `cache_dir`, every file is.
    """
    broken = []
    for name in names:
        if (expected := _hub_digest(path := folder / name)) is None:
            continue
        status = path.stat()
        stamp = f"{status.st_size} {status.st_mtime_ns}".encode()
        note = cache_dir / "verified" / expected if cache_dir else None
        if note and _read(note) == stamp:
            continue
        if not _has_digest(path, expected):
            broken.append(name)
        elif note:
            _write(note, stamp)
    return broken


def record(folder: Path, names: Sequence[str], cache_dir: Path, identity: str) -> None:
    """Keep the hashes of a working model's files, unless they are known already."""
    own = [name for name in names if _hub_digest(folder / name) is None]
    if own and _read(note := record_path(folder, cache_dir, identity)) is None:
        with suppress(OSError):
            _write(note, json.dumps({name: _sha256(folder / name) for name in own}).encode())


def changed(folder: Path, cache_dir: Path, identity: str) -> list[str]:
    """The files that differ from what `record` saw."""
    known = json.loads(_read(record_path(folder, cache_dir, identity)) or b"{}")
    return [name for name, digest in known.items() if not _has_digest(folder / name, digest)]


def record_path(folder: Path, cache_dir: Path, identity: str) -> Path:
    place = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
    return cache_dir / "verified" / f"{identity}-{place}"


def _hub_digest(path: Path) -> str | None:
    name = path.readlink().name if path.is_symlink() and path.is_file() else ""
    return name if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name) else None


def _has_digest(path: Path, digest: str) -> bool:
    """The hub gives large files their SHA-256, and small ones git's hash. Mirrors may use SHA-1."""
    try:
        if len(digest) == 64:
            return _sha256(path) == digest
        content = path.read_bytes()
    except OSError:
        return False
    starts = (b"blob %d\0" % len(content), b"")
    return any(hashlib.sha1(start + content).hexdigest() == digest for start in starts)


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _read(note: Path) -> bytes | None:
    with suppress(OSError):
        return unseal(note.read_bytes())
    return None


def _write(note: Path, content: bytes) -> None:
    with suppress(OSError):  # The cache may be read-only.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(seal(content))
