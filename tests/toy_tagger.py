"""A whole tagger in one module: it learns each word's mean colour."""

from dataclasses import dataclass

import numpy as np

from tagbridge_models.files import ModelFile
from tagbridge_models.taggers.base import Annotation, ScoredTag, TaggerInfo
from tagbridge_models.taggers.common import version_of
from tagbridge_models.terms import Term


@dataclass(frozen=True)
class Params:
    reach: float = 100.0


class Toy:
    def __init__(self, file):
        self.file = file
        untested = {"precision": 0, "recall": 0, "f1": 0, "held_out": 0, "words": []}
        self.info = TaggerInfo("toy", version_of(file), "colours", quality=untested)
        self.terms = [Term(word) for word in file.manifest["words"]]

    def scores(self, picture):
        offsets = self.file.arrays["colours"] - picture.pixels.mean(axis=(0, 1))
        return np.exp(-np.linalg.norm(offsets, axis=1) / self.file.manifest["reach"])

    def annotate(self, picture, **options):
        scores = self.scores(picture)
        return Annotation((ScoredTag(self.terms[scores.argmax()].tag, float(scores.max())),))

    def to_file(self):
        return self.file


def load(file, lexicon):
    return Toy(file)


def check(examples, params):
    pass


def train(examples, params, lexicon, **options):
    colours = {tag: e.load().pixels.mean(axis=(0, 1)) for e in examples for tag in e.tags}
    manifest = {"words": list(colours), "reach": params.reach}
    return Toy(ModelFile(manifest, {"colours": np.array(list(colours.values()))}))
