"""The part of the guard that works on embeddings. Each embedding model has its own."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Cells, ModelRecord
from tagbridge_models.files import ModelFile
from tagbridge_models.people.lists import Kind
from tagbridge_models.people.wording import Wording

GUARD_FILE = "people.npz"
"""In a model record's folder."""
_CELL_SHARE = 0.5
"""A region is a cell with some of the whole picture, since a cell alone is easily mistaken."""
_REGIONS_COMPARED = 3
_FAINT_PERSON, _SLIGHT_LEAD = 0.6, 0.5
"""Shares of the two `PictureBars`. A wrong "dog" does less harm than a wrong "ape"."""
_ARRAYS = ("centre", "weights", "primates", "people", "animals")


class TextBars(NamedTuple):
    """The scores from which a text counts as each kind."""

    primate: float
    sensitive: float


class PictureBars(NamedTuple):
    """Both are cosines."""

    least_rival: float
    """Where no rival fits a region, a primate must still beat this."""
    lead: float
    """By how much a primate must beat the best rival."""


@dataclass(frozen=True, eq=False)
class Guard:
    embedding_model: str
    centre: Floats
    """The mean vector of the example texts."""
    weights: Floats
    """Of shape (dimension + 1, 2): a linear score for primate texts, and one for sensitive ones."""
    primates: Floats
    people: Floats
    animals: Floats
    """Other than primates. These three hold the vectors of texts, less the centre."""
    english: TextBars
    """For English texts, on which the word lists have already had their say."""
    other: TextBars
    pictures: PictureBars

    def kind(self, text: str, vector: Floats, wording: Wording) -> Kind:
        """The kind of a text by its embedding. It catches what `wording.kind` misses."""
        primate, sensitive = scores = text_features(vector[None], self.centre)[0] @ self.weights
        # Most texts pass no bar, and reading their words takes far longer than this.
        if (scores < np.minimum(self.english, self.other)).all() or wording.is_common(text):
            return Kind.ORDINARY
        bars = self.english if wording.is_english(text) else self.other
        if sensitive >= bars.sensitive:
            return Kind.SENSITIVE
        return Kind.PRIMATE if primate >= bars.primate else Kind.ORDINARY

    def shows_primate(self, vector: Floats, cells: Cells | None) -> bool:
        return self.primate_lead(vector, cells) >= self.pictures.lead

    def primate_lead(self, vector: Floats, cells: Cells | None) -> float:
        """The best primate text's cosine less the best rival's, where the picture favours it most.

        Regions are judged apart, so that a keeper beside an ape does not hide it.
        """
        regions = _likeliest_regions(vector, cells, self.primates)
        rivals = (regions @ self.rivals.T).max(axis=1, initial=self.pictures.least_rival)
        return float(((regions @ self.primates.T).max(axis=1) - rivals).max())

    def mistakes_people_for(self, text: Floats, vector: Floats, cells: Cells | None) -> bool:
        """Whether the picture shows people, and no region fits the text better than them."""
        faint, texts = _FAINT_PERSON * self.pictures.least_rival, (text - self.centre)[None]
        if (self.people @ vector).max() < faint:
            return False
        regions = _likeliest_regions(vector, cells, texts)
        leads = regions @ texts[0] - (regions @ self.people.T).max(axis=1, initial=faint)
        return bool(leads.max() < _SLIGHT_LEAD * self.pictures.lead)

    @cached_property
    def rivals(self) -> Floats:
        """What a primate must beat."""
        return np.vstack([self.people, self.animals])

    def save(self, folder: Path) -> None:
        bars = {name: getattr(self, name)._asdict() for name in ("english", "other", "pictures")}
        manifest = {"embedding_model": self.embedding_model, **bars}
        arrays = {name: getattr(self, name).astype(np.float16) for name in _ARRAYS}
        ModelFile(manifest, arrays).save(folder / GUARD_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Guard":
        file = ModelFile.load(folder / GUARD_FILE)
        arrays = {name: file.arrays[name].astype(np.float32) for name in _ARRAYS}
        return cls(
            file.manifest["embedding_model"],
            english=TextBars(**file.manifest["english"]),
            other=TextBars(**file.manifest["other"]),
            pictures=PictureBars(**file.manifest["pictures"]),
            **arrays,
        )


@lru_cache(8)
def guard_of(record: ModelRecord) -> Guard | None:
    """The guard in a model's record, if it has one."""
    if record.folder is None or not (record.folder / GUARD_FILE).exists():
        return None
    return Guard.load(record.folder)


def _likeliest_regions(vector: Floats, cells: Cells | None, texts: Floats) -> Floats:
    """The whole picture, and the few regions that fit some of the texts best."""
    if cells is None:
        return vector[None]
    blended = _CELL_SHARE * cells.vectors() + (1 - _CELL_SHARE) * vector
    best = np.argsort((blended @ texts.T).max(axis=1))[-_REGIONS_COMPARED:]
    return np.vstack([vector, blended[best]])


def text_features(vectors: Floats, centre: Floats) -> Floats:
    """Each text's direction from the centre, followed by a 1."""
    offsets = vectors - centre
    offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-6)
    return np.hstack([offsets, np.ones((len(offsets), 1), np.float32)])
