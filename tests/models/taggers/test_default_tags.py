"""The default tags on real pictures, against model-labelled verdicts that no fit has seen."""

import csv

import pytest

from support import ROOT, dataset
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.formats.images import decode
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


VERDICTS = rows(ROOT / "benchmarks" / "default-tags.csv")


@pytest.fixture(scope="module")
def tagged():
    """Every second judged picture's row and tags."""
    paths = [dataset(row["set"]) / "images" / row["image"] for row in VERDICTS[::2]]
    embedder = CachingEmbedder.open("fast", ROOT / ".pytest_cache" / "runtime")
    tagger = siglip.build(embedder, Lexicon.load())
    pictures = (Picture(None, *embedder.embed_picture(decode(path).pixels)) for path in paths)
    found = [{tag.tag for tag in tagger.annotate(picture).tags} for picture in pictures]
    return list(zip(VERDICTS[::2], found, strict=True))


def test_no_judged_picture_took_part_in_the_fit():
    fitted = rows(ROOT / "app" / "tagbridge" / "evaluation" / "calibration" / "judgements.csv")
    assert not {(r["set"], r["image"]) for r in fitted} & {(r["set"], r["image"]) for r in VERDICTS}


def test_most_tags_are_worth_keeping(tagged):
    """Tags without a verdict count as wrong, and other processors give a few of those."""
    given = sum(len(tags) for _, tags in tagged)
    kept = sum(len(tags & set(row["right"].split("|"))) for row, tags in tagged)
    assert given >= 5 * len(tagged) and kept >= 0.85 * given


def test_paintings_are_tagged_by_their_subjects(tagged):
    paintings = [tags for row, tags in tagged if row["set"] == "met"]
    assert paintings and not any({"painting", "oil painting", "bush"} & tags for tags in paintings)
