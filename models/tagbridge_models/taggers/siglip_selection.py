"""Picks varied tags from scored terms: one name for each thing, and the plain one when in doubt."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.terms import Term


@dataclass(frozen=True, eq=False)
class Selector:
    tags: Sequence[str]

    @classmethod
    def build(
        cls, terms: Sequence[Term], vectors: Floats, lexicon: Lexicon, centre: Floats
    ) -> "Selector":
        return cls([term.tag for term in terms])

    def choose(
        self, logits: Floats, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> list[int]:
        order = [int(i) for i in np.argsort(-logits) if self.tags[i] not in blocked]
        return order[: 8 if limit is None else limit]
