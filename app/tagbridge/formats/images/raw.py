"""Reads camera raw files with LibRaw, from the extra `tagbridge[raw]`."""

import io
import math
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from PIL import Image

from tagbridge.errors import UnsupportedFormatError
from tagbridge.formats.images.frames import SMALLEST_SHARE, Frame
from tagbridge.formats.images.pillow import PillowReader

_ORIENTATION_OF_FLIP = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}
# A preview may be cropped to 16:9 or a square, but none is much larger than the sensor.
_LARGEST_PREVIEW_SHARE = 2


class RawReader:
    """Takes the camera's own preview where that is large enough, and else develops the picture."""

    def __init__(self, format_name: str, stream: BinaryIO) -> None:
        try:
            import rawpy
        except ImportError:
            raise UnsupportedFormatError(
                f"This is a {format_name} file, which needs an optional decoder: "
                "install tagbridge[raw]."
            ) from None
        try:
            self._raw = rawpy.imread(stream)
        except rawpy.LibRawFileUnsupportedError:
            raise UnsupportedFormatError(
                f"LibRaw cannot read this {format_name} file: its camera is unknown, or the file "
                "is damaged. Convert it to DNG or TIFF."
            ) from None
        self._file_bytes = stream.seek(0, io.SEEK_END)
        self.size = self._raw.sizes.width, self._raw.sizes.height
        self._orientation = _ORIENTATION_OF_FLIP.get(self._raw.sizes.flip, 1)

    def cost(self, side: int) -> int:
        # 16-bit sensor data, then four 16-bit channels and the result for each developed pixel.
        developed = 16 / 4 if self._halves(side) else 16
        return 2 * self._file_bytes + round(math.prod(self.size) * (8 + developed))

    def load(self, side: int) -> Frame:
        with suppress(Exception):  # Without a usable preview, the sensor data still serves.
            if preview := self._preview(side):
                return preview
        pixels = self._raw.postprocess(
            use_camera_wb=True, half_size=self._halves(side), user_flip=0
        )
        grey = pixels.shape[2] == 1
        return Frame(Image.fromarray(pixels[..., 0] if grey else pixels), self._orientation)

    def close(self) -> None:
        self._raw.close()

    def _halves(self, side: int) -> bool:
        """Whether one pixel for each 2 x 2 sensor cells is enough. That needs no demosaicing."""
        return max(self.size) / 2 >= SMALLEST_SHARE * side

    def _preview(self, side: int) -> Frame | None:
        data = self._raw.extract_thumb().data
        if not isinstance(data, bytes):
            image = Image.fromarray(data)
            return Frame(image, self._orientation) if self._serves(image.size, side) else None
        reader = PillowReader("JPEG", io.BytesIO(data))
        if not self._serves(reader.size, side):
            return None
        return replace(reader.load(side), orientation=self._orientation)

    def _serves(self, size: tuple[int, int], side: int) -> bool:
        """Large enough, and lying as the sensor does: some converters store it turned."""
        longest = max(self.size)
        large = SMALLEST_SHARE * min(side, longest) <= max(size) <= _LARGEST_PREVIEW_SHARE * longest
        return large and (size[0] - size[1]) * (self.size[0] - self.size[1]) >= 0
