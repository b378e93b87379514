"""Details cut from labelled pictures, to be searched for."""

import io
import math
import zlib

import numpy as np
from PIL import Image

from tagbridge.evaluation.datasets import Labelled
from tagbridge.evaluation.labels import pixels_of

_SHARE = 0.1
_QUALITY = 75


def cut_out(entry: Labelled, seed: int = 0) -> bytes:
    """A tenth of the picture, as a JPEG. Its place, shape and new size are seeded."""
    random = np.random.default_rng([seed, zlib.crc32(entry.id.encode())])
    picture = Image.fromarray(pixels_of(entry))
    stretch = random.uniform(0.85, 1 / 0.85)
    size = np.array(picture.size) * math.sqrt(_SHARE) * [stretch, 1 / stretch]
    left, top = random.uniform(0, picture.size - size)
    width, height = np.ceil(size * random.uniform(0.75, 2)).astype(int).tolist()
    detail = picture.resize((width, height), box=(left, top, left + size[0], top + size[1]))
    saved = io.BytesIO()
    detail.save(saved, "JPEG", quality=_QUALITY)
    return saved.getvalue()
