"""The queries that the fit asks, and their embeddings."""

import csv
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import numpy as np

from tagbridge.search.query.constants import TextConstants
from tagbridge.search.query.text_vectors import TextVector, describe, word_cosines
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.terms import Term

_UNTRANSLATED = 0.1
"""This share of the foreign words is too far from every default word to count as translated."""


def read_queries(name: str) -> list[dict[str, str]]:
    with (files(__package__) / "queries" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Texts:
    def __init__(self, embedder: Embedder, zero_shot: siglip.ZeroShot, lexicon: Lexicon) -> None:
        self.zero_shot, self.lexicon = zero_shot, lexicon
        self._embedder = embedder
        self._described: dict[str, TextVector] = {}
        self._absent = read_queries("absent.csv")
        self._translations = {
            lexicon.key(row.pop("en")): [text for text in row.values() if text]
            for row in read_queries("translations.csv")
        }
        self.nonsense = self.absent_from("everything")
        direction = self._vectors(self.nonsense).mean(axis=0) - zero_shot.centre
        foreign = self._vectors(text for texts in self._translations.values() for text in texts)
        nearest = [word_cosines(vector, zero_shot).max() for vector in foreign]
        self._constants = TextConstants(
            np.round(direction / (direction @ direction), 3),
            round(float(np.quantile(nearest, _UNTRANSLATED)), 3),
        )

    def __getitem__(self, text: str) -> TextVector:
        if text not in self._described:
            (vector,) = self._vectors([text])
            self._described[text] = describe(
                text, vector, self.zero_shot, self._constants, self.lexicon
            )
        return self._described[text]

    def absent_from(self, name: str) -> list[str]:
        return [row["query"] for row in self._absent if name in row["absent_from"].split()]

    def translations(self, text: str) -> list[str]:
        return self._translations.get(self.lexicon.key(text), [])

    def constants_as_json(self) -> dict[str, Any]:
        """The vector is one string, which keeps the record readable."""
        nonsense = " ".join(f"{value:.3f}" for value in self._constants.nonsense)
        return {"translation": self._constants.translation, "nonsense": nonsense}

    def _vectors(self, texts: Iterable[str]) -> Floats:
        return siglip.embed_terms(self._embedder, [Term(text) for text in texts])
