"""Results that belong together: the views of one object, or the copies of one picture."""

from dataclasses import dataclass

import numpy as np

from tagbridge.search.fields import kernels
from tagbridge.search.fields.field import Field
from tagbridge.search.fields.kernels import Bits, Codes
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import Index
from tagbridge_models.arrays import Doubles


@dataclass(frozen=True, eq=False)
class Groups:
    order: Rows
    """Places in the results, group after group."""
    starts: Rows
    """Where each group begins in `order`, and where the last one ends."""

    @classmethod
    def of(cls, labels: Codes) -> "Groups":
        """Results with one label form a group. Each with the label 0 stands alone."""
        numbers = np.zeros(int(labels.max(initial=0)) + 1, np.intp)
        starts, order = np.zeros(len(labels) + 2, np.intp), np.empty(len(labels), np.intp)
        size = kernels.gather(labels, numbers, starts, order)
        return cls(order, starts[: size + 1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def firsts(self, values: Doubles, rows: Rows, index: Index) -> Rows:
        """The place of each group's result with the lowest value. Ties go by id."""
        firsts, ranks = np.empty(len(self), np.intp), index.id_ranks.values
        kernels.first_of_groups(self.order, self.starts, values, rows, ranks, firsts)
        return firsts

    def sizes(self, places: Rows) -> Rows:
        """The size of the group of each of these results."""
        sizes, of_places = np.diff(self.starts), np.empty_like(self.order)
        of_places[self.order] = np.repeat(sizes, sizes)
        return of_places[places]

    def members(self, places: Rows) -> Rows:
        """The places of all results in the groups of these results."""
        numbers = np.empty_like(self.order)
        numbers[self.order] = np.repeat(np.arange(len(self)), np.diff(self.starts))
        return np.flatnonzero(np.isin(numbers, numbers[places]))

    def joined(self, bits: Bits) -> Bits:
        """For each group, the bits that any of its results has."""
        return np.bitwise_or.reduceat(bits[self.order], self.starts[:-1])


def labels(field: Field, rows: Rows) -> Codes:
    """Each row's whole cell as one value. That is 0 if it is blank."""
    known = field.dictionary
    return known.members.take(known.bounds.take(field.codes.take(rows)))
