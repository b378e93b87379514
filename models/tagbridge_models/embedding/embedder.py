"""The embedding model as the rest of the program sees it."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Literal, TypeAlias, TypeVar

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint, locate
from tagbridge_models.embedding.siglip2.inputs import TextReader, image_input, sample_picture

if TYPE_CHECKING:
    from tagbridge_models.embedding.runtime import Tower

Precision: TypeAlias = Literal["auto", "float32"]
_T = TypeVar("_T")

_REMEMBERED_TEXTS = 12_000
_SAMPLE_TEXTS = ("a photo of a tiger", "two women reading by a window, oil on canvas", "雪山")


class Embedder:
    """Both towers of one checkpoint. Each loads on first use. Safe to share between threads."""

    def __init__(
        self, checkpoint: Checkpoint, cache_dir: Path, precision: Precision, threads: int | None
    ) -> None:
        self._checkpoint = checkpoint
        self._cache_dir = cache_dir
        self._precision = precision
        self._threads = threads
        self._reader = _Once(lambda: TextReader(checkpoint))
        self._image_tower = _Once(lambda: self._load("image", self._sample_images))
        self._text_tower = _Once(lambda: self._load("text", self._sample_texts))
        # Each training asks for the whole vocabulary again.
        self._text_vector = lru_cache(_REMEMBERED_TEXTS)(self._embed_tokens)
        self.dimension = checkpoint.shape("text_model.head.bias")[0]
        self.identity = checkpoint.identity()

    @classmethod
    def open(
        cls,
        source: str,
        cache_dir: Path,
        *,
        precision: Precision = "auto",
        threads: int | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Embedder":
        """`source` is a hub name or a folder. A download reports its bytes to `progress`."""
        return cls(Checkpoint.read(locate(source, progress)), cache_dir, precision, threads)

    def warm(self) -> None:
        """Load both towers now, so that no later call waits for that."""
        self._image_tower()
        self._text_tower()
        self._reader()

    def precisions(self) -> dict[str, str]:
        """What each tower computes in: `int8` or `float32`. Loads both."""
        return {"image": self._image_tower().precision, "text": self._text_tower().precision}

    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        """One unit row per image."""
        inputs = (image_input(self._checkpoint, image) for image in images)
        return self._rows(self._image_tower()(values) for values in inputs)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """One unit row per text."""
        return self._rows(self._text_vector(self._reader().token_ids(text)) for text in texts)

    def truncates(self, text: str) -> bool:
        """Whether the model would miss the end of `text`."""
        return self._reader().truncates(text)

    def _embed_tokens(self, token_ids: tuple[int, ...]) -> Floats:
        return self._text_tower()(self._reader().text_input(token_ids))

    def _rows(self, vectors: Iterable[Floats]) -> Floats:
        return np.array(list(vectors), np.float32).reshape(-1, self.dimension)

    def _sample_images(self) -> list[Floats]:
        return [image_input(self._checkpoint, sample_picture(seed)) for seed in range(3)]

    def _sample_texts(self) -> list[Floats]:
        reader = self._reader()
        return [reader.text_input(reader.token_ids(text)) for text in _SAMPLE_TEXTS]

    def _load(self, tower: str, samples: Callable[[], Sequence[Floats]]) -> "Tower":
        # Importing OpenVINO takes a second, which work on stored vectors should not pay.
        from tagbridge_models.embedding import runtime
        from tagbridge_models.embedding.siglip2 import graph

        build = graph.image_graph if tower == "image" else graph.text_graph
        recipe = runtime.Recipe(
            f"{self.identity}-{tower}", lambda layers: build(self._checkpoint, layers), samples
        )
        exact = self._precision == "float32"
        return runtime.load_tower(recipe, self._cache_dir, exact=exact, threads=self._threads)


class _Once(Generic[_T]):
    """A value that the first caller makes while others wait. After a failure, the next tries."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._value: _T | None = None

    def __call__(self) -> _T:
        with self._lock:
            if self._value is None:
                self._value = self._make()
                _return_freed_memory()
            return self._value


def _return_freed_memory() -> None:
    """Loading frees hundreds of megabytes, which glibc would keep for the life of the process."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
