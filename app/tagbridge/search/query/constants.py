"""The constants of search that depend on the embedding model.

They are the section `search` of the model's record. `tagbridge.evaluation.calibration.search`
fits them, and docs/search-by-look.md says what each part does.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import ModelRecord

Features: TypeAlias = Mapping[str, Floats | float]
"""By name: a value for each item, or one for the whole query."""


@dataclass(frozen=True)
class Linear:
    """A weighted sum of named features."""

    weights: Mapping[str, float]
    intercept: float = 0.0
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """These features are clipped to the values that the fit saw."""

    def __call__(self, features: Features) -> Floats:
        total = np.asarray(self.intercept, np.float32)
        for name, weight in self.weights.items():
            value = np.asarray(features[name], np.float32)
            total = total + weight * (
                value.clip(*self.ranges[name]) if name in self.ranges else value
            )
        return total


@dataclass(frozen=True)
class Scoring:
    """How one kind of query scores pictures. The scores are log-odds, up to a constant."""

    score: Linear
    """For a picture whose cells were read."""
    estimate: Linear
    """What `score` is expected to be, from the whole picture's vector alone."""
    bar: Linear
    """The lowest score that matches."""


@dataclass(frozen=True)
class BlendWeights:
    """What tags and text add to a score."""

    human: float
    text: float
    machine: float
    rejected: float
    shared_human: float
    shared_machine: float
    """For an item's tags that the example has too."""


@dataclass(frozen=True, eq=False)
class TextConstants:
    nonsense: Floats
    """Its product with a centred text is about 1 for a meaningless string, and 0 for a word."""
    translation: float
    """From this cosine on, the closest default word is taken to translate a foreign word."""


@dataclass(frozen=True, eq=False)
class SearchConstants:
    texts: TextConstants
    by_text: Scoring
    presence: Linear
    """At 0 or above, the collection shows the text."""
    by_example: Scoring
    usual_detail: float
    """How well the cells of a picture usually fit those of merely similar pictures."""
    documents: Linear
    """The log-odds that a document matches a text."""
    blend: BlendWeights

    @classmethod
    def from_json(cls, section: Mapping[str, Any]) -> "SearchConstants":
        def scoring(name: str) -> Scoring:
            return Scoring(**{part: Linear(**fields) for part, fields in section[name].items()})

        texts = section["texts"]
        return cls(
            TextConstants(np.array(texts["nonsense"].split(), np.float32), texts["translation"]),
            scoring("by_text"),
            Linear(**section["presence"]),
            scoring("by_example"),
            section["usual_detail"],
            Linear(**section["documents"]),
            BlendWeights(**section["blend"]),
        )


@lru_cache(maxsize=8)
def constants_of(record: ModelRecord) -> SearchConstants:
    return SearchConstants.from_json(record.search)
