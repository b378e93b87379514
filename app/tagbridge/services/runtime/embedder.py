"""The process's embedding model, how far its loading has come, and the models before it."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from tagbridge.errors import TagbridgeError, TaggerUnavailableError
from tagbridge.services.runtime.cache import Cache
from tagbridge.settings import Settings
from tagbridge_models.arrays import Pixels
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.embedder import TowerName
from tagbridge_models.embedding.record import named_record, shipped_record, shipped_records
from tagbridge_models.errors import DeviceUnavailableError, ModelError, ModelUnavailableError
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Picture, Progress, ignore_progress
from tagbridge_models.taggers.registry import (
    tagger_names,
)

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30
_PATIENCE_AT_EXIT = 20
_LOADING = "The embedding model is loading. Try again shortly."


@dataclass(frozen=True)
class LoadState:
    stage: Literal["idle", "loading", "downloading", "ready", "failed"] = "idle"
    detail: str | None = None
    done: int | None = None
    total: int | None = None


class EmbedderSource:
    def __init__(
        self,
        settings: Settings,
        on_download: Progress = ignore_progress,
        kind: type[Embedder] = Embedder,
    ) -> None:
        self._kind = kind
        self.state = LoadState()
        self.earlier: Mapping[str, Embedder] = {}
        """By identity: other models, which search the vectors that are not replaced yet."""
        self._settings = settings
        self._on_download = on_download
        self._cache: Cache[Embedder] = Cache(1)
        self._earlier_loaded: Cache[bool] = Cache(1)
        self._retry_at = 0.0
        self._sample: Cache[Picture] = Cache(1)
        self._ahead: list[threading.Thread] = []

    def get(self, timeout: float | None) -> Embedder:
        """With a timeout, as for a request, this never waits for another thread's download."""
        state = self.state
        if state.stage == "failed" and time.monotonic() < self._retry_at:
            raise TaggerUnavailableError(state.detail)
        if state.stage == "downloading" and timeout is not None:
            raise TaggerUnavailableError(state.detail)
        try:
            return self._cache.get(None, self._open, timeout)
        except TimeoutError:
            raise TaggerUnavailableError(self.state.detail) from None

    def load_ahead(self, *towers: TowerName, try_out: bool = False) -> None:
        """Load towers on another core, while this thread imports the rest of the program.

        Only if they have been built before, so that a wrong guess costs less than a second.
        `try_out` also makes the `sample`.
        """
        identity, cache = self.known_identity(), self._settings.cache_dir
        if not any(cache.glob(f"{identity}-*.graph")):
            return  # The model may not even be downloaded.

        def load() -> None:
            with suppress(TagbridgeError, ModelError):  # Whoever needs the model meets it again.
                embedder = self.get(None)
                for tower in (built := [*filter(embedder.is_built, towers)]):
                    embedder.warm(tower)
                if try_out and "image" in built:
                    self.sample()

        def unpack() -> None:
            """The second core is free for this while the runtime is being imported."""
            with suppress(ModelError):
                Lexicon.load()
                if record := shipped_record(identity or ""):
                    _ = record.vocabulary

        self._ahead = [threading.Thread(target=work, daemon=True) for work in (unpack, load)]
        for thread in self._ahead:
            thread.start()

    def sample(self) -> Picture:
        """A picture that the model has embedded, once."""

        def embed() -> Picture:
            pixels = sample_pixels()
            return Picture(pixels, *self.get(None).embed_picture(pixels))

        return self._sample.get(None, embed)

    def finish_loading(self) -> None:
        """Call it before the process ends, which native code in another thread may not survive."""
        if self.state.stage != "downloading":
            for thread in self._ahead:
                thread.join(_PATIENCE_AT_EXIT)

    def loaded(self) -> Embedder | None:
        return self._cache.peek(None)

    def known_identity(self) -> str | None:
        """The current model's identity, if it is loaded or has a record. Loads nothing."""
        if embedder := self.loaded():
            return embedder.identity
        with suppress(ModelUnavailableError):
            if record := named_record(self._settings.embedding_model):
                return record.identity
        return None

    def load_earlier(self, used: Callable[[], Set[str]], timeout: float | None) -> None:
        """Load the `used` models other than the current one, once. None of them is downloaded."""
        if self._earlier_loaded.peek(None):
            return
        if identities := used():
            # With a record, search need not wait for the new model's download.
            identities -= {self.known_identity() or self.get(timeout).identity}

        def load() -> bool:
            opened = filter(None, map(self._open_earlier, identities))
            self.earlier = {embedder.identity: embedder for embedder in opened}
            return True

        try:
            self._earlier_loaded.get(None, load, timeout)
        except TimeoutError:
            raise TaggerUnavailableError(_LOADING) from None

    def _open_earlier(self, identity: str) -> Embedder | None:
        shipped = shipped_record(identity)
        sources = [shipped.source] if shipped else []
        with suppress(OSError, ValueError):  # The note may be missing or damaged.
            sources.insert(0, self._note(identity).read_text("utf-8"))
        for source in filter(None, dict.fromkeys(sources)):
            try:
                if (embedder := self._open_source(source, _refuse_download)).identity == identity:
                    return embedder
            except ModelUnavailableError as error:
                log.warning("%s", error)
        log.warning(
            "The earlier model %s is not at hand. Pictures are found by look again as the new "
            "model embeds them.",
            identity,
        )
        return None

    def _note(self, identity: str) -> Path:
        """A file that says where the model was last opened from."""
        return self._settings.cache_dir / f"{identity}.source"

    def _write_note(self, identity: str) -> None:
        source = self._settings.embedding_model
        folder = Path(source).expanduser()
        is_folder = folder.is_dir() and source not in shipped_records()
        with suppress(OSError):  # The cache may be read-only.
            self._settings.cache_dir.mkdir(parents=True, exist_ok=True)
            self._note(identity).write_text(str(folder.resolve()) if is_folder else source, "utf-8")

    def _open_source(self, source: str, progress: Progress) -> Embedder:
        settings = self._settings
        return self._kind.open(
            source,
            settings.cache_dir,
            precision=settings.embedding_precision,
            device=settings.device,
            threads=settings.threads,
            progress=progress,
        )

    def _open(self) -> Embedder:
        self.state = LoadState("loading", _LOADING)
        try:
            embedder = self._open_source(self._settings.embedding_model, self._downloaded)
        except Exception as error:
            cause = str(error)
            if not isinstance(error, ModelUnavailableError):
                log.exception("The embedding model cannot be loaded")
                cause = (
                    f"An internal error ({type(error).__name__}) stopped the embedding model from "
                    "loading. The log has the details."
                )
            others = " and ".join(tagger_names(lambda kind: not kind.uses_embedding))
            if not isinstance(error, DeviceUnavailableError):
                cause += " The setting is TAGBRIDGE_EMBEDDING_MODEL."
            detail = f"{cause} The taggers {others} work without it."
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.state = LoadState("failed", detail)
            raise TaggerUnavailableError(detail) from error
        self._write_note(embedder.identity)
        self.state = LoadState("ready")
        return embedder

    def _downloaded(self, done: int, total: int) -> None:
        detail = f"The embedding model is downloading ({done // 10**6} of {total // 10**6} MB)."
        self.state = LoadState("downloading", f"{detail} Try again when it is done.", done, total)
        self._on_download(done, total)


def sample_pixels() -> Pixels:
    return np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


def _refuse_download(done: int, total: int) -> None:
    raise ModelUnavailableError("The files of the earlier embedding model have been deleted.")
