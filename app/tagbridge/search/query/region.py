"""The part of an example that a search uses."""

import math
from typing import NamedTuple

from tagbridge.errors import InvalidInputError
from tagbridge_models.arrays import Pixels

_FEWEST_PIXELS = 8


class Region(NamedTuple):
    """Each edge is from 0 to 1, in the upright picture."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def parse(cls, text: str) -> "Region":
        try:
            left, top, right, bottom = map(float, text.strip(" []").split(","))
        except ValueError as error:
            raise refusal(f"The region {text[:80]!r} is not four numbers.") from error
        if not all(0 <= edge <= 1 for edge in (left, top, right, bottom)):
            raise refusal(f"The region {text[:80]!r} has an edge outside 0 to 1.")
        if left >= right or top >= bottom:
            raise refusal(f"The region {text[:80]!r} does not have left < right and top < bottom.")
        return cls(left, top, right, bottom)

    def crop(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        rows = slice(math.floor(self.top * height), math.ceil(self.bottom * height))
        columns = slice(math.floor(self.left * width), math.ceil(self.right * width))
        part = pixels[rows, columns].copy()
        if min(part.shape[:2]) < min(_FEWEST_PIXELS, height, width):
            raise refusal(
                f"The region is too small: it covers {part.shape[1]} by {part.shape[0]} pixels of "
                f"the example's preview, and needs {_FEWEST_PIXELS} each way."
            )
        return part


def refusal(cause: str) -> InvalidInputError:
    return InvalidInputError(
        f"{cause} Give left,top,right,bottom from 0 to 1, with `file` or one `like`. "
        "For example, region=0.5,0,1,0.5 is the top right quarter."
    )
