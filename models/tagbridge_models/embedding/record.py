"""Model records. A record holds every constant that depends on one embedding model.

It is a folder, which `tagbridge calibrate` writes. docs/embedding.md describes its files.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import SHIPPED, ModelFile

DEFAULT_MODEL = "google/siglip2-base-patch16-224"
"""The checkpoint of the record `fast`."""
RECORDS = SHIPPED / "embedding"
RECORD_FILE, VOCABULARY_FILE, BACKGROUND_FILE = "record.json", "vocabulary.npz", "background.npy"
_FORMAT_VERSION = 1
_STATED = ("family", "source", "revision", "identity", "tags", "search")


@dataclass(frozen=True, eq=False)
class TextVectors:
    """Texts and their unit vectors, one row each."""

    texts: tuple[str, ...]
    vectors: Floats

    @cached_property
    def rows(self) -> Mapping[str, int]:
        return {text: row for row, text in enumerate(self.texts)}

    @classmethod
    def load(cls, path: Path) -> "TextVectors":
        file = ModelFile.load(path)
        vectors = file.arrays["vectors"].astype(np.float32)
        vectors.flags.writeable = False
        return cls(tuple(file.manifest["texts"]), vectors)

    def save(self, path: Path) -> None:
        ModelFile({"texts": self.texts}, {"vectors": self.vectors.astype(np.float16)}).save(path)


@dataclass(frozen=True, eq=False)
class ModelRecord:
    family: str
    """The package under `embedding` that runs the model."""
    source: str
    """The checkpoint's name on the hub, or its folder."""
    revision: str | None
    identity: str
    """A digest of the weights. It is stored with every vector."""
    tags: Mapping[str, Any] = field(repr=False)
    """The fitted constants of the zero-shot tagger, as JSON values."""
    search: Mapping[str, Any] = field(repr=False)
    """The fitted constants of search and its cut-off, as JSON values."""
    folder: Path | None = None
    """None if the model has no record of its own, and borrows the default model's constants."""

    @property
    def calibrated(self) -> bool:
        return self.folder is not None

    @cached_property
    def vocabulary(self) -> TextVectors | None:
        """The default vocabulary as this model embeds it."""
        return TextVectors.load(self.folder / VOCABULARY_FILE) if self.folder else None

    @cached_property
    def background(self) -> Floats | None:
        """Two rows: the mean vector and the mean cell of varied photos and paintings."""
        if self.folder is None:
            return None
        try:
            return np.asarray(np.load(self.folder / BACKGROUND_FILE), np.float32)
        except (OSError, ValueError, EOFError) as error:
            raise _damaged(self.folder, error) from error

    @classmethod
    def load(cls, folder: Path) -> "ModelRecord":
        try:
            stated = json.loads((folder / RECORD_FILE).read_bytes())
            if stated["format_version"] > _FORMAT_VERSION:
                raise ModelUnavailableError(
                    f"The model record in {folder} is from a newer release. Upgrade Tagbridge."
                )
            return cls(**{name: stated[name] for name in _STATED}, folder=folder)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(folder, error) from error

    def with_section(self, **sections: Mapping[str, Any]) -> "ModelRecord":
        """A copy with other constants under `tags` or `search`."""
        return replace(self, **sections)  # type: ignore[arg-type]

    def save(
        self,
        folder: Path,
        *,
        vocabulary: TextVectors | None = None,
        background: Floats | None = None,
    ) -> "ModelRecord":
        """Write record.json and the arrays that are given. Returns the record as it now loads."""
        folder.mkdir(parents=True, exist_ok=True)
        if vocabulary is not None:
            vocabulary.save(folder / VOCABULARY_FILE)
        if background is not None:
            np.save(folder / BACKGROUND_FILE, background)
        stated = {"format_version": _FORMAT_VERSION, **{n: getattr(self, n) for n in _STATED}}
        (folder / RECORD_FILE).write_text(json.dumps(stated, indent=1) + "\n", encoding="utf-8")
        return ModelRecord.load(folder)


@cache
def shipped_records() -> Mapping[str, ModelRecord]:
    """By the name that TAGBRIDGE_EMBEDDING_MODEL takes."""
    files = sorted(RECORDS.glob(f"*/{RECORD_FILE}"))
    return {file.parent.name: ModelRecord.load(file.parent) for file in files}


def default_record() -> ModelRecord:
    return shipped_records()["fast"]


def shipped_record(identity: str) -> ModelRecord | None:
    return next((r for r in shipped_records().values() if r.identity == identity), None)


def named_record(name: str) -> ModelRecord | None:
    """The record that `name` stands for: `fast`, a shipped model's hub name, or a folder."""
    if name in shipped_records():
        return shipped_records()[name]
    folder = Path(name).expanduser()
    if (folder / RECORD_FILE).is_file():
        return ModelRecord.load(folder)
    return next((r for r in shipped_records().values() if r.source == name), None)


def _damaged(folder: Path, error: Exception) -> ModelUnavailableError:
    return ModelUnavailableError(
        f"The model record in {folder} is damaged ({error!r}). "
        "Make it again with `tagbridge calibrate`."
    )
