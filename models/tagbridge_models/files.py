"""The stored form of every model: named arrays and a JSON manifest in one zip file."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.errors import ModelUnavailableError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "data"
_MANIFEST = "manifest.json"
_REMEDY = "Restore it from a backup, or train it again."
_ENTRY_COUNT = slice(-12, -10)
"""Where a zip without a comment says how many entries it has."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError)


@dataclass(frozen=True)
class ModelFile:
    """A model at rest. `numpy.load` opens the file too, and nothing in it is pickled."""

    manifest: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    def to_bytes(self) -> bytes:
        """Equal models give equal bytes: entries are sorted and carry no time."""
        buffer = io.BytesIO()
        manifest = {**self.manifest, "format_version": FORMAT_VERSION}
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(_entry(_MANIFEST), json.dumps(manifest, sort_keys=True, indent=1))
            for name, array in sorted(self.arrays.items()):
                with archive.open(_entry(f"{name}.npy"), "w") as stream:
                    np.save(stream, array, allow_pickle=False)
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        partial.write_bytes(self.to_bytes())
        partial.replace(path)

    @classmethod
    def from_bytes(
        cls, data: bytes, name: str = "The model file", remedy: str = _REMEDY
    ) -> "ModelFile":
        """Every entry is read to its end, which is when its checksum is compared."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                names = archive.namelist()
                if len(names) < int.from_bytes(data[_ENTRY_COUNT], "little"):
                    raise zipfile.BadZipFile("entries are missing")
                manifest = json.loads(archive.read(_MANIFEST))
                arrays = {
                    entry.removesuffix(".npy"): np.load(io.BytesIO(content), allow_pickle=False)
                    for entry, content in zip(names, map(archive.read, names), strict=True)
                    if entry.endswith(".npy")
                }
            version = manifest.pop("format_version")
        except _DAMAGE as error:
            raise ModelUnavailableError(
                f"{name} is damaged or is not a Tagbridge model ({error}). {remedy}"
            ) from error
        if version > FORMAT_VERSION:
            raise ModelUnavailableError(
                f"{name} has format {version}, from a newer release. Upgrade Tagbridge."
            )
        return cls(manifest, arrays)

    @classmethod
    def load(cls, path: Path) -> "ModelFile":
        remedy = "Install Tagbridge again." if path.is_relative_to(SHIPPED) else _REMEDY
        try:
            return cls.from_bytes(path.read_bytes(), str(path), remedy)
        except OSError as error:
            raise ModelUnavailableError(f"Cannot read {path}: {error.strerror}.") from error


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry
