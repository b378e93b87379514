"""Chooses the duplicate threshold on half of some pictures, and measures it on the other half.

    uv run python scripts/fit_duplicates.py DATA/corel1k/images DATA/met/images

Each picture gets four altered copies, and three pairs of frames that are not copies; see
tests/alterations.py. All of a half's pictures are then looked up by their keys and compared, as the
service does. Recall is the share of copies that are paired with their original. Precision is the
share of reported pairs that come from one picture, so a true copy among the given files counts as
an error. `--list` names the wrong pairs of given files, to be looked at.

The threshold is the middle of those within 0.001 of the best F0.5 on the first half, which weighs
precision above recall. Copy it to `MAX_DIFFERENCE` in tagbridge_models/vision/duplicates.py.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from tagbridge.formats.images import decode
from tagbridge_models.vision import duplicates

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import alterations

THRESHOLDS = np.arange(0.3, 5, 0.05).round(2)
SIDE = 640
"""Larger pictures are reduced first, to save time."""


@dataclass(frozen=True)
class Picture:
    path: Path
    shows: str
    """Pictures of one file are copies of each other if this is the same."""
    kind: str
    signature: bytes

    def is_copy_of(self, other: "Picture") -> bool:
        return (self.path, self.shows) == (other.path, other.shows)


@dataclass(frozen=True)
class Pair:
    first: Picture
    second: Picture
    difference: float

    @property
    def right(self) -> bool:
        return self.first.is_copy_of(self.second)


def made_from(path: Path, seed: int) -> Iterator[Picture]:
    rng = np.random.default_rng(seed)
    image = Image.fromarray(decode(path, side=SIDE).pixels)

    def picture(shows: str, kind: str, made: Image.Image) -> Picture:
        return Picture(path, shows, kind, duplicates.signature(np.asarray(made.convert("RGB"))))

    yield picture("original", "original", image)
    for alter in alterations.COPIES:
        yield picture("original", alter.__name__, alter(image, rng))
    for film in alterations.FRAMES:
        for number, frame in enumerate(film(image, rng)):
            if frame is not image:
                yield picture(f"{film.__name__} {number}", film.__name__, frame)


def candidate_pairs(pictures: list[Picture]) -> Iterator[Pair]:
    """In a random order of arrival, since a copy may come before its original or after it."""
    filed: dict[int, list[int]] = defaultdict(list)
    for new in np.random.default_rng(0).permutation(len(pictures)):
        signature = pictures[new].signature
        for old in {old for key in duplicates.probe_keys(signature) for old in filed.get(key, ())}:
            first, second = pictures[min(old, new)], pictures[max(old, new)]
            # Two copies of one picture count neither for precision nor for recall.
            if first.kind == "original" or not first.is_copy_of(second):
                yield Pair(first, second, duplicates.difference(first.signature, second.signature))
        for key in duplicates.index_keys(signature):
            filed[key].append(new)


def figures(pairs: list[Pair], originals: int, threshold: float) -> tuple[float, float]:
    """Precision and recall. A wrong pair counts once, not again for each copy of its pictures."""
    reported = [pair for pair in pairs if pair.difference <= threshold]
    found = sum(pair.right for pair in reported)
    wrong = len({_subjects(pair) for pair in reported if not pair.right})
    return found / max(1, found + wrong), found / (originals * len(alterations.COPIES))


def _subjects(pair: Pair) -> tuple[Path, str, Path, str]:
    return pair.first.path, pair.first.shows, pair.second.path, pair.second.shows


def report(name: str, pairs: list[Pair], paths: list[Path], threshold: float) -> None:
    for folder in [None, *sorted({path.parent for path in paths})]:
        count = sum(folder in (None, path.parent) for path in paths)
        own = [pair for pair in pairs if folder in (None, pair.first.path.parent)]
        precision, recall = figures(own, count, threshold)
        print(f"{name}, {folder or 'all'}: {count} pictures, precision {precision:.4f}, ", end="")
        print(f"recall {recall:.4f}")
    reported = [pair for pair in pairs if pair.difference <= threshold]
    found = Counter(p.second.kind for p in reported if p.right)
    print("  recall:", {kind: round(count / len(paths), 3) for kind, count in found.items()})
    wrong = {_subjects(p): p for p in reported if not p.right}.values()
    kinds = (p.second.kind if p.first.path == p.second.path else "other file" for p in wrong)
    print("  wrong pairs:", dict(Counter(kinds)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--list", action="store_true", help="Name given files that were paired.")
    parser.add_argument("--check", action="store_true", help="Only measure the code's threshold.")
    arguments = parser.parse_args()
    paths = [path for folder in arguments.folders for path in sorted(folder.iterdir())]
    halves = np.array_split(np.random.default_rng(0).permutation(len(paths)), 2)

    named = dict(zip(("fitting half", "other half"), halves, strict=True))
    threshold = None
    if arguments.check:
        threshold = duplicates.MAX_DIFFERENCE
        del named["fitting half"]
    for name, half in named.items():
        pictures = [picture for index in sorted(half) for picture in made_from(paths[index], index)]
        pairs = list(candidate_pairs(pictures))
        if threshold is None:
            precision, recall = np.array([figures(pairs, len(half), t) for t in THRESHOLDS]).T
            scores = 1.25 * precision * recall / (0.25 * precision + recall)
            threshold = np.median(THRESHOLDS[scores >= scores.max() - 0.001]).round(2)
            print(f"Threshold: {threshold} (the code has {duplicates.MAX_DIFFERENCE})")
        report(name, pairs, [paths[index] for index in half], threshold)
        for pair in pairs if arguments.list else ():
            if pair.first.kind == pair.second.kind == "original" and pair.difference <= threshold:
                print(f"  {pair.first.path} {pair.second.path} {pair.difference:.2f}")


if __name__ == "__main__":
    main()
