"""CIE LUV, the colour space in which distance approximates perceived difference."""

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.vision.compiled import kernel

_XYZ_FROM_RGB = np.array(
    [
        [0.412453, 0.357580, 0.180423],
        [0.212671, 0.715160, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ],
    np.float32,
)
# The chromaticity (u', v') of the D65 white point.
_WHITE_U, _WHITE_V = np.float32(0.1978398), np.float32(0.4683363)
_DARK = np.float32(0.008856)
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(
    np.float32
)


def to_luv(pixels: Pixels) -> Floats:
    """sRGB to LUV under D65, of shape (height, width, 3), with L from 0 to 100.

    Each channel is contiguous in memory, which is what the kernels that follow need.
    """
    height, width, _ = pixels.shape
    planes = np.empty((3, height * width), np.float32)
    # numba compiles a second version for read-only arrays, so every input is made read-only.
    interleaved = pixels.ravel().view()
    interleaved.flags.writeable = False
    _convert(interleaved, _LINEAR, planes[0], planes[1], planes[2])
    return planes.reshape(3, height, width).transpose(1, 2, 0)


def to_rgb(luv: Floats) -> Pixels:
    """LUV colours of shape (..., 3) to the nearest sRGB colours."""
    lightness = np.maximum(luv[..., 0], 1e-3)
    y = np.where(lightness > 8, ((lightness + 16) / 116) ** 3, lightness / 903.3)
    u = luv[..., 1] / (13 * lightness) + _WHITE_U
    v = luv[..., 2] / (13 * lightness) + _WHITE_V
    xyz = np.stack([y * 9 * u / (4 * v), y, y * (12 - 3 * u - 20 * v) / (4 * v)], axis=-1)
    levels = np.interp(xyz @ np.linalg.inv(_XYZ_FROM_RGB).T, _LINEAR, np.arange(256))
    return np.asarray(np.rint(levels), np.uint8)


@kernel
def _convert(rgb: Pixels, linear: Floats, first: Floats, second: Floats, third: Floats) -> None:
    f, m = np.float32, _XYZ_FROM_RGB
    # Table look-ups have a loop of their own, so that the arithmetic below runs as SIMD.
    for i in range(len(first)):
        first[i] = linear[rgb[3 * i]]
        second[i] = linear[rgb[3 * i + 1]]
        third[i] = linear[rgb[3 * i + 2]]
    for i in range(len(first)):
        r, g, b = first[i], second[i], third[i]
        x = m[0, 0] * r + m[0, 1] * g + m[0, 2] * b
        y = m[1, 0] * r + m[1, 1] * g + m[1, 2] * b
        z = m[2, 0] * r + m[2, 1] * g + m[2, 2] * b
        # The cube root, by one step of Halley's method from a guess that is within 3%.
        root = np.sqrt(np.sqrt(y + f(1e-12)))
        root *= f(0.555) + f(0.456) * root
        cube = root * root * root
        root *= (cube + y + y) / (cube + cube + y)
        lightness = f(116) * root - f(16) if y > _DARK else f(903.3) * y
        scale = f(1) / (x + f(15) * y + f(3) * z + f(1e-12))
        first[i] = lightness
        second[i] = f(13) * lightness * (f(4) * x * scale - _WHITE_U)
        third[i] = f(13) * lightness * (f(9) * y * scale - _WHITE_V)
