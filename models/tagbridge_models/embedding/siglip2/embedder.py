"""The `Embedder` of the SigLIP 2 family."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding import digests
from tagbridge_models.embedding.devices import Device
from tagbridge_models.embedding.embedder import Embedder, Precision, TowerName
from tagbridge_models.embedding.ops import LoadedTower, Recipe
from tagbridge_models.embedding.record import ModelRecord, default_record, shipped_record
from tagbridge_models.embedding.siglip2 import graph
from tagbridge_models.embedding.siglip2.checkpoint import FILES, Checkpoint
from tagbridge_models.embedding.siglip2.inputs import TextReader, image_input, sample_picture
from tagbridge_models.embedding.siglip2.verifying import sound_folder
from tagbridge_models.embedding.siglip2.verifying import verify_model as verify_model
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.memory import return_freed_memory

_T = TypeVar("_T")

_REMEMBERED_TEXTS = 12_000
_SAMPLE_TEXTS = ("a photo of a tiger", "two women reading by a window, oil on canvas", "雪山")


def open_embedder(
    model: ModelRecord | str,
    cache_dir: Path,
    precision: Precision,
    device: Device,
    threads: int | None,
    progress: Callable[[int, int], None],
) -> Embedder:
    """`model` is a record, or the hub name or folder of a checkpoint that may have none."""
    source, revision = (model, None) if isinstance(model, str) else (model.source, model.revision)
    checkpoint = Checkpoint.read(sound_folder(source, revision, cache_dir, progress))
    record = _record_of(checkpoint, source) if isinstance(model, str) else model
    if record is model and record.identity != checkpoint.identity():
        raise ModelUnavailableError(
            f"The model record in {record.folder} was made for other weights than those in "
            f"{checkpoint.folder}. Make it again with `tagbridge calibrate`."
        )
    return Siglip2Embedder(record, checkpoint, cache_dir, precision, device, threads)


def _record_of(checkpoint: Checkpoint, source: str) -> ModelRecord:
    """A copy of a shipped model gets its record. Any other borrows the default's constants."""
    identity, folder = checkpoint.identity(), Path(source).expanduser()
    if record := shipped_record(identity):
        return record
    # The hub's client names a snapshot's folder after its commit.
    source, revision = (
        (str(folder.resolve()), None) if folder.is_dir() else (source, checkpoint.folder.name)
    )
    return replace(
        default_record(), source=source, revision=revision, identity=identity, folder=None
    )


class Siglip2Embedder(Embedder):
    """Both towers of one checkpoint. Each loads on first use."""

    def __init__(
        self,
        record: ModelRecord,
        checkpoint: Checkpoint,
        cache_dir: Path,
        precision: Precision,
        device: Device,
        threads: int | None,
    ) -> None:
        self.record, self.device = record, device
        self._checkpoint = checkpoint
        self._cache_dir = cache_dir
        self._precision = precision
        self._threads = threads
        self._reader = _Once(lambda: TextReader(checkpoint, cache_dir / f"{self.identity}.tokens"))
        self._image_tower = _Once(lambda: self._load("image", self._sample_images))
        self._text_tower = _Once(lambda: self._load("text", self._sample_texts))
        # Cached because each training embeds the whole vocabulary again.
        self._texts: OrderedDict[tuple[int, ...], Floats] = OrderedDict()
        self._texts_lock = threading.Lock()
        self.dimension = checkpoint.shape("text_model.head.bias")[0]

    def warm(self, *towers: TowerName) -> None:
        if "image" in towers or not towers:
            self._image_tower()
        if "text" in towers or not towers:
            self._text_tower()
            self._reader()
        if not towers:
            digests.record(self._checkpoint.folder, FILES, self._cache_dir, self.identity)

    def is_built(self, tower: TowerName) -> bool:
        if self.device != "cpu":
            return False
        from tagbridge_models.embedding import runtime

        exact = self._precision == "float32"
        return runtime.is_cached(f"{self.identity}-{tower}", self._cache_dir, exact=exact)

    def probe(self) -> None:
        # Each new text reads the weights' file, which may have gone since the start.
        self._sample_texts()
        self._text_tower()

    def precisions(self) -> dict[str, str]:
        return {"image": self._image_tower().precision, "text": self._text_tower().precision}

    def image_vectors(self, image: Pixels) -> Floats:
        return self._image_tower().each([image_input(self._checkpoint, image)])[0]

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        wanted = [self._reader().token_ids(text) for text in texts]
        with self._texts_lock:
            found = {ids: self._texts.pop(ids) for ids in set(wanted) if ids in self._texts}
            self._texts.update(found)
        missing = [ids for ids in dict.fromkeys(wanted) if ids not in found]
        for start in range(0, len(missing), self.batch_size):
            batch = missing[start : start + self.batch_size]
            results = self._text_tower().each([self._reader().text_input(ids) for ids in batch])
            new = {ids: rows[0] for ids, rows in zip(batch, results, strict=True)}
            found |= new
            with self._texts_lock:
                self._texts.update(new)
                while len(self._texts) > _REMEMBERED_TEXTS:
                    self._texts.popitem(last=False)
        return self._rows([found[ids] for ids in wanted])

    def truncates(self, text: str) -> bool:
        return self._reader().truncates(text)

    def _sample_images(self) -> list[Floats]:
        return [image_input(self._checkpoint, sample_picture(seed)) for seed in range(3)]

    def _sample_texts(self) -> list[Floats]:
        reader = self._reader()
        return [reader.text_input(reader.token_ids(text)) for text in _SAMPLE_TEXTS]

    def _load(self, tower: str, samples: Callable[[], Sequence[Floats]]) -> LoadedTower:
        build = graph.image_graph if tower == "image" else graph.text_graph
        recipe = Recipe(f"{self.identity}-{tower}", partial(build, self._checkpoint), samples)
        exact = self._precision == "float32"
        # Importing a runtime takes a second, which work on stored vectors should not pay.
        if self.device == "cuda":
            from tagbridge_models.embedding.gpu.tower import GpuTower

            return GpuTower(recipe, exact=exact)
        from tagbridge_models.embedding import runtime

        return runtime.load_tower(
            recipe, self._cache_dir, exact=exact, threads=self._threads, spreads=tower == "image"
        )


class _Once(Generic[_T]):
    """A lazy value, made once under a lock. If making it fails, the next caller tries again."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._value: _T | None = None

    def __call__(self) -> _T:
        with self._lock:
            if self._value is None:
                self._value = self._make()
                return_freed_memory()
            return self._value
