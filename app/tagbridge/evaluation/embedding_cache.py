"""Embeddings kept between evaluations, so that only the first one of a folder is slow."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tagbridge.storage.folder import FolderStorage
from tagbridge.storage.verifying import read_or_derive
from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding import Cells, DeviceChoice, Embedder, Precision
from tagbridge_models.embedding.cells import pack_picture, unpack_picture
from tagbridge_models.embedding.embedder import TowerName
from tagbridge_models.taggers.base import Progress, ignore_progress


class CachingEmbedder(Embedder):
    """Wraps an embedder, and keeps its results in a folder by the hash of their input."""

    def __init__(self, model: Embedder, folder: Path) -> None:
        self.record, self.dimension, self.device = model.record, model.dimension, model.device
        self._model = model
        self._store = FolderStorage(folder)

    @classmethod
    def open(
        cls,
        source: str,
        cache_dir: Path,
        *,
        precision: Precision = "auto",
        device: DeviceChoice = "auto",
        threads: int | None = None,
        progress: Progress = ignore_progress,
    ) -> "CachingEmbedder":
        model = Embedder.open(
            source,
            cache_dir,
            precision=precision,
            device=device,
            threads=threads,
            progress=progress,
        )
        name = f"{model.identity}-{precision}-{model.device}".removesuffix("-cpu")
        return cls(model, cache_dir / "evaluation" / name)

    def warm(self, *towers: TowerName) -> None:
        self._model.warm(*towers)

    def precisions(self) -> dict[str, str]:
        return self._model.precisions()

    def truncates(self, text: str) -> bool:
        return self._model.truncates(text)

    def image_vectors(self, image: Pixels) -> Floats:
        return self._model.image_vectors(image)

    def _embed_pixels(self, image: Pixels) -> tuple[Floats, Cells]:
        content = f"picture {image.shape}".encode() + image.tobytes()
        data = self._cached(content, lambda: pack_picture(*self._model.embed_picture(image)))
        return unpack_picture(data, self.dimension)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        def compute(text: str) -> bytes:
            return self._model.embed_texts([text]).astype("<f4").tobytes()

        found = (self._cached(b"text " + text.encode(), partial(compute, text)) for text in texts)
        return self._rows([np.frombuffer(data, "<f4") for data in found])

    def _cached(self, content: bytes, compute: Callable[[], bytes]) -> bytes:
        digest = hashlib.sha256(content).hexdigest()
        return read_or_derive(self._store, f"{digest[:2]}/{digest}", compute)
