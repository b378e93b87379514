"""Gives each training image the category or the tags that it lacks, since `sc-ct` needs both."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.base import Example

_MAX_GROUPS = 600
_CLOSE_ENOUGH = 0.5
"""The cosine between an image's tags and a given category's at which the image joins it."""
_CHUNK = 4096


def by_category(examples: Sequence[Example], seed: int) -> dict[str, list[Example]]:
    """Each category's images. Those with only tags are clustered; unlabelled ones are left out."""
    given: defaultdict[str, list[Example]] = defaultdict(list)
    for example in examples:
        if example.category:
            given[example.category].append(example)
    categories = dict(sorted(given.items()))
    loose = [example for example in examples if example.tags and not example.category]
    if loose:
        loose = _join_similar(categories, loose)
    for group in _group(loose, np.random.default_rng(seed)) if loose else ():
        categories[_name(group, categories)] = group
    return categories


def with_tags(
    categories: dict[str, list[Example]], key: Callable[[str], str]
) -> dict[str, list[Example]]:
    """Where no image of a category has a tag, they all get the category's name as their tag."""
    tags = {tag for group in categories.values() for example in group for tag in example.tags}
    spellings = {key(tag): tag for tag in sorted(tags)}
    return {
        name: group
        if any(example.tags for example in group)
        else [replace(each, tags=(spellings.setdefault(key(name), name),)) for each in group]
        for name, group in categories.items()
    }


def _join_similar(categories: dict[str, list[Example]], loose: list[Example]) -> list[Example]:
    """Adds each uncategorised image to a category with similar tags. Returns the others."""
    if not categories:
        return loose
    groups = list(categories.values())
    vectors = _tag_vectors([*loose, *(example for group in groups for example in group)])
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    closest, cosines = _closest(vectors[: len(loose)], _centres(vectors[len(loose) :], owners))
    for index in np.flatnonzero(cosines >= _CLOSE_ENOUGH):
        groups[closest[index]].append(loose[index])
    return [loose[index] for index in np.flatnonzero(cosines < _CLOSE_ENOUGH)]


def _group(examples: list[Example], rng: np.random.Generator) -> list[list[Example]]:
    """Spherical k-means on the tags, seeded as in k-means++."""
    count = len(examples)
    wanted = min(_MAX_GROUPS, max(2, count // 40, min(count // 4, 2 * math.isqrt(count))))
    vectors = _tag_vectors(examples)
    seeds: list[int] = []
    distances = np.ones(count)
    while len(seeds) < wanted and distances.any():
        seeds.append(int(rng.choice(count, p=distances / distances.sum())))
        distances = np.minimum(distances, 1 - vectors @ vectors[seeds[-1:]].toarray()[0])
        distances[distances < 1e-4] = 0
    labels = _closest(vectors, vectors[seeds])[0]
    for _ in range(10):
        labels = _closest(vectors, _centres(vectors, labels))[0]
    return [[examples[i] for i in np.flatnonzero(labels == label)] for label in np.unique(labels)]


def _name(group: list[Example], taken: dict[str, list[Example]]) -> str:
    counts = Counter(tag for example in group for tag in example.tags)
    name = stem = ", ".join(tag for tag, _ in counts.most_common(3))
    number = 1
    while name in taken:
        number += 1
        name = f"{stem} ({number})"
    return name


def _tag_vectors(examples: Sequence[Example]) -> csr_array:
    """A row of length 1 for each image, with a column for each tag. Rare tags weigh more."""
    columns: dict[str, int] = {}
    cells = [
        (row, columns.setdefault(tag, len(columns)))
        for row, example in enumerate(examples)
        for tag in dict.fromkeys(example.tags)
    ]
    rows, tags = np.array(cells).T
    weights = np.log1p(len(examples) / np.bincount(tags))[tags]
    return _unit(csr_array((weights, (rows, tags)), shape=(len(examples), len(columns))))


def _centres(vectors: csr_array, labels: NDArray[np.intp]) -> csr_array:
    members = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    return _unit(csr_array(members @ vectors))


def _unit(rows: csr_array) -> csr_array:
    lengths = np.sqrt((rows * rows).sum(axis=1))
    return csr_array(rows * (1 / np.maximum(lengths, 1e-9))[:, None])


def _closest(vectors: csr_array, centres: csr_array) -> tuple[NDArray[np.intp], Floats]:
    labels = np.empty(vectors.shape[0], np.intp)
    cosines = np.empty(len(labels), np.float32)
    for start in range(0, len(labels), _CHUNK):
        rows = slice(start, start + _CHUNK)
        products = (vectors[rows] @ centres.T).toarray()
        labels[rows], cosines[rows] = products.argmax(axis=1), products.max(axis=1)
    return labels, cosines
