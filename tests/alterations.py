"""Altered copies of a picture, and other frames of its scene, for tests and for fitting.

Each alteration takes a Pillow image and a NumPy generator.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps


def scene(seed, size=(320, 214)):
    """A made-up photo: soft areas of colour, with a few dozen sharp shapes on them."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(0, 256, (3, 4, 3), np.uint8)).resize(size, Image.BICUBIC)
    draw = ImageDraw.Draw(image)
    for _ in range(40):
        corner = rng.random(2) * size
        box = [*corner, *(corner + rng.uniform(0.03, 0.2, 2) * size)]
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape(box, tuple(rng.integers(0, 256, 3).tolist()))
    return image.filter(ImageFilter.BoxBlur(1))


def saved(image, quality=90, format="JPEG"):
    buffer = io.BytesIO()
    image.save(buffer, format, quality=quality)
    return buffer.getvalue()


def resized(image, rng):
    scale = rng.uniform(0.25, 0.9) if rng.random() < 0.8 else rng.uniform(1.1, 2)
    size = [round(side * scale) for side in image.size]
    return image.resize(size, rng.choice([Image.BILINEAR, Image.BICUBIC, Image.LANCZOS]))


def recompressed(image, rng):
    format = "JPEG" if rng.random() < 0.8 else "WEBP"
    return Image.open(io.BytesIO(saved(image, int(rng.integers(20, 81)), format)))


def cropped(image, rng):
    """Up to a tenth off each side."""
    left, top, right, bottom = rng.uniform(0, 0.1, 4) * (rng.random(4) < 0.75)
    return _window(image, left, top, 1 - right, 1 - bottom)


def all_three(image, rng):
    return recompressed(resized(cropped(image, rng), rng), rng)


COPIES = [resized, recompressed, cropped, all_three]


def panned(image, rng):
    """Two frames, between which the camera turned by 4% to 30% of the frame."""
    # Mirrored, or a frame could be a true crop of one of the picture's cropped copies.
    image, side = ImageOps.mirror(image), 0.7
    angle = rng.uniform(0, np.pi / 2)
    right, down = side * rng.uniform(0.04, 0.3) * np.array([np.cos(angle), np.sin(angle)])
    first = _window(image, 0.02, 0.02, 0.02 + side, 0.02 + side)
    return first, _window(image, 0.02 + right, 0.02 + down, 0.02 + right + side, 0.02 + down + side)


def tilted(image, rng):
    """Two frames, between which the camera tilted by 2 to 6 degrees."""
    image = ImageOps.flip(image)  # For the same reason.
    turned = image.rotate(rng.uniform(2, 6) * rng.choice([-1, 1]), Image.BICUBIC)
    return _window(image, 0.25, 0.25, 0.92, 0.92), _window(turned, 0.25, 0.25, 0.92, 0.92)


def subject_moved(image, rng):
    """The picture, and a frame from a tripod in which a busy spot, a fifth as wide, has moved."""
    grey = image.convert("L")
    spots = [(x, y, x + 0.2, y + 0.2) for x, y in rng.uniform(0.15, 0.65, (5, 2))]
    spot = max(spots, key=lambda box: np.std(_window(grey, *box)))
    subject = _window(image, *spot)
    outline = Image.new("L", subject.size)
    ImageDraw.Draw(outline).ellipse((0, 0, *subject.size), 255)
    angle = rng.uniform(0, 2 * np.pi)
    place = (
        spot[:2] + rng.uniform(0.03, 0.1) * np.array([np.cos(angle), np.sin(angle)])
    ) * image.size
    later = image.copy()
    later.paste(subject, place.astype(int).tolist(), outline.filter(ImageFilter.BoxBlur(2)))
    return image, later


FRAMES = [panned, tilted, subject_moved]


def _window(image, left, top, right, bottom):
    width, height = image.size
    return image.crop((left * width, top * height, right * width, bottom * height))
