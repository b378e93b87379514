"""Loads taggers from model files: the shipped ones, and those that a collection trained."""

from collections.abc import Callable, Hashable
from typing import Any

from tagbridge.db.collections import Collection
from tagbridge.errors import TaggerUnavailableError
from tagbridge.services.runtime.cache import Cache
from tagbridge.settings import Settings, TaggerName
from tagbridge.storage.base import Storage, model_key
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Tagger
from tagbridge_models.taggers.registry import TAGGERS


class OtherEmbeddingError(TaggerUnavailableError):
    """A trained model cannot read the vectors of the current embedding model."""


class TaggerFiles:
    def __init__(
        self,
        settings: Settings,
        storage: Storage,
        lexicon: Lexicon,
        shipped: Cache[Any],
        trained: Cache[Any],
    ) -> None:
        self._settings = settings
        self._storage = storage
        self._lexicon = lexicon
        self._shipped = shipped
        self._trained = trained

    def shipped(self, name: TaggerName) -> Tagger:
        """A classical tagger from TAGBRIDGE_MODEL_DIR if it is there, else from the package."""

        def load() -> Tagger:
            folder = self._settings.model_dir
            if folder and not any(folder.glob("*.npz")):
                raise ModelUnavailableError(
                    f"TAGBRIDGE_MODEL_DIR ({folder}) holds no model. "
                    "Make one with `tagbridge train --data DIR --output DIR`."
                )
            path = (folder or SHIPPED) / f"{name}.npz"
            file = ModelFile.load(path if path.exists() else SHIPPED / path.name)
            return TAGGERS[name].module.load(file, self._lexicon)

        tagger: Tagger = cached_model(self._shipped, name, load)
        return tagger

    def trained(
        self, collection: Collection, name: TaggerName, version: str, embedder: Embedder | None
    ) -> Tagger:
        def load() -> tuple[Tagger, str | None]:
            file = self._read(model_key(collection.pk, version))
            return TAGGERS[name].module.load(file, self._lexicon), file.manifest.get(
                "embedding_model"
            )

        loaded: tuple[Tagger, str | None] = cached_model(
            self._trained, (collection.pk, version), load
        )
        tagger, trained_on = loaded
        if embedder and trained_on != embedder.identity:
            raise OtherEmbeddingError(
                f"The version {version} of {name} was trained with another embedding model. "
                "Wait for the collection's jobs to end, or train it again."
            )
        return tagger

    def _read(self, key: str) -> ModelFile:
        try:
            with self._storage.open(key) as stream:
                return ModelFile.from_bytes(stream.read(), key)
        except FileNotFoundError as error:
            raise ModelUnavailableError(
                f"The stored model {key} is missing. Restore it from a backup, or train again."
            ) from error


def cached_model(
    cache: Cache[Any], key: Hashable, build: Callable[[], Any], owner: int | None = None
) -> Any:
    try:
        return cache.get(key, build, owner=owner)
    except ModelUnavailableError as error:
        raise TaggerUnavailableError(str(error)) from error
