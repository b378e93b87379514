"""The text vectors of a collection's terms, stored so that each term is embedded only once."""

import hashlib
from collections.abc import Callable, Sequence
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
_Vectors = dict[_Text, NDArray[Any]]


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

    def _write(self, vectors: _Vectors) -> str:
        return _write(self._storage, self._collection_pk, self._embedder.identity, vectors)


def stored(
    storage: Storage, collection_pk: int, embedding_model: str
) -> tuple[_Vectors, list[str]]:
    """All vectors of an embedding model, which need not be loaded, and the files that hold them."""
    return _by_model(storage, collection_pk).get(embedding_model, ({}, []))


def keep_only(
    storage: Storage, collection_pk: int, terms: Sequence[Term], is_current: Callable[[], bool]
) -> bool:
    """Leave one file for each embedding model. False if the terms are not current any more."""
    wanted = {(term.tag, term.description) for term in terms}
    for model, (known, files) in _by_model(storage, collection_pk).items():
        kept = {text: vector for text, vector in known.items() if text in wanted}
        if len(files) == 1 and len(kept) == len(known):
            continue
        if not is_current():
            return False
        merged = _write(storage, collection_pk, model, kept) if kept else None
        for key in set(files) - {merged}:
            storage.delete(key)
    return True


def _write(storage: Storage, collection_pk: int, embedding_model: str, vectors: _Vectors) -> str:
    # Sorted, so that processes which merge the same files at once write one and the same.
    texts = sorted(vectors, key=repr)
    manifest = {
        "embedding_model": embedding_model,
        "terms": [{"tag": tag, "description": description} for tag, description in texts],
    }
    digest = hashlib.sha256(repr(manifest).encode()).hexdigest()[:16]
    key = model_key(collection_pk, _NAME + digest)
    arrays = {"vectors": np.array([vectors[text] for text in texts], np.float16)}
    storage.put(key, ModelFile(manifest, arrays).to_bytes())
    return key


def _by_model(storage: Storage, collection_pk: int) -> dict[str, tuple[_Vectors, list[str]]]:
    start = model_key(collection_pk, _NAME).removesuffix(".npz")
    found: dict[str, tuple[_Vectors, list[str]]] = {}
    seen: set[str] = set()
    # A file that vanishes was just merged into a new one, which the next listing has.
    while unseen := set(storage.keys(start.removesuffix(_NAME))) - seen:
        seen |= unseen
        has_vanished = False
        for key in sorted(key for key in unseen if key.startswith(start) and key.endswith(".npz")):
            try:
                with storage.open(key) as stream:
                    file = ModelFile.from_bytes(stream.read(), key)
            except FileNotFoundError:
                has_vanished = True
                continue
            except ModelUnavailableError:
                continue  # Damaged. Its terms are embedded anew.
            known, files = found.setdefault(file.manifest["embedding_model"], ({}, []))
            texts = ((term["tag"], term["description"]) for term in file.manifest["terms"])
            known.update(zip(texts, file.arrays["vectors"], strict=True))
            files.append(key)
        if not has_vanished:
            break
    return found
