"""The default vocabulary, the text that stands for a term, and the vectors that ship for both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.taggers.base import Progress, ignore_progress
from tagbridge_models.terms import Term

VECTORS_PATH = SHIPPED / "vocabulary.npz"
_BATCH = 8


class TextEmbedder(Protocol):
    """The part of `Embedder` that a vocabulary needs."""

    @property
    def identity(self) -> str: ...

    @property
    def dimension(self) -> int: ...

    def embed_texts(self, texts: Sequence[str]) -> Floats: ...


@dataclass(frozen=True, eq=False)
class ShippedVectors:
    """The default vocabulary as one model embeds it, and what was fitted for that model."""

    embedding_model: str
    rows: Mapping[str, int]
    """Each prompt's row in `vectors`."""
    vectors: Floats
    file: ModelFile


def prompt(tag: str, description: str | None = None) -> str:
    """The text that is embedded for a term. It has no template, so it suits any language."""
    text = f"{tag} ({description})" if description else tag
    return " ".join(text.replace("_", " ").lower().split())


@cache
def default_vocabulary() -> tuple[Term, ...]:
    lines = (SHIPPED / "vocabulary.txt").read_text(encoding="utf-8").splitlines()
    return tuple(_parse(line) for line in lines if line and not line.startswith("#"))


def _parse(line: str) -> Term:
    tag, sense, description, parent, *_ = [*(part.strip() for part in line.split("|")), "", ""]
    return Term(tag, sense, description=description or None, parent=parent or None)


@cache
def shipped_vectors() -> ShippedVectors:
    file = ModelFile.load(VECTORS_PATH)
    vectors = file.arrays["vectors"].astype(np.float32)
    vectors.flags.writeable = False
    rows = {text: row for row, text in enumerate(file.manifest["prompts"])}
    return ShippedVectors(file.manifest["embedding_model"], rows, vectors, file)


def embed_terms(
    embedder: TextEmbedder, terms: Sequence[Term], progress: Progress = ignore_progress
) -> Floats:
    """One unit vector per term. Only prompts that have no shipped vector reach the model."""
    shipped = shipped_vectors()
    rows = shipped.rows if embedder.identity == shipped.embedding_model else {}
    prompts = [prompt(term.tag, term.description) for term in terms]
    found = {text: shipped.vectors[rows[text]] for text in prompts if text in rows}
    missing = [text for text in dict.fromkeys(prompts) if text not in found]
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        found.update(zip(batch, embedder.embed_texts(batch), strict=True))
        progress(start + len(batch), len(missing))
    return np.array([found[text] for text in prompts], np.float32).reshape(-1, embedder.dimension)
