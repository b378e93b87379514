"""Features depend on scale, so each model sees every image at one size."""

import numpy as np
from PIL import Image

from tagbridge_models.arrays import Pixels


def to_working_size(pixels: Pixels, side: int) -> Pixels:
    """Reduce or enlarge so that the longer side is `side`, keeping the aspect ratio."""
    height, width, _ = pixels.shape
    longer = max(height, width)
    if longer == side:
        return pixels
    size = (max(1, round(width * side / longer)), max(1, round(height * side / longer)))
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, None, 2.0))
