import hashlib
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

import alterations
from alterations import scene
from support import dataset
from tagbridge.formats.images import decode, encode_thumbnail
from tagbridge_models.vision import duplicates
from tagbridge_models.vision.duplicates import same_picture


def signature(image):
    return duplicates.signature(np.asarray(image.convert("RGB")))


def is_found(new, stored):
    """As the service finds a copy: by its keys first."""
    shared = set(duplicates.probe_keys(new)) & set(duplicates.index_keys(stored))
    return bool(shared) and same_picture(new, stored)


def text_page(seed):
    rng = np.random.default_rng(seed)
    page = Image.new("RGB", (620, 877), (245, 240, 228))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    for top in range(80, 800, 22):
        words = ["".join(rng.choice([*"etaoinshrdlu"], rng.integers(2, 9))) for _ in range(13)]
        draw.text((60, top), " ".join(words), "black", font)
    return page


def medal(seed):
    """A small object on the same backdrop, as a museum photographs it."""
    photo = Image.new("RGB", (400, 400), (200, 200, 200))
    face = ImageOps.colorize(scene(seed, (160, 160)).convert("L"), (70, 50, 20), (220, 180, 90))
    outline = Image.new("L", face.size)
    ImageDraw.Draw(outline).ellipse((0, 0, *face.size), 255)
    photo.paste(face, (120, 120), outline)
    return photo


@pytest.mark.parametrize("alter", alterations.COPIES)
def test_a_copy_is_found_whichever_comes_first(alter):
    for seed in range(5):
        original, copy = scene(seed), alter(scene(seed), np.random.default_rng(seed))
        assert is_found(signature(copy), signature(original)), seed
        assert is_found(signature(original), signature(copy)), seed


@pytest.mark.parametrize("film", alterations.FRAMES)
def test_two_frames_of_one_scene_are_not_copies(film):
    for seed in range(10):
        assert not same_picture(*map(signature, film(scene(seed), np.random.default_rng(seed))))


@pytest.mark.parametrize("make", [text_page, medal])
def test_pictures_of_one_layout_are_told_apart_and_their_copies_are_found(make):
    pictures = [make(seed) for seed in range(5)]
    assert not any(same_picture(a, b) for a, b in combinations(map(signature, pictures), 2))
    rng = np.random.default_rng(0)
    for picture in pictures:
        copy = alterations.recompressed(alterations.resized(picture, rng), rng)
        assert is_found(signature(copy), signature(picture))


def test_other_colours_a_mirror_image_and_a_detail_are_not_copies():
    picture = scene(0)
    others = [picture.convert("L"), ImageOps.mirror(picture), picture.crop((80, 50, 240, 160))]
    assert not any(same_picture(signature(picture), signature(other)) for other in others)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (50, 50)])
def test_plain_pictures_of_any_shape_go_by_their_colour(size):
    red, blue, grey, white = (
        signature(Image.new("RGB", size, colour)) for colour in ("red", "blue", "grey", "white")
    )
    assert is_found(red, signature(Image.new("RGB", (300, 200), (253, 1, 0))))
    assert not same_picture(red, blue) and not same_picture(grey, white)


def test_a_thumbnail_stands_for_its_picture():
    pixels = np.asarray(scene(0, (1280, 850)))
    thumbnail = decode(encode_thumbnail(pixels)).pixels
    gap = duplicates.difference(duplicates.signature(pixels), duplicates.signature(thumbnail))
    assert gap < duplicates.MAX_DIFFERENCE / 4


def test_stored_keys_stay_the_same():
    """Keys in users' databases were made this way. A change needs a migration that deletes them."""
    stored = b"\xff" + hashlib.shake_128(b"a signature").digest(4608)
    keys = duplicates.index_keys(stored)
    assert (len(set(keys)), keys[0]) == (16, 1510206258)
    assert keys[0] in duplicates.probe_keys(stored)


def test_real_photos_and_paintings():
    """A small part of what scripts/fit_duplicates.py measures."""
    paths = [
        path
        for name, step in (("corel1k", 40), ("met", 20))
        for path in sorted((dataset(name) / "images").iterdir())[::step]
    ]
    rng, originals, found, confused = np.random.default_rng(0), [], [], []
    for path in paths:
        image = Image.fromarray(decode(path, side=600).pixels)
        originals.append(signature(image))
        found += [is_found(signature(a(image, rng)), originals[-1]) for a in alterations.COPIES]
        confused += [same_picture(*map(signature, f(image, rng))) for f in alterations.FRAMES]
    confused += [same_picture(a, b) for a, b in combinations(originals, 2)]
    assert np.mean(found) >= 0.95 and sum(confused) <= 0.01 * sum(found)
