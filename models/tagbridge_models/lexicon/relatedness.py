"""A sparse vector for each sense, whose dot products say which senses belong together.

Hypernyms alone link a vase to a bowl, but not a pitcher to baseball. So a sense's vector also
holds the senses that its definition mentions, as in the extended Lesk method.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.lexicon.tables import RowTable
from tagbridge_models.lexicon.taxonomy import Taxonomy

_STEP = 0.8
"""What is left of a weight after one step up the hierarchy."""
_LINK = 0.7
"""The same, after a link from a definition."""
_TOO_GENERAL = 5_000
"""A sense with this many kinds and mentions, such as "person", is no sign of a shared subject."""


class Relatedness:
    """A lexicon file without the array `related` gives vectors of hypernyms only."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], taxonomy: Taxonomy) -> None:
        self._arrays = arrays
        self._taxonomy = taxonomy
        self._related = RowTable(arrays, "related") if "related" in arrays else None

    def has_topic(self, sense: int) -> bool:
        """Whether WordNet marks the sense as a term of one field, such as baseball or law."""
        return "has_topic" in self._arrays and bool(self._arrays["has_topic"][sense])

    def vector(self, sense: int) -> dict[int, float]:
        """Weights by sense number, of unit length unless there are none."""
        reach: defaultdict[int, float] = defaultdict(float)
        for own, steps in self._taxonomy.steps_up(sense).items():
            weight = _STEP**steps
            reach[own] = max(reach[own], weight)
            for linked in self._related[own] if self._related and steps < 2 else ():
                for above, more in self._taxonomy.steps_up(linked).items():
                    if more < 3:
                        reach[above] = max(reach[above], weight * _LINK ** (more + 1))
        rarity = self._rarity
        weights = {n: weight * rarity[n] for n, weight in reach.items() if rarity[n] > 0}
        length = math.hypot(*weights.values())
        return {number: weight / length for number, weight in weights.items()}

    @cached_property
    def _rarity(self) -> memoryview:
        """Each sense's inverse document frequency. Single items come faster from a memoryview."""
        uses = self._arrays["descendants"] + 1
        if self._related:
            uses = uses + np.bincount(self._related.values, minlength=len(uses))
        return memoryview(np.log(_TOO_GENERAL / uses).data)
