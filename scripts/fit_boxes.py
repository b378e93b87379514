"""Prints the best `BoxRule` for models/tagbridge_models/embedding/boxes.py.

    python scripts/fit_boxes.py DATA/coco [MODEL ...]

Each rule is scored by the share of right tags whose box has its centre in the object, plus the mean
overlap. The rule that is best on one half of the photos is also tested on the other half.
"""

import argparse
import itertools
from pathlib import Path

from threadpoolctl import threadpool_limits

from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.evaluation.labels import pixels_of, read_labels
from tagbridge.evaluation.tasks.boxes import read_boxes, summary
from tagbridge.settings import Settings
from tagbridge_models.embedding.boxes import BoxRule, box_around
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture
from tagbridge_models.terms import Term

RULES = list(
    itertools.starmap(
        BoxRule, itertools.product((0, 0.7, 1.3), (0.1, 0.25), (0.4, 0.55, 0.7), (0.3, 0.45))
    )
)


def given_tags(folder, model):
    """For each right tag among the best five: the half, the cell scores and the objects."""
    lexicon, embedder = Lexicon.load(), CachingEmbedder.open(model, Settings().cache_dir)
    entries, objects = read_labels(folder, lexicon), read_boxes(folder, lexicon.key)
    words = sorted({tag for entry in entries for tag in entry.tags})
    tagger = siglip.build(embedder, lexicon, [Term(word) for word in words])
    for number, entry in enumerate(entries):
        scores = tagger.word_scores(Picture(None, *embedder.embed_picture(pixels_of(entry))))
        for word in tagger.selector.choose(scores.logits, limit=5):
            if true := objects.get((entry.id, lexicon.key(words[word]))):
                yield number % 2, (scores.cell_matches[word], scores.cells.plain), true


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=["fast", "accurate"])
    arguments = parser.parse_args()
    threadpool_limits(1, "blas")
    tags = [tag for model in arguments.models for tag in given_tags(arguments.folder, model)]
    figures = {
        (rule, half): summary([(box_around(*s, rule), true) for h, s, true in tags if h == half])
        for rule in RULES
        for half in (0, 1)
    }

    def best(*halves):
        def score(rule):
            return sum(
                figures[rule, h]["centre_in_object"] + figures[rule, h]["overlap"] for h in halves
            )

        return max(RULES, key=score)

    for half in (0, 1):
        print("held out:", best(1 - half), figures[best(1 - half), half])
    print("best:", best(0, 1))


if __name__ == "__main__":
    main()
