"""Recognising the same picture after it was resized, recompressed or slightly cropped.

A picture's signature is a 64 x 64 grey copy with coarse colour. Two signatures are compared by
finding the crop of one that best fits the other, and measuring the largest local difference that is
left. A copy differs a little everywhere, while another frame of the scene differs a lot somewhere.

To avoid comparing all pairs, each picture is filed under a few hash keys (`index_keys`), and a new
picture looks up the keys that its copies would have (`probe_keys`).
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image

from tagbridge_models.arrays import Doubles, Pixels

MAX_DIFFERENCE = 1.4
"""The largest `difference` of two copies. scripts/fit_duplicates.py fits it."""

# Signatures and index keys are stored. To change how they are made, delete them in a migration.
_SIDE, _COLOUR_SIDE = 64, 16
_KEY_MARGIN = 1 / 8
"""Keys describe the picture without this share of each side, which a crop may have taken."""
_KEY_BITS, _FREQUENCIES = 32, 7
_UNSURE_BITS = 4

_CROP_STEP = 1 / 30
_CROPS = np.array([(a, 30 - b) for a, b in product(range(6), repeat=2) if a + b <= 6]) * _CROP_STEP
"""The starts and ends that are tried on each axis: up to a sixth off one side, a fifth off both."""
_SHORTEST_CROP = 0.75
_OVERHANG = 0.015
"""How far a crop may seem to reach outside its original. A panned frame reaches further."""

_ROUGH_FIT = 0.3
"""Pictures whose coarse shapes differ by more than this share are not aligned, to save time."""
_ALIGNMENT_BLURS = (2.0, 1.0, 1.0, 1.0)

# The scale of `difference`, in grey levels. The error in each patch is divided by an allowance for
# noise plus a share of the local slope, since resampling errs most at edges.
_PATCH = 5
_INSIDE = np.s_[2:-2, 2:-2]
"""Without the rim, where reducing the original mixed in what the crop cut off."""
_NOISE, _SLOPE_SHARE = 3.0, 0.25
_COLOUR_NOISE = 6.0
_MAX_GAIN, _MAX_OFFSET = 1.1, 8.0
"""The change of contrast and brightness that is forgiven, such as from a lost colour profile."""
_RECENT = 128
"""An import compares each new picture twice: for its report, and when it stores the picture."""


def signature(pixels: Pixels) -> bytes:
    """4,609 bytes. The pixels may be the picture's own, its preview's or its thumbnail's."""
    image = Image.fromarray(pixels)
    small = image.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, reducing_gap=3.0)
    grey, *colour = small.convert("YCbCr").split()
    planes = [grey, *(plane.reduce(_SIDE // _COLOUR_SIDE) for plane in colour)]
    return bytes([min(*image.size, 255)]) + b"".join(plane.tobytes() for plane in planes)


def same_picture(a: bytes, b: bytes) -> bool:
    """Whether two signatures show one picture. The order does not matter."""
    return difference(a, b) <= MAX_DIFFERENCE


@lru_cache(_RECENT)
def difference(a: bytes, b: bytes) -> float:
    """0 for equal signatures, and infinite if neither picture can be a slight crop of the other."""
    if a == b:
        return 0.0
    first, second = _Miniature.of(a), _Miniature.of(b)
    return min(_difference_as_crop(first, second), _difference_as_crop(second, first))


def index_keys(signature: bytes) -> list[int]:
    """The picture's hash, with every setting of the bits that are nearest to flipping."""
    (margins,) = _hash_margins(_Miniature.of(signature).grey, _key_bases("own"))
    keys = _packed(margins[None])
    for bit in np.argsort(np.abs(margins))[:_UNSURE_BITS]:
        keys = np.concatenate([keys, keys ^ (1 << bit)])
    return [int(key) for key in keys]


@lru_cache(_RECENT)
def probe_keys(signature: bytes) -> tuple[int, ...]:
    """The hashes that slight crops of the picture would have, and pictures it is a crop of."""
    grey = _Miniature.of(signature).grey
    margins = [_hash_margins(grey, _key_bases(kind)) for kind in ("crops", "originals")]
    return tuple(np.unique(_packed(np.concatenate(margins))).tolist())


@dataclass(frozen=True)
class _Miniature:
    shorter_side: int
    """Of the picture, in pixels, up to 255."""
    grey: Doubles
    colour: Doubles

    @classmethod
    def of(cls, signature: bytes) -> "_Miniature":
        values = np.frombuffer(signature, np.uint8, offset=1).astype(np.float64)
        grey, colour = np.split(values, [_SIDE**2])
        return cls(signature[0], grey.reshape(_SIDE, -1), colour.reshape(2, _COLOUR_SIDE, -1))


def _sampler(span: Doubles, blur: float, size: int = _SIDE, count: int = _SIDE) -> Doubles:
    """(count, size): takes evenly spaced samples from a span of one axis, with a Gaussian blur.

    The span's start and end are shares of the axis. The blur is in units of one sample.
    """
    start, end = span * size
    step = (end - start) / count
    places = start + (np.arange(count) + 0.5) * step
    distances = np.arange(size) + 0.5 - np.clip(places, 0, size)[:, None]
    weights = np.exp(-0.5 * np.minimum((distances / (blur * step)) ** 2, 60))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _cosines(spans: Doubles) -> Doubles:
    """(spans, frequencies, side): the lowest terms of the cosine transform of each span."""
    count = _SIDE // 2
    waves = np.cos(np.pi * np.outer(np.arange(_FREQUENCIES), np.arange(count) + 0.5) / count)
    return np.stack([waves @ _sampler(span, 0.6, count=count) / count for span in spans])


def _spectra(grey: Doubles, bases: Doubles) -> Doubles:
    """(spans², frequencies²): the transform of every pair of a vertical and a horizontal span."""
    flat = bases.reshape(-1, _SIDE)
    terms = (flat @ grey @ flat.T).reshape(len(bases), _FREQUENCIES, len(bases), _FREQUENCIES)
    return terms.transpose(0, 2, 1, 3).reshape(len(bases) ** 2, -1)


@cache
def _key_bases(kind: str) -> Doubles:
    """Where the hashed middle of this picture, of its crops or of its originals lies within it."""
    middle = np.array([_KEY_MARGIN, 1 - _KEY_MARGIN])
    starts, lengths = _CROPS[:, :1], np.diff(_CROPS)
    spans = {
        "own": middle[None],
        "crops": starts + middle * lengths,
        "originals": (middle - starts) / lengths,
    }
    return _cosines(spans[kind])


@cache
def _crop_bases() -> Doubles:
    return _cosines(_CROPS)


@cache
def _lowest_terms() -> tuple[NDArray[np.intp], Doubles]:
    """The hashed terms of a spectrum, and their frequencies."""
    frequencies = np.hypot(*np.indices((_FREQUENCIES, _FREQUENCIES))).ravel()
    terms = np.argsort(frequencies, kind="stable")[1 : _KEY_BITS + 1]
    return terms, frequencies[terms]


def _hash_margins(grey: Doubles, bases: Doubles) -> Doubles:
    """(windows, bits): a bit of the hash is set where its margin is positive.

    The bar lies a little above zero, so that the many zero terms of a plain or symmetric picture
    are not left to noise.
    """
    terms, frequencies = _lowest_terms()
    values = _spectra(grey, bases)[:, terms] * np.sqrt(frequencies)
    return np.asarray(values - 0.05 * np.abs(values).mean(axis=1, keepdims=True) - 0.02)


def _packed(margins: Doubles) -> NDArray[np.int64]:
    return np.asarray((margins > 0) @ (1 << np.arange(_KEY_BITS, dtype=np.int64)))


_WHOLE = np.array([0.0, 1.0])


@cache
def _blurring(blur: float, size: int = _SIDE) -> Doubles:
    return _sampler(_WHOLE, blur, size, size)


def _cropped(planes: Doubles, spans: Doubles, blur: float) -> Doubles:
    """Cropped first and blurred second, so that nothing outside the crop leaks in."""
    size = planes.shape[-1]
    rows, columns = (_blurring(blur, size) @ _sampler(span, 0.6, size, size) for span in spans)
    return np.asarray(rows @ planes @ columns.T)


def _uncropped(planes: Doubles, blur: float) -> Doubles:
    """What `_cropped` gives for the whole picture."""
    size = planes.shape[-1]
    both = _blurring(blur, size) @ _blurring(0.6, size)
    return np.asarray(both @ planes @ both.T)


def _difference_as_crop(whole: _Miniature, part: _Miniature) -> float:
    """The largest local difference, in units of what resizing and compression can cause."""
    spans = _align(whole.grey, part.grey)
    if spans is None:
        return math.inf
    # Compression damages a small picture's signature more, so it is compared less sharply.
    blur = 0.5 if min(whole.shorter_side, part.shorter_side) >= 2 * _SIDE else 1.0
    seen, wanted = _cropped(whole.grey, spans, blur), _uncropped(part.grey, blur)
    gain = np.clip((wanted.std() + 1) / (seen.std() + 1), 1 / _MAX_GAIN, _MAX_GAIN)
    offset = np.clip(wanted.mean() - seen.mean(), -_MAX_OFFSET, _MAX_OFFSET)
    error = (seen - seen.mean()) * gain + seen.mean() + offset - wanted
    slope = np.minimum(_local_slope(seen), _local_slope(wanted))
    in_grey = _local_size(error[_INSIDE]) / (_NOISE + _SLOPE_SHARE * slope[_INSIDE])
    in_colour = np.abs(_cropped(whole.colour, spans, 1.5) - _uncropped(part.colour, 1.5))
    return float(max(in_grey.max(), in_colour.max() / _COLOUR_NOISE))


def _local_size(values: Doubles) -> Doubles:
    """The root mean square around each pixel."""
    return np.sqrt(np.abs(scipy.ndimage.uniform_filter(values**2, _PATCH)))


def _local_slope(grey: Doubles) -> Doubles:
    return _local_size(np.hypot(*np.gradient(grey)))


def _align(whole: Doubles, part: Doubles) -> Doubles | None:
    """(2, 2): the vertical and horizontal span of `whole` that `part` shows, if it is a crop.

    The best of a grid of crops is refined by Gauss-Newton steps (Lucas and Kanade, 1981).
    """
    bases = _crop_bases()
    wanted = _spectra(part, bases[:1])[:, 1:]
    misfits = np.linalg.norm(_spectra(whole, bases)[:, 1:] - wanted, axis=1)
    # Rounded, so that a plain picture, which every crop fits, is taken whole.
    best = int(np.argmin(misfits.round(1)))
    if misfits[best] > _ROUGH_FIT * np.linalg.norm(wanted) + 1:
        return None
    spans = _CROPS[list(divmod(best, len(_CROPS)))]
    along = (np.arange(_SIDE) + 0.5) / _SIDE
    for blur in _ALIGNMENT_BLURS:
        seen, wanted = _cropped(whole, spans, blur), _uncropped(part, blur)
        down, across = np.gradient(seen, *(np.diff(spans)[:, 0] / _SIDE))
        # How the picture changes with each of the four edges, with contrast and with brightness.
        edges = [down * (1 - along)[:, None], down * along[:, None], across * (1 - along)]
        changes = np.stack([*edges, across * along, seen - seen.mean(), np.ones_like(seen)])
        changes = changes[:, *_INSIDE].reshape(6, -1)
        # The damping keeps an edge in place when the picture gives no hint of where it is.
        damped = changes @ changes.T + np.diag([1e5] * 4 + [1, 1])
        spans = spans + np.linalg.solve(damped, changes @ (wanted - seen)[_INSIDE].ravel())[
            :4
        ].reshape(2, 2)
        if np.diff(spans).min() < _SHORTEST_CROP:
            return None
    return spans if np.abs(spans - 0.5).max() <= 0.5 + _OVERHANG else None
