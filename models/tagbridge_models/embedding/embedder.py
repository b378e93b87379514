"""The embedding model as the rest of the program sees it."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding.checkpoint import Checkpoint, locate
from tagbridge_models.embedding.inputs import TextReader, image_input

Precision = Literal["auto", "float32"]


class Embedder:
    def __init__(self, checkpoint: Checkpoint, threads: int | None) -> None:
        self._checkpoint = checkpoint
        self._threads = threads
        self._lock = threading.RLock()
        self._parts: dict[str, Any] = {}
        self.identity = checkpoint.identity()
        self.dimension = len(checkpoint["text_model.head.bias"])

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
        return cls(Checkpoint.read(locate(source, progress)), threads)

    def warm(self) -> None:
        self.embed_texts([""])
        self.embed_images([np.zeros((8, 8, 3), np.uint8)])

    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        return self._run("image", images, 2, lambda batch: image_input(self._checkpoint, batch))

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return self._run("text", texts, 8, self._reader().text_input)

    def truncates(self, text: str) -> bool:
        return self._reader().truncates(text)

    def _reader(self) -> TextReader:
        with self._lock:
            if "reader" not in self._parts:
                self._parts["reader"] = TextReader(self._checkpoint)
            reader: TextReader = self._parts["reader"]
            return reader

    def _run(self, name: str, items: Sequence[Any], size: int, prepare: Any) -> Floats:
        from tagbridge_models.embedding import graph
        from tagbridge_models.embedding._openvino import ov

        vectors = np.empty((len(items), self.dimension), np.float32)
        with self._lock:
            if name not in self._parts:
                model = getattr(graph, f"{name}_graph")(self._checkpoint, graph.exact_dense)
                config = {"ENABLE_CPU_PINNING": False, "INFERENCE_NUM_THREADS": self._threads or 0}
                self._parts[name] = ov.Core().compile_model(model, "CPU", config)
            for start in range(0, len(items), size):
                batch = prepare(items[start : start + size])
                vectors[start : start + size] = self._parts[name](batch)[0]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
