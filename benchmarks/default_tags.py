"""Scores the default tags on 60 pictures that took no part in any fit of the tagger.

    python benchmarks/default_tags.py DATA [--model NAME]

default-tags.csv holds model-labelled verdicts. A tag without one is listed, and counts as wrong.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.formats.images import decode
from tagbridge.settings import Settings
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture

VERDICTS = Path(__file__).with_name("default-tags.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()
    embedder = CachingEmbedder.open(arguments.model, Settings().cache_dir)
    tagger = siglip.build(embedder, Lexicon.load())
    counts = defaultdict(list)
    with VERDICTS.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            pixels = decode(arguments.data / row["set"] / "images" / row["image"]).pixels
            found = tagger.annotate(Picture(None, *embedder.embed_picture(pixels))).tags
            tags, right = {tag.tag for tag in found}, set(row["right"].split("|"))
            if unjudged := tags - right - set(row["wrong"].split("|")):
                print(
                    f"{row['set']}/{row['image']} has no verdict on {', '.join(sorted(unjudged))}"
                )
            for name in (row["set"], "all"):
                counts[name].append((len(tags & right), len(tags)))
    for name, pairs in counts.items():
        kept, given = map(sum, zip(*pairs, strict=True))
        print(
            f"{name}: {kept} of {given} tags worth keeping ({kept / given:.1%}), "
            f"{given / len(pairs):.1f} a picture"
        )


if __name__ == "__main__":
    main()
