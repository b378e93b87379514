"""Takes an index apart into JSON and arrays, and puts it together again, without pickle."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.bulk.tags import Word
from tagbridge.db.text.passages import Field
from tagbridge.search.index.bags import Bags, Postings
from tagbridge.search.index.columns import Column
from tagbridge.search.index.quantised import Codes
from tagbridge.search.index.sketch import Signs, Sketch
from tagbridge.search.index.snapshot import EmbeddingSpace, Index
from tagbridge.search.index.text.segment import Lists, Segment
from tagbridge.search.index.text.snapshot import Part, TextIndex
from tagbridge.search.index.text.spellings import Spellings

_OF_INDEX = (Index, EmbeddingSpace, Bags, Postings, Word, Codes, Sketch, Signs)
_OF_TEXTS = (TextIndex, Part, Segment, Lists, Field, Spellings)
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (*_OF_INDEX, *_OF_TEXTS)}
_OF_THIS_PROCESS = ("admission", "derived", "_rows")


@dataclass(frozen=True)
class Arrays:
    """The arrays that the JSON refers to by their place."""

    values: list[NDArray[Any]] = field(default_factory=list)

    def flattened(self, value: Any) -> Any:
        if isinstance(value, Column | np.ndarray):
            self.values.append(value.values if isinstance(value, Column) else value)
            return {type(value).__name__: len(self.values) - 1}
        if (kind := type(value).__name__) in _KINDS:
            names = [one.name for one in fields(value)] if is_dataclass(value) else value._fields
            kept = (name for name in names if name not in _OF_THIS_PROCESS)
            return {kind: {name: self.flattened(getattr(value, name)) for name in kept}}
        return list(map(self.flattened, value)) if isinstance(value, tuple | list) else value

    def restored(self, flat: Any) -> Any:
        """Each array must be the start of a longer one, into which its column can grow."""
        if isinstance(flat, list):
            return tuple(map(self.restored, flat))
        if not isinstance(flat, dict):
            return flat
        ((kind, content),) = flat.items()
        if kind in _KINDS:
            return _KINDS[kind](**{name: self.restored(one) for name, one in content.items()})
        array = self.values[content]
        return Column(np.asarray(array.base), len(array)) if kind == "Column" else array
