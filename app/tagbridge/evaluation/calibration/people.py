"""Fits the guard for people to an embedding model."""

from collections.abc import Iterable
from pathlib import Path

from tagbridge.evaluation import labels
from tagbridge.evaluation.datasets import Labelled
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.people import Guard, Wording
from tagbridge_models.people.fitting import fit_pictures, fit_texts
from tagbridge_models.people.guard import PictureBars
from tagbridge_models.people.wording import PERSON
from tagbridge_models.taggers import siglip

_SETS = ("coco", "met")


def fit(embedder: Embedder, data: Path) -> Guard:
    """`data` holds the labelled sets coco and met. It needs no picture of a primate."""
    lexicon, common = Lexicon.load(), siglip.default_vocabulary()
    vectors = siglip.embed_terms(embedder, common)
    guard = fit_texts(embedder, Wording(lexicon, common), common, vectors, PictureBars(0, 0))
    entries = [entry for name in _SETS for entry in labels.read_labels(data / name, lexicon)]
    people = of_people(entries, lexicon)
    return fit_pictures(guard, [embedder.embed_picture(labels.pixels_of(one)) for one in people])


def of_people(entries: Iterable[Labelled], lexicon: Lexicon) -> list[Labelled]:
    """The pictures with a tag for a person or for people."""

    def is_person(tag: str) -> bool:
        sense = lexicon.default_sense(tag) or ""
        return sense == "people.n.01" or PERSON in (sense, *lexicon.ancestors(sense))

    return [entry for entry in entries if any(map(is_person, entry.tags))]
