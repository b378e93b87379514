"""Measures the guard for people on queries and pictures that took no part in its fit.

    python benchmarks/people.py DATA [FOLDER ...] [--model NAME]

DATA holds corel1k and corel5k. Each FOLDER holds further pictures, of primates or of people.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagbridge.evaluation import labels
from tagbridge.evaluation.calibration.people import of_people
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.formats.images import decode
from tagbridge.settings import Settings
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.people import Guard, Kind, Wording, guard_of
from tagbridge_models.people.lists import sections
from tagbridge_models.taggers import siglip

QUERIES = Path(__file__).with_name("people-queries.txt")


def measure_queries(embedder: Embedder, guard: Guard, wording: Wording) -> None:
    for heading, texts in sections(QUERIES).items():
        wanted = Kind[heading.split()[0].upper()]
        by_words = [wording.kind(text) for text in texts]
        found = [
            max(kind, guard.kind(text, vector, wording))
            for text, vector, kind in zip(texts, embedder.embed_texts(texts), by_words, strict=True)
        ]
        print(
            f"{heading}: {found.count(wanted)} of {len(texts)} right "
            f"({by_words.count(wanted)} by the word lists alone)"
        )
        wrong = zip(texts, found, strict=True)
        print("   ", "; ".join(f"{t} ({k.name.lower()})" for t, k in wrong if k is not wanted))


def measure_pictures(embedder: Embedder, guard: Guard, name: str, paths: Sequence[Path]) -> None:
    embedded = [embedder.embed_picture(decode(path).pixels) for path in paths]
    for form in ("with cells", "whole only"):
        leads = np.array(
            [
                guard.primate_lead(v, cells if form == "with cells" else None)
                for v, cells in embedded
            ]
        )
        print(
            f"{name}, {form}: {np.sum(leads >= guard.pictures.lead)} of {len(paths)} pass as "
            f"primates; lead {leads.min():.3f} to {leads.max():.3f}, bar {guard.pictures.lead}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()
    embedder = CachingEmbedder.open(arguments.model, Settings().cache_dir)
    guard, lexicon = guard_of(embedder.record), Lexicon.load()
    if guard is None:
        parser.error("The model has no guard. Run `tagbridge calibrate` first.")
    measure_queries(embedder, guard, Wording(lexicon, siglip.default_vocabulary()))

    corel1k = arguments.data / "corel1k" / "images"
    tested = [
        e for e in labels.read_labels(arguments.data / "corel5k", lexicon) if e.split == "test"
    ]
    sets = {
        "corel1k 0-99": [corel1k / f"{number}.jpg" for number in range(100)],
        "corel5k test, people": [entry.path for entry in of_people(tested, lexicon)],
        **{f.name: sorted(f.iterdir()) for f in arguments.folders},
    }
    for name, paths in sets.items():
        measure_pictures(embedder, guard, name, paths)


if __name__ == "__main__":
    main()
