"""The `bhmmm` tagger: training on drawn pictures, and the shipped model on real ones."""

import csv
import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from support import dataset
from tagbridge.formats.images import decode
from tagbridge_models.errors import ModelUnavailableError, TrainingError
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import bhmmm
from tagbridge_models.taggers.base import Example, Picture
from tagbridge_models.terms import Term

LEXICON = Lexicon.load()
COLOURS = {"Tigers": (230, 130, 20), "palm": (20, 150, 60), "f-16": (120, 130, 220)}
QUICK = bhmmm.Params(blobs=24, working_size=32, components=3)


def picture(tag, seed=100):
    pixels = np.random.default_rng(seed).normal(COLOURS[tag], 10, (24, 32, 3))
    return Picture(pixels.clip(0, 255).astype(np.uint8))


EXAMPLES = [
    Example(lambda tag=tag, seed=seed: picture(tag, seed), (tag,))
    for tag in COLOURS
    for seed in range(20)
]


def train(examples=EXAMPLES, params=QUICK, **options):
    return bhmmm.train(examples, params, LEXICON, training_data="drawn", **options)


@pytest.fixture(scope="module")
def tagger():
    return train()


@pytest.fixture(scope="module")
def shipped():
    return bhmmm.load(ModelFile.load(SHIPPED / "bhmmm.npz"), LEXICON)


@pytest.mark.parametrize("estimate", ["mean", "mode"])
@pytest.mark.parametrize("prior", ["none", "two-level", "multi-level"])
def test_every_form_learns_the_tags(prior, estimate):
    tagger = train(params=replace(QUICK, prior=prior, estimate=estimate))
    for tag in COLOURS:
        assert tagger.annotate(picture(tag)).tags[0].tag == tag


def test_an_annotation_is_ordered_explained_and_can_be_blocked(tagger):
    image = picture("Tigers")
    (sure,) = tagger.annotate(image).tags
    assert (sure.tag, sure.synset) == ("Tigers", "tiger.n.02")
    first, second, third = tagger.annotate(image, limit=9).tags
    assert first.confidence > 0.8 > 0.2 > second.confidence >= third.confidence
    assert first.parts["log_likelihood"] > second.parts["log_likelihood"]
    assert first.parts["score"] == tagger.scores(image).max()
    assert tagger.annotate(image, limit=2, blocked={"Tigers"}).tags == (second, third)
    assert tagger.annotate(image, blocked={"Tigers"}).tags == ()


def test_quality_is_measured_on_images_that_were_held_out(tagger):
    quality = tagger.info.quality
    assert (quality["held_out"], quality["f1"]) == (9, 1.0)
    assert sum(word["examples"] for word in quality["words"]) == 9
    own_tags = [replace(example, tags=(f"tag {n}",)) for n, example in enumerate(EXAMPLES)]
    remembered = train(own_tags)
    assert remembered.info.quality["recall"] == 0
    assert len(remembered.terms) == len(EXAMPLES)


def test_a_saved_model_is_the_same_model(tagger):
    loaded = bhmmm.load(ModelFile.from_bytes(tagger.to_file().to_bytes()), LEXICON)
    assert loaded.annotate(picture("palm"), limit=3) == tagger.annotate(picture("palm"), limit=3)
    assert json.dumps(asdict(loaded.info), sort_keys=True) == json.dumps(
        asdict(tagger.info), sort_keys=True
    )
    assert train().info.version == tagger.info.version
    assert train(params=replace(QUICK, seed=1)).info.version != tagger.info.version


def test_another_or_an_incomplete_file_is_refused(tagger):
    with pytest.raises(ModelUnavailableError, match="does not hold a bhmmm"):
        bhmmm.load(ModelFile.load(SHIPPED / "lexicon.npz"), LEXICON)
    with pytest.raises(ModelUnavailableError, match="incomplete"):
        bhmmm.load(ModelFile(tagger.to_file().manifest, {}), LEXICON)


def test_the_users_vocabulary_sets_a_sense():
    terms = train(terms=[Term("Palms", "palm.n.01", description="of a hand")]).terms
    assert Term("palm", "palm.n.01", description="of a hand") in terms


def test_progress_rises_to_its_total_and_can_stop_training():
    reports = []
    train(progress=lambda done, total: reports.append((done, total)))
    assert reports == sorted(reports)
    assert reports[-1][0] == reports[-1][1] == reports[0][1]

    def stop(done, total):
        if done > 2 * len(EXAMPLES):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(progress=stop)


def test_too_little_data_is_refused_without_loading_a_picture():
    tagged, untagged = Example(None, ("cat",)), Example(None)
    with pytest.raises(TrainingError, match="at least 10 images with tags, and there are 9"):
        train([tagged] * 9 + [untagged] * 5)
    with pytest.raises(TrainingError, match="all tagged alike"):
        train([tagged] * 10)


@pytest.mark.parametrize(
    "wrong", [{"components": 0}, {"smoothing": float("nan")}, {"prior": "flat"}, {"seed": -1}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(TrainingError, match=f"^{next(iter(wrong))} must be"):
        bhmmm.Params(**wrong)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 3)])
def test_blank_pictures_of_any_shape_train_and_score(shape, shipped):
    blank = Picture(np.full((*shape, 3), 255, np.uint8))
    tagger = train([Example(lambda: blank, (tag,)) for tag in ["a", "b"] * 5])
    assert np.isfinite(tagger.scores(blank)).all()
    assert np.isfinite(shipped.scores(blank)).all()


def test_the_shipped_model_passes_the_paper_and_knows_how_sure_it_is(shipped):
    assert shipped.info.params == asdict(bhmmm.Params())
    folder = dataset("corel5k")
    with (folder / "labels.csv").open() as lines:
        rows = [row for row in csv.DictReader(lines) if row["split"] == "test"]
    words = sorted({tag for row in rows for tag in row["tags"].split("|")})
    true, proposed, outcomes = [], [], []
    for row in rows:
        own = row["tags"].split("|")
        image = Picture(decode(folder / "images" / row["image"]).pixels)
        tags = shipped.annotate(image, limit=5).tags
        true.append(np.isin(words, own))
        proposed.append(np.isin(words, [scored.tag for scored in tags]))
        outcomes += [(scored.confidence, scored.tag in own) for scored in tags]
    right = np.sum(np.logical_and(true, proposed), axis=0)
    present, given = np.sum(true, axis=0), np.sum(proposed, axis=0)
    assert len(words) == 263
    assert np.mean(right / np.maximum(given, 1)) > 0.142
    assert np.mean(right / present) > 0.225
    assert np.count_nonzero(right) > 122
    assert np.mean(2 * right / (present + given)) >= 0.20
    for third in np.array_split(np.array(sorted(outcomes, key=lambda pair: pair[0])), 3):
        confidence, accuracy = third.mean(axis=0)
        assert confidence == pytest.approx(accuracy, abs=0.06)
