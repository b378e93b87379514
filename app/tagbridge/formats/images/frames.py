"""What the readers of the different image formats have in common."""

from dataclasses import dataclass
from typing import Protocol

from PIL import Image

SMALLEST_SHARE = 0.75
"""A reader may return a picture as small as this share of the side that was asked for.

A JPEG decodes directly at 1/2, 1/4 or 1/8 of its size. With this margin, a 12-megapixel photo takes
the 1/4 scale and needs no resampling at all.
"""


@dataclass(frozen=True)
class Frame:
    """A picture as its file stores it, perhaps at a reduced scale."""

    image: Image.Image
    orientation: int = 1
    """The EXIF orientation that is still to be applied."""
    profile: bytes | None = None


class Reader(Protocol):
    """An image file of which only the header has been read."""

    @property
    def size(self) -> tuple[int, int]:
        """The full width and height, before any turning."""

    def cost(self, side: int) -> int:
        """An estimate of the bytes of memory that loading and flattening need."""

    def load(self, side: int) -> Frame:
        """The picture, at any scale that leaves its longer side about `side` or more."""

    def close(self) -> None: ...


def fit(size: tuple[int, int], side: float) -> tuple[int, int]:
    """`size`, reduced so that its longer side is at most `side`."""
    scale = min(1.0, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
