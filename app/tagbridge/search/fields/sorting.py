"""The order of a field's cells: dates by their start, then numbers, then text, then none."""

from weakref import WeakKeyDictionary

import numpy as np

from tagbridge.search.fields.field import Field
from tagbridge.search.index.columns import Rows
from tagbridge_models.arrays import Doubles

_kept: WeakKeyDictionary[Field, dict[bool, Doubles]] = WeakKeyDictionary()


def ranks(field: Field, rows: Rows, *, falling: bool) -> Doubles:
    """Lower ranks come first. A cell with several values has the rank of its first."""
    kept = _kept.setdefault(field, {})
    if falling not in kept:
        kept[falling] = _of_cells(field, falling)
    return kept[falling].take(field.codes.take(rows))


def _of_cells(field: Field, falling: bool) -> Doubles:
    known = field.dictionary
    size = len(known.values)
    as_text = np.empty(size)
    as_text[known.alphabetical()] = np.arange(size)
    of_values = 2 * size + (size - as_text if falling else as_text)
    scales = [(1, field.numbers), *([(0, field.dates)] if field.kind == "date" else [])]
    is_read = np.zeros(size, np.bool_)
    for tier, scale in scales:
        starts = (scale.starts + scale.margins)[scale.is_read]
        places = np.unique(-starts if falling else starts, return_inverse=True)[1]
        of_values[scale.is_read] = tier * size + places
        is_read |= scale.is_read
    last = of_values[0] = 4 * size
    usable = known.is_whole
    if field.kind != "text":
        usable = usable | (known.is_entry & is_read[known.members])
    of_members = np.where(usable, of_values[known.members], last)
    return np.minimum.reduceat(of_members, known.bounds[:-1].astype(np.intp))
