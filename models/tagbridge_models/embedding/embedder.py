"""What the rest of the program may ask of an embedding model, whatever its family."""

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding.cells import Cells
from tagbridge_models.embedding.devices import BATCH_SIZES, Device, DeviceChoice, choose_device
from tagbridge_models.embedding.record import ModelRecord, default_record, named_record
from tagbridge_models.errors import ModelUnavailableError

Precision: TypeAlias = Literal["auto", "float32"]
TowerName: TypeAlias = Literal["image", "text"]

_FAMILIES = {"siglip2": "tagbridge_models.embedding.siglip2.embedder"}
"""Each module has the functions `open_embedder` and `verify_model`."""


class Fault(NamedTuple):
    file: str
    detail: str
    """What is wrong, and the remedy."""
    repaired: bool = False


class Embedder(ABC):
    """Turns pictures and texts into unit vectors. Safe to share between threads."""

    record: ModelRecord
    dimension: int
    device: Device = "cpu"

    @classmethod
    def open(
        cls,
        source: str,
        cache_dir: Path,
        *,
        precision: Precision = "auto",
        device: DeviceChoice = "auto",
        threads: int | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Embedder":
        """`source` is a record's name or folder, or a checkpoint's hub name or folder.

        A download reports its bytes to `progress`.
        """
        record = named_record(source)
        embedder: Embedder = _family(source, record).open_embedder(
            record or source, cache_dir, precision, choose_device(device), threads, progress
        )
        return embedder

    @staticmethod
    def verify(
        source: str, cache_dir: Path, download: Callable[[int, int], None] | None = None
    ) -> list[Fault] | None:
        """Read all the model's files and compare their hashes. None if it was never downloaded.

        With `download`, which is given the progress, broken downloads are fetched again.
        """
        record = named_record(source)
        faults: list[Fault] | None = _family(source, record).verify_model(
            record or source, cache_dir, download
        )
        return faults

    @property
    def identity(self) -> str:
        """Only vectors with the same identity can be compared."""
        return self.record.identity

    @property
    def batch_size(self) -> int:
        """The most pictures that it embeds together, if that many threads are calling."""
        return BATCH_SIZES[self.device]

    @abstractmethod
    def warm(self, *towers: TowerName) -> None:
        """Load these towers now, or the whole model, so that no later call waits for that."""

    def is_built(self, tower: TowerName) -> bool:
        """Whether the tower only has to be read from the cache."""
        return False

    def probe(self) -> None:
        """Raises ModelUnavailableError unless a new text can be embedded. Cheap once it is warm."""
        self.embed_texts([""])

    @abstractmethod
    def precisions(self) -> dict[str, str]:
        """For `image` and `text`: `int8`, `float16` or `float32`. Loads both towers."""

    @abstractmethod
    def image_vectors(self, image: Pixels) -> Floats:
        """Unit rows: the whole image's, then those of a square grid of cells, row by row."""

    def embed_picture(self, image: Pixels) -> tuple[Floats, Cells]:
        """The whole image's unit vector and its cells, from one pass of the model."""
        vector, cells = self._embed_pixels(image)
        return vector, cells.marking_plain(image)

    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        """One unit row per image."""
        with ThreadPoolExecutor(max(2 * self.batch_size, os.cpu_count() or 1), "embed") as pool:
            return self._rows([vector for vector, _ in pool.map(self._embed_pixels, images)])

    @abstractmethod
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """One unit row per text."""

    @abstractmethod
    def truncates(self, text: str) -> bool:
        """Whether the model would miss the end of `text`."""

    def _embed_pixels(self, image: Pixels) -> tuple[Floats, Cells]:
        vectors = self.image_vectors(image)
        return vectors[0], Cells.compress(vectors[1:])

    def _rows(self, vectors: Sequence[Floats]) -> Floats:
        return np.array(vectors, np.float32).reshape(-1, self.dimension)


def _family(source: str, record: ModelRecord | None) -> ModuleType:
    family = (record or default_record()).family
    if family not in _FAMILIES:
        raise ModelUnavailableError(
            f"The model {source} is of the family {family}, which this release cannot run."
        )
    return importlib.import_module(_FAMILIES[family])
