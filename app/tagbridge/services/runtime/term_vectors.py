"""The text vectors of a collection's terms, stored so that each term is embedded only once."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.database import chunks
from tagbridge.storage.base import Storage, model_key
from tagbridge_models.arrays import Floats
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.taggers.base import Progress
from tagbridge_models.taggers.siglip import own_words
from tagbridge_models.taggers.siglip.vocabulary import TextEmbedder
from tagbridge_models.terms import Term

_TERMS_A_FILE = 1_000
_MOST_FILES = 16
"""Beyond this, the files are merged into one."""
_NAME = "vocabulary-"

_Text = tuple[str, str | None]
"""A term's tag and description, which are all that its vector depends on."""


class TermVectors:
    """Any file `vocabulary-*.npz` with `terms` and `vectors` is read, whichever release made it."""

    def __init__(self, storage: Storage, collection_pk: int, embedder: TextEmbedder) -> None:
        self._storage = storage
        self._collection_pk = collection_pk
        self._embedder = embedder

    def of(self, terms: Sequence[Term], progress: Progress) -> Floats:
        """One vector a term. New ones are stored in steps, so an interruption loses little."""
        known, files = stored(self._storage, self._collection_pk, self._embedder.identity)
        texts = [(term.tag, term.description) for term in terms]
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        done = len(texts) - len(missing)
        for step in chunks(missing, _TERMS_A_FILE):

            def step_progress(part: int, whole: int, start: int = done) -> None:
                size = min(_TERMS_A_FILE, len(texts) - start)
                progress(start + size * part // whole, len(texts))

            progress(done, len(texts))
            batch = [Term(tag, description=description) for tag, description in step]
            vectors = own_words.embed(self._embedder, batch, step_progress).astype(np.float16)
            new = dict(zip(step, vectors, strict=True))
            files.append(self._write(new))
            known |= new
            done += len(step)
        if len(files) > _MOST_FILES:
            for key in set(files) - {self._write(known)}:
                self._storage.delete(key)
        return np.array([known[text] for text in texts], np.float32)

    def _write(self, vectors: Mapping[_Text, NDArray[Any]]) -> str:
        manifest = {
            "embedding_model": self._embedder.identity,
            "terms": [{"tag": tag, "description": description} for tag, description in vectors],
        }
        digest = hashlib.sha256(repr(manifest).encode()).hexdigest()[:16]
        key = model_key(self._collection_pk, _NAME + digest)
        file = ModelFile(manifest, {"vectors": np.array(list(vectors.values()), np.float16)})
        self._storage.put(key, file.to_bytes())
        return key


def stored(
    storage: Storage, collection_pk: int, embedding_model: str
) -> tuple[dict[_Text, NDArray[Any]], list[str]]:
    """All vectors of an embedding model, which need not be loaded, and the files that hold them."""
    start = model_key(collection_pk, _NAME).removesuffix(".npz")
    known: dict[_Text, NDArray[Any]] = {}
    files = []
    for key in sorted(storage.keys(start.removesuffix(_NAME))):
        if not (key.startswith(start) and key.endswith(".npz")):
            continue
        try:
            with storage.open(key) as stream:
                file = ModelFile.from_bytes(stream.read(), key)
        except (FileNotFoundError, ModelUnavailableError):
            continue  # Just merged by another process, or damaged. Its terms are embedded anew.
        if file.manifest["embedding_model"] == embedding_model:
            texts = ((term["tag"], term["description"]) for term in file.manifest["terms"])
            known.update(zip(texts, file.arrays["vectors"], strict=True))
            files.append(key)
    return known, files
