"""Labelled images, and the ways to split them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagbridge.errors import InvalidInputError

SPLITS = ("train", "validation", "test")
_TRAIN_SHARE, _VALIDATION_SHARE = 0.4, 0.1


@dataclass(frozen=True)
class Labelled:
    id: str
    path: Path
    split: str | None = None
    category: str | None = None
    tags: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Split:
    train: Sequence[Labelled]
    validation: Sequence[Labelled]
    test: Sequence[Labelled]


def splits(entries: Sequence[Labelled], count: int) -> list[Split]:
    """The labels' own split, or else `count` seeded ones: 40%, 10% and 50% of each category."""
    if not any(entry.split for entry in entries):
        return [_seeded(entries, seed) for seed in range(count)]
    split = Split(*([entry for entry in entries if entry.split == name] for name in SPLITS))
    if not split.test:
        raise InvalidInputError("No image has the split `test`. Mark some, or drop the column.")
    return [split]


def sample(entries: Sequence[Labelled], count: int) -> list[Labelled]:
    chosen = np.random.default_rng(0).permutation(len(entries))[:count]
    return [entries[index] for index in sorted(chosen)]


def with_few_examples(entries: Sequence[Labelled], count: int) -> list[Labelled]:
    """Each word stays on `count` random images and is taken off all others."""
    given: dict[str, int] = defaultdict(int)
    kept = []
    for index in np.random.default_rng(0).permutation(len(entries)):
        tags = tuple(tag for tag in entries[index].tags if given[tag] < count)
        for tag in tags:
            given[tag] += 1
        if tags:
            kept.append(replace(entries[index], tags=tags))
    return kept


def abstract_words() -> frozenset[str]:
    return frozenset(listed(Path(__file__).with_name("abstract-words.txt").read_text("utf-8")))


def listed(text: str) -> list[str]:
    """The lines that are neither blank nor comments."""
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _seeded(entries: Sequence[Labelled], seed: int) -> Split:
    rng = np.random.default_rng(seed)
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.category].append(entry)
    train, validation, test = [], [], []
    for group in groups.values():
        shuffled = [group[index] for index in rng.permutation(len(group))]
        first = max(1, round(_TRAIN_SHARE * len(group)))
        second = first + round(_VALIDATION_SHARE * len(group))
        train += shuffled[:first]
        validation += shuffled[first:second]
        test += shuffled[second:]
    return Split(train, validation, test)
