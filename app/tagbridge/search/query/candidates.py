"""The items that a search may return."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.snapshot import DOCUMENT, EMBEDDED, Index


@dataclass(frozen=True, eq=False)
class Candidates:
    index: Index
    kind: int
    """The flag of images or of documents."""
    allowed: Mask
    """The rows that pass the scope, and the filters applied so far."""

    @property
    def are_documents(self) -> bool:
        return self.kind == DOCUMENT

    @property
    def population(self) -> int:
        """How many items of this kind the collection has, whatever the filters."""
        return self.index.count(self.kind)

    @cached_property
    def embedded(self) -> Mask:
        """The allowed rows that the index's model has embedded. Nothing may change it."""
        if self.index.count(self.kind | EMBEDDED) == self.population:
            return self.allowed
        return self.allowed & self.index.flagged(EMBEDDED)

    @cached_property
    def embedded_count(self) -> int:
        return int(np.count_nonzero(self.embedded))

    def among(self, allowed: Mask) -> "Candidates":
        return replace(self, allowed=allowed)

    def besides(self, rows: Rows) -> Mask:
        """The allowed rows other than these."""
        others = self.allowed.copy()
        others[rows] = False
        return others

    def mask_of(self, rows: Iterable[Rows]) -> Mask:
        """The union of several lists of rows, as a mask over the whole index."""
        mask = np.zeros(len(self.allowed), np.bool_)
        for part in rows:
            mask[part] = True
        return mask
