"""Embeddings kept between evaluations, so that only the first one of a folder is slow."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tagbridge.storage.folder import FolderStorage
from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding.embedder import Embedder, Precision
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint


class CachingEmbedder(Embedder):
    def __init__(
        self, checkpoint: Checkpoint, cache_dir: Path, precision: Precision, threads: int | None
    ) -> None:
        super().__init__(checkpoint, cache_dir, precision, threads)
        self._store = FolderStorage(cache_dir / "evaluation" / f"{self.identity}-{precision}")

    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        embed = super().embed_images
        return self._rows(
            self._cached(str(image.shape).encode() + image.tobytes(), partial(embed, [image]))
            for image in images
        )

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        embed = super().embed_texts
        return self._rows(
            self._cached(b"text " + text.encode(), partial(embed, [text])) for text in texts
        )

    def _cached(self, content: bytes, compute: Callable[[], Floats]) -> Floats:
        digest = hashlib.sha256(content).hexdigest()
        key = f"{digest[:2]}/{digest}"
        if not self._store.exists(key):
            self._store.put(key, compute().astype("<f4").tobytes())
        with self._store.open(key) as stream:
            return np.frombuffer(stream.read(), "<f4")
