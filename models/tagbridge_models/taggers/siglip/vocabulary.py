"""The default vocabulary, the text that stands for a term, and that text's vector."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.record import ModelRecord, TextVectors
from tagbridge_models.files import SHIPPED
from tagbridge_models.taggers.base import Progress, ignore_progress
from tagbridge_models.terms import Term

_BATCH = 8


class TextEmbedder(Protocol):
    """The part of `Embedder` that a vocabulary needs."""

    @property
    def identity(self) -> str: ...

    @property
    def record(self) -> ModelRecord: ...

    @property
    def dimension(self) -> int: ...

    def embed_texts(self, texts: Sequence[str]) -> Floats: ...


def prompt(tag: str, description: str | None = None) -> str:
    """The text that is embedded for a term. It has no template, so it suits any language."""
    text = f"{tag} ({description})" if description else tag
    return " ".join(text.replace("_", " ").lower().split())


@cache
def default_vocabulary() -> tuple[Term, ...]:
    return tuple(term for _, term in _listed())


@cache
def default_subjects() -> dict[str, str]:
    """For each sense of the default vocabulary, the heading that it is first listed under."""
    return {term.synset: heading for heading, term in reversed(_listed()) if term.synset}


@cache
def _listed() -> list[tuple[str, Term]]:
    """Each term with its heading."""
    listed, heading = [], ""
    for line in (SHIPPED / "vocabulary.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            heading = line
        elif line:
            listed.append((heading, _parse(line)))
    return listed


def _parse(line: str) -> Term:
    tag, sense, description, parent, *_ = [*(part.strip() for part in line.split("|")), "", ""]
    return Term(tag, sense, description=description or None, parent=parent or None)


def embed_default_vocabulary(
    embedder: TextEmbedder, progress: Progress = ignore_progress
) -> TextVectors:
    """For a record. Only the words that the embedder's record lacks reach the model."""
    terms = default_vocabulary()
    texts = tuple(prompt(term.tag, term.description) for term in terms)
    return TextVectors(texts, embed_terms(embedder, terms, progress))


def embed_terms(
    embedder: TextEmbedder, terms: Sequence[Term], progress: Progress = ignore_progress
) -> Floats:
    """One unit vector per term. Texts that the model's record holds are not embedded again."""
    prompts = [prompt(term.tag, term.description) for term in terms]
    found = {}
    if known := embedder.record.vocabulary:
        found = {text: known.vectors[known.rows[text]] for text in prompts if text in known.rows}
    missing = [text for text in dict.fromkeys(prompts) if text not in found]
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        found.update(zip(batch, embedder.embed_texts(batch), strict=True))
        progress(start + len(batch), len(missing))
    return np.array([found[text] for text in prompts], np.float32).reshape(-1, embedder.dimension)
