"""The `sc-ct` tagger: training on drawn pictures, and the shipped model on real ones."""

import csv
import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from support import dataset
from tagbridge.formats.images import decode
from tagbridge_models.errors import ModelUnavailableError, TrainingError
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.generative import categoriser
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import sc_ct
from tagbridge_models.taggers.base import Example, Picture
from tagbridge_models.taggers.sc_ct.categories import by_category
from tagbridge_models.taggers.sc_ct.tags import TagModel
from tagbridge_models.terms import Term

SCENES = {
    "sunset": ((220, 90, 30), ("sun", "sky")),
    "sea": ((30, 80, 200), ("water", "sky")),
    "forest": ((30, 140, 50), ("tree", "plants")),
}
QUICK = sc_ct.Params(palette_size=8, max_order=3)


def scene(name, seed=99):
    noise = np.random.default_rng(seed).normal(0, 15, (16, 24, 3)).repeat(2, 0).repeat(2, 1)
    return Picture(np.clip(SCENES[name][0] + noise, 0, 255).astype(np.uint8))


def examples(name, count=8, *, tags=True, category=True):
    labels = (SCENES[name][1] if tags else (), name if category else None)
    return [Example(lambda seed=seed: scene(name, seed), *labels) for seed in range(count)]


def collection(**options):
    return [example for name in SCENES for example in examples(name, **options)]


def tags_of(tagger, picture, **options):
    return [scored.tag for scored in tagger.annotate(picture, **options).tags]


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.load()


@pytest.fixture(scope="module")
def train(lexicon):
    def train(examples, params=QUICK, **options):
        return sc_ct.train(examples, params, lexicon, training_data="drawn scenes", **options)

    return train


@pytest.fixture(scope="module")
def shipped(lexicon):
    return sc_ct.load(ModelFile.load(SHIPPED / "sc-ct.npz"), lexicon)


@pytest.mark.parametrize(
    "params",
    [QUICK, replace(sc_ct.PAPER, pool=1), replace(QUICK, fusion="sc"), replace(QUICK, fusion="ct")],
)
def test_each_form_learns_and_survives_its_file(train, lexicon, params):
    tagger = train(collection(), params)
    again = sc_ct.load(ModelFile.from_bytes(tagger.to_file().to_bytes()), lexicon)
    assert again.info == tagger.info
    json.dumps(asdict(tagger.info))
    for name, (_, tags) in SCENES.items():
        annotation = tagger.annotate(scene(name), limit=2)
        assert annotation.categories[0].category == name
        assert {scored.tag for scored in annotation.tags} == set(tags)
        assert again.annotate(scene(name), limit=2) == annotation


def test_training_is_repeatable_and_the_version_follows_the_model(train):
    first = train(collection())
    assert train(collection()).to_file().to_bytes() == first.to_file().to_bytes()
    assert train(collection(), replace(QUICK, seed=1)).info.version != first.info.version
    assert first.info.params["working_size"] == 48
    assert (first.info.quality["held_out"], first.info.quality["recall"]) == (3, 1)


def test_categories_alone_give_their_names_as_tags(train):
    assert tags_of(train(collection(tags=False)), scene("sea"))[0] == "sea"


def test_tags_alone_form_categories(train):
    tagger = train(collection(category=False))
    assert set(tagger.categories) == {"sun, sky", "water, sky", "tree, plants"}
    assert set(tags_of(tagger, scene("forest"), limit=2)) == {"tree", "plants"}


def test_a_mixed_collection_uses_every_labelled_image():
    mixed = [
        *examples("sea", 4),
        *examples("sea", 2, category=False),
        *examples("sea", 1, tags=False),
        *examples("sunset", 3, tags=False),
        *examples("forest", 5, category=False),
        *examples("forest", 9, tags=False, category=False),
    ]
    sizes = {name: len(group) for name, group in by_category(mixed, seed=0).items()}
    assert sizes == {"sea": 7, "sunset": 3, "tree, plants": 5}


def test_a_category_s_name_takes_the_spelling_of_an_equal_tag(train):
    named = [replace(each, category="Trees") for each in examples("sea", tags=False)]
    assert [term.tag for term in train(examples("forest") + named).terms] == ["plants", "tree"]


def test_a_user_s_sense_is_kept(train):
    tagger = train(collection(), terms=[Term("Plant", "plant.n.01", description="a factory")])
    assert Term("plants", "plant.n.01", description="a factory") in tagger.terms


def test_validation_images_tune_but_are_not_learned(train):
    validation = [replace(each, tags=("boat",)) for each in examples("sea", 5)]
    tagger = train(collection(), validation=validation)
    assert (tagger.info.quality["held_out"], tagger.info.quality["recall"]) == (5, 0)
    assert "boat" not in [term.tag for term in tagger.terms]


def test_several_orders_equal_separate_trainings(train, lexicon):
    taggers = sc_ct.train_orders(collection(), QUICK, lexicon, [1, 3], training_data="drawn scenes")
    separate = [train(collection(), replace(QUICK, max_order=order)) for order in (1, 3)]
    assert [tagger.info for tagger in taggers] == [tagger.info for tagger in separate]


def test_flat_pictures_in_categories_of_one_can_be_learned(train):
    pictures = [Picture(np.full((1, 1, 3), (25 * i, 0, 0), np.uint8)) for i in range(10)]
    tagger = train([Example(lambda p=p: p, category=f"red {i}") for i, p in enumerate(pictures)])
    assert [tags_of(tagger, picture)[0] for picture in pictures] == list(tagger.categories)


def test_progress_rises_to_its_total_and_can_stop_training(train):
    reports = []
    train(collection(), progress=lambda done, total: reports.append(done / total))
    assert reports == sorted(reports)
    assert reports[-1] == 1
    assert np.diff(reports).max() < 0.1

    def stop(done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train(collection(), progress=stop)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (collection(count=3), "at least 10 images with tags or a category, and there are 9"),
        (collection(tags=False, category=False), "there are 0"),
        (examples("sea", 12), "at least 2 categories"),
        (examples("sea", 12, category=False), "at least 2 categories"),
        ([Example(None, category=str(i)) for i in range(2001)], "at most 2000"),
    ],
)
def test_unfit_data_is_refused_with_what_is_needed(given, message):
    with pytest.raises(TrainingError, match=message):
        sc_ct.check(given, QUICK)


@pytest.mark.parametrize(
    "values", [{"max_order": 0}, {"epsilon": float("nan")}, {"a1": 0.9, "a2": 0.2}, {"beta": "x"}]
)
def test_bad_parameters_are_named(values):
    with pytest.raises(TrainingError, match=next(iter(values))):
        sc_ct.Params(**values)


def test_a_foreign_or_incomplete_file_is_refused(shipped, lexicon):
    for file in (ModelFile({"tagger": "bhmmm"}, {}), replace(shipped.to_file(), arrays={})):
        with pytest.raises(ModelUnavailableError):
            sc_ct.load(file, lexicon)


def test_equations_10_and_11(lexicon):
    terms = (Term("tiger", "tiger.n.02"), Term("lion", "lion.n.01"), Term("f-16"))
    model = TagModel(terms, np.float32([[1, 1, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]]), lexicon)
    relevance = model.relevance(np.array([1.0, 2, 1]), np.arange(3), (0.4, 0.2, 0.4))
    # Tiger and lion are 2 apart and each is 24 from the unknown word, so d_tot is 100.
    congruity = 100 / (100 + 3 * np.array([26, 26, 48]))
    saliency = np.log(4 / np.array([4, 2, 3])) / np.log(4)
    expected = 0.4 * np.array([1, 2, 1]) + 0.2 * saliency + 0.4 * congruity
    np.testing.assert_allclose(relevance.scores, expected)
    assert relevance.chosen(0.6).tolist() == [1]
    assert model.congruity(np.array([2])).tolist() == [0.5]


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3), (300, 200)])
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 0, 0), (255, 255, 255)])
def test_odd_pictures_get_finite_scores(shipped, size, colour):
    picture = Picture(np.full((*size, 3), colour, np.uint8))
    assert np.isfinite(shipped.scores(picture)).all()
    annotation = shipped.annotate(picture)
    assert annotation.tags
    json.dumps(asdict(annotation), allow_nan=False)


def test_limit_and_blocked(shipped):
    picture = scene("forest")
    annotation = shipped.annotate(picture, limit=10_000)
    ranked = [scored.tag for scored in annotation.tags]
    confidences = [scored.confidence for scored in annotation.tags]
    assert len(ranked) == len(shipped.terms)
    assert confidences == sorted(confidences, reverse=True)
    assert ranked[0] == shipped.terms[shipped.scores(picture).argmax()].tag
    assert tags_of(shipped, picture, limit=3, blocked={ranked[0]}) == ranked[1:4]
    assert ranked[0] not in tags_of(shipped, picture, blocked={ranked[0]})


def test_segmentation_paints_in_palette_colours(shipped):
    pixels = scene("sea").pixels.repeat(4, axis=0).repeat(4, axis=1)
    painted = shipped.segmentation(pixels)
    assert 1 < len(np.unique(painted.reshape(-1, 3), axis=0)) <= shipped.params.palette_size
    assert np.abs(painted.astype(int) - pixels).mean() < 30


@pytest.fixture(scope="module")
def corel():
    """Every other test photo, with its labels."""
    folder = dataset("corel5k")
    with (folder / "labels.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"][::2]
    return [(decode(folder / "images" / row["image"]).pixels, row) for row in rows]


def test_the_shipped_model_on_photos_it_has_not_seen(shipped, corel):
    figures = []
    for pixels, row in corel:
        annotation, truth = shipped.annotate(Picture(pixels)), row["tags"].split("|")
        right = [scored.tag in truth for scored in annotation.tags]
        confidence = np.mean([scored.confidence for scored in annotation.tags])
        best = annotation.categories[0].category == row["category"]
        figures.append((best, len(right), np.mean(right), sum(right) / len(truth), confidence))
    accuracy, count, precision, recall, confidence = np.mean(figures, axis=0)
    assert accuracy >= 0.5
    assert 6.5 <= count <= 7.5
    assert precision >= 0.22
    assert recall >= 0.44
    assert confidence == pytest.approx(precision, abs=0.04)


def test_screening_keeps_the_top_category(shipped, corel, monkeypatch):
    monkeypatch.setattr(categoriser, "SCREEN_ABOVE", 0)
    monkeypatch.setattr(categoriser, "SHORTLIST", 5)
    for pixels, _ in corel[::5]:
        features = shipped.features(pixels)
        exact = shipped.categoriser.exact_evidence(features)
        screened = shipped.categoriser.evidence(features, "score")
        assert (screened[0] != exact[0]).sum() > 40
        best = shipped.categoriser.fusion.logits(np.stack([exact, screened]), "score").argmax(1)
        assert best[0] == best[1]
