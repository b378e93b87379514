"""Loads the process's one embedding model, and reports the progress of that."""

import time
from dataclasses import dataclass
from typing import Literal

from tagbridge.errors import TaggerUnavailableError
from tagbridge.services.runtime.cache import Cache
from tagbridge.settings import Settings
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.taggers.base import Progress
from tagbridge_models.taggers.registry import (
    tagger_names,
)

_RETRY_SECONDS = 30


@dataclass(frozen=True)
class LoadState:
    stage: Literal["idle", "loading", "downloading", "ready", "failed"] = "idle"
    detail: str | None = None
    done: int | None = None
    total: int | None = None


class EmbedderSource:
    def __init__(self, settings: Settings, on_download: Progress, kind: type[Embedder]) -> None:
        self._kind = kind
        self.state = LoadState()
        self._settings = settings
        self._on_download = on_download
        self._cache: Cache[Embedder] = Cache(1)
        self._retry_at = 0.0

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

    def loaded(self) -> Embedder | None:
        return self._cache.peek(None)

    def _open(self) -> Embedder:
        settings = self._settings
        self.state = LoadState("loading", "The embedding model is loading. Try again shortly.")
        try:
            embedder = self._kind.open(
                settings.embedding_model,
                settings.cache_dir,
                precision=settings.embedding_precision,
                threads=settings.threads,
                progress=self._downloaded,
            )
        except ModelUnavailableError as error:
            others = " and ".join(tagger_names(lambda kind: not kind.uses_embedding))
            detail = (
                f"{error} The setting is TAGBRIDGE_EMBEDDING_MODEL. "
                f"The taggers {others} work without it."
            )
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.state = LoadState("failed", detail)
            raise TaggerUnavailableError(detail) from error
        self.state = LoadState("ready")
        return embedder

    def _downloaded(self, done: int, total: int) -> None:
        detail = f"The embedding model is downloading ({done // 10**6} of {total // 10**6} MB)."
        self.state = LoadState("downloading", f"{detail} Try again when it is done.", done, total)
        self._on_download(done, total)
