"""How well the boxes of right tags agree with those in a labelled folder's `boxes.csv`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation.labels import read_columns
from tagbridge_models.embedding.boxes import Box

FILE = "boxes.csv"
_COLUMNS = ("image", "tag", "left", "top", "right", "bottom")
_CENTRE: Box = (0.25, 0.25, 0.75, 0.75)

Case: TypeAlias = tuple[Box | None, Sequence[Box]]
"""A right tag's box, and the boxes of the objects that it names."""


def read_boxes(folder: Path, key: Callable[[str], str]) -> Mapping[tuple[str, str], list[Box]]:
    """The objects' boxes, by image and by the `key` of their tag."""
    found = defaultdict(list)
    for image, tag, *edges in zip(*read_columns(folder / FILE, _COLUMNS).values(), strict=True):
        try:
            left, top, right, bottom = map(float, edges)
            if not (0 <= left <= right <= 1 and 0 <= top <= bottom <= 1):
                raise ValueError
        except ValueError:
            raise InvalidInputError(
                f"In {FILE}, the box of {tag!r} in {image!r} is {edges}. It needs the columns "
                "left, top, right and bottom, from 0 to 1."
            ) from None
        found[image, key(tag)].append((left, top, right, bottom))
    return dict(found)


def summary(cases: Sequence[Case]) -> dict[str, float]:
    """A tag without a box counts as a miss."""

    def mean(measure: Callable[[Box, Box], float], boxes: Sequence[Box | None]) -> float:
        best = [
            max(measure(box, each) for each in objects) if box else 0
            for box, (_, objects) in zip(boxes, cases, strict=True)
        ]
        return float(np.mean(best))

    given = [box for box, _ in cases]
    return {
        "right_tags": len(cases),
        "with_a_box": float(np.mean([box is not None for box in given])),
        "centre_in_object": mean(_centre_inside, given),
        "overlap": mean(_overlap, given),
        "picture_centre_in_object": mean(_centre_inside, [_CENTRE] * len(cases)),
    }


def _centre_inside(box: Box, other: Box) -> bool:
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return other[0] <= x <= other[2] and other[1] <= y <= other[3]


def _overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared / (_area(a) + _area(b) - shared)


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
