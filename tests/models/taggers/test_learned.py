"""`learned`, on embeddings that are made from the shipped word vectors."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge

from support import ROOT
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.errors import ModelUnavailableError, TrainingError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import learned, siglip
from tagbridge_models.taggers.base import Example, Picture
from tagbridge_models.taggers.learned.regression import fit_regression
from tagbridge_models.terms import Term

# Each kind of picture is catalogued under a word that says nothing of its looks.
CODES = ("hammer", "violin", "lemon", "castle")


@pytest.fixture(scope="module")
def embedder():
    return Embedder.open(DEFAULT_MODEL, ROOT / ".pytest_cache" / "runtime")


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.load()


@pytest.fixture(scope="module")
def train(embedder, lexicon):
    def train(examples, params=None, **options):
        params = params or learned.Params()
        options.setdefault("terms", [Term(code) for code in CODES])
        return learned.train(
            examples, params, lexicon, embedder=embedder, training_data="a test", **options
        )

    return train


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def pictures(kind, count, seed=0, shows=0):
    """Pictures of one kind have a cosine of about 0.8, and of different kinds about 0.4."""
    common, centre = (unit(np.random.default_rng(s).normal(size=768)) for s in (99, 100 + kind))
    noise = unit(np.random.default_rng([kind, seed]).normal(size=(count, 768)))
    return [Picture(embedding=row) for row in unit(common + centre + 0.7 * noise + shows)]


def examples_of(pictures, *tags, rejected=()):
    return [Example(lambda p=picture: p, tags, rejected=rejected) for picture in pictures]


def answers_of(pictures, *tags, rejected=()):
    return [replace(e, answered=tags) for e in examples_of(pictures, *tags, rejected=rejected)]


def catalogue(count):
    return [e for kind, code in enumerate(CODES) for e in examples_of(pictures(kind, count), code)]


def confidence(tagger, picture, tag):
    return expit(tagger.scores(picture)[[term.tag for term in tagger.terms].index(tag)])


def looks_of(word, embedder):
    zero_shot = siglip.ZeroShot.for_model(embedder)
    return 0.6 * unit(siglip.embed_terms(embedder, [Term(word)])[0] - zero_shot.centre)


@pytest.fixture(scope="module")
def tagger(train):
    return train(catalogue(10))


def test_learns_words_that_zero_shot_cannot_know(tagger, lexicon):
    for kind, code in enumerate(CODES):
        (tag,) = tagger.annotate(pictures(kind, 1, seed=1)[0]).tags
        assert tag.tag == code
        assert tag.synset in lexicon.senses(code)
        assert tag.confidence > 0.7


def test_tags_follow_scores_limit_and_blocking(tagger):
    (picture,) = pictures(0, 1, seed=1)
    tags = tagger.annotate(picture, limit=3, blocked={CODES[0]}).tags
    ranked = [tagger.terms[i].tag for i in np.argsort(-tagger.scores(picture))]
    assert [tag.tag for tag in tags] == ranked[1:]
    assert [tag.confidence for tag in tags] == sorted((t.confidence for t in tags), reverse=True)
    assert tagger.annotate(picture, blocked=CODES).tags == ()


def test_quality_is_measured_on_images_left_out(tagger, train):
    quality = tagger.info.quality
    assert (quality["held_out"], quality["f1"]) == (40, 1)
    assert quality["words"][0] == {"tag": "castle", "examples": 10, "precision": 1, "recall": 1}
    # Tags at random can be memorised, but not predicted.
    tags = np.random.default_rng(0).choice(CODES, 200).tolist()
    noise = [replace(e, tags=(tag,)) for e, tag in zip(catalogue(50), tags, strict=True)]
    assert train(noise).info.quality["precision"] < 0.4
    # Nor can a word's only example.
    terms = siglip.default_vocabulary()[:40]
    unique = [replace(e, tags=(t.tag,)) for e, t in zip(catalogue(10), terms, strict=True)]
    assert train(unique, terms=()).info.quality["recall"] < 0.2


def test_a_term_without_examples_keeps_its_zero_shot_score(train, embedder, lexicon):
    terms = [Term("tiger", uri="urn:tiger"), Term("Hammer", "hammer.n.02")]
    tagger = train(catalogue(10), terms=terms)
    assert [term.tag for term in tagger.terms] == ["tiger", "Hammer", "castle", "lemon", "violin"]
    assert (tagger.terms[1].synset, tagger.terms[0].uri) == ("hammer.n.02", "urn:tiger")
    (picture,) = pictures(7, 1, shows=looks_of("tiger", embedder))
    assert tagger.scores(picture)[0] == siglip.build(embedder, lexicon, terms).scores(picture)[0]
    assert tagger.annotate(picture).tags[0].tag == "tiger"


def test_answers_change_their_own_words_of_the_default_vocabulary_and_no_other(
    train, embedder, lexicon
):
    tigers, dogs = (pictures(7, 4, shows=looks_of(word, embedder)) for word in ("tiger", "dog"))
    answers = answers_of(tigers[1:], rejected=("tiger",)) + answers_of(dogs[1:], "dog")
    tagger, start = train(answers, terms=()), siglip.build(embedder, lexicon)
    assert tagger.terms == start.terms
    moved = tagger.scores(tigers[0]) - start.scores(tigers[0])
    assert {start.terms[word].tag for word in np.flatnonzero(moved)} == {"tiger", "dog"}
    assert confidence(tagger, tigers[0], "tiger") < confidence(start, tigers[0], "tiger")
    (boat,) = pictures(8, 1, shows=looks_of("sailboat", embedder))
    given, expected = ([t.tag for t in each.annotate(boat).tags] for each in (tagger, start))
    assert given == expected != []


def test_a_few_confirmations_teach_a_new_word_and_other_pictures_get_no_tag(train):
    sample = [p for kind in range(8) for p in pictures(kind, 5, seed=2)]
    tagger = train(answers_of(pictures(0, 5), "giraffe"), sample=sample)
    assert [tag.tag for tag in tagger.annotate(pictures(0, 1, seed=1)[0]).tags] == ["giraffe"]
    assert tagger.annotate(pictures(1, 1, seed=1)[0]).tags == ()


@pytest.mark.parametrize("given_as", [examples_of, answers_of])
@pytest.mark.parametrize("word", ["Zorbu", "Front", "violin"])
def test_a_word_that_marks_some_pictures_reaches_only_those_like_them(train, given_as, word):
    collection = [p for kind in range(10) for p in pictures(kind, 10, seed=2)]

    def kinds_given_it(marked):
        tagger = train(given_as(marked, word), sample=collection, collection_size=len(collection))
        unseen = {kind: pictures(kind, 1, seed=1)[0] for kind in range(10)}
        return [kind for kind, picture in unseen.items() if confidence(tagger, picture, word) > 0.5]

    assert kinds_given_it(collection[:6]) == [0]
    # One batch of files: the word says nothing of how a picture looks.
    assert kinds_given_it(collection[::5]) == []


def test_a_word_on_every_list_of_a_partial_catalogue_does_not_spread(train):
    listed = [
        example
        for kind in range(12)
        for example in examples_of(pictures(kind, 3), f"code {kind}", "Smith bequest")
    ]
    sample = [p for kind in range(12) for p in pictures(kind, 8, seed=2)]
    unseen = pictures(3, 1, seed=1)[0]
    partial = train(listed, sample=sample, collection_size=500)
    assert [tag.tag for tag in partial.annotate(unseen).tags] == ["code 3"]
    whole = train(listed, sample=sample, collection_size=40)
    assert confidence(whole, unseen, "Smith bequest") > 0.8


def test_a_strict_vocabulary_gets_no_new_word(train):
    terms = [Term("hammer"), Term("tiger")]
    assert train(catalogue(3), terms=terms, strict=True).terms[1:] == (Term("tiger", "tiger.n.02"),)
    assert len(train(catalogue(3), terms=[Term("tiger")], strict=True).terms) == 1


def test_a_rejection_weighs_more_than_a_missing_tag(train, embedder):
    *seen, new = pictures(7, 4, shows=looks_of("tiger", embedder) / 1.5)

    def tiger_after(*more):
        return confidence(train([*catalogue(5), *more], terms=[Term("tiger")]), new, "tiger")

    before = tiger_after()
    assert tiger_after(*examples_of(seen, CODES[0])) == pytest.approx(before, rel=0.01)
    assert tiger_after(*examples_of(seen, rejected=("Tigers",))) < 0.5 < before


def test_confidence_is_the_share_of_like_images_that_carry_the_tag(train):
    examples = catalogue(100)
    examples[:100] = [
        replace(e, tags=(*e.tags, "dog")) if i < 40 else e for i, e in enumerate(examples[:100])
    ]
    tagger = train(examples)
    found = [confidence(tagger, picture, "dog") for picture in pictures(0, 50, seed=1)]
    assert np.mean(found) == pytest.approx(0.4, abs=0.1)
    assert confidence(tagger, pictures(1, 1, seed=1)[0], "dog") < 0.05


def test_two_copies_of_one_image_are_enough(train):
    (picture,) = pictures(0, 1)
    tagger = train(examples_of([picture, picture], "dog"))
    assert confidence(tagger, picture, "dog") > 0.5 > confidence(tagger, pictures(1, 1)[0], "dog")


def test_a_file_restores_the_same_tagger(tagger, train, lexicon, embedder):
    file = ModelFile.from_bytes(tagger.to_file().to_bytes())
    restored, (picture,) = learned.load(file, lexicon), pictures(2, 1, seed=1)
    assert file.manifest["embedding_model"] == embedder.identity
    assert (restored.info, restored.terms) == (tagger.info, tagger.terms)
    assert restored.annotate(picture) == tagger.annotate(picture)
    assert train(catalogue(10)).info.version == tagger.info.version
    assert train(catalogue(9)).info.version != tagger.info.version
    with pytest.raises(ModelUnavailableError, match="not a `learned` model"):
        learned.load(ModelFile({"name": "sc-ct"}, {}), lexicon)


def test_only_the_commonest_tags_are_learned(train):
    examples = catalogue(3) + examples_of(pictures(1, 2, seed=1), "violin", "dog")
    tagger = train(examples, learned.Params(max_words=1), terms=[Term("tiger")])
    assert [term.tag for term in tagger.terms] == ["tiger", "violin"]


def test_many_images_need_neither_a_larger_model_nor_all_embeddings_at_once(train, monkeypatch):
    monkeypatch.setattr(learned.training, "_MOST_HELD_OUT", 200)
    examples = catalogue(50) * 150 + examples_of(pictures(7, 3), "dog")
    tracemalloc.start()
    tagger = train(examples, learned.Params(landmarks=60))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(examples) * 768 * 4
    assert tagger.model.lists.regression.landmarks.shape == (60, 768)
    assert tagger.annotate(pictures(3, 1, seed=1)[0]).tags[0].tag == CODES[3]
    assert tagger.annotate(pictures(7, 1, seed=1)[0], limit=1).tags[0].tag == "dog"


def test_progress_ends_complete_and_can_stop_training(train):
    steps = []
    train(catalogue(2), progress=lambda *step: steps.append(step))
    assert steps[-1][0] == steps[-1][1]
    with pytest.raises(ZeroDivisionError):
        train(catalogue(2), progress=lambda *_: 1 / 0)


def test_too_little_data_and_bad_parameters_are_refused():
    examples = catalogue(1)[:1] + examples_of(pictures(0, 5))
    with pytest.raises(
        TrainingError, match="at least 2 images with human tags or rejections, and found 1"
    ):
        learned.check(examples, learned.Params())
    with pytest.raises(TrainingError, match="ridge must be between"):
        learned.Params(ridge=float("nan"))


@pytest.mark.parametrize("landmarks", [40, 20])
def test_regression_and_leaving_out_agree_with_scikit_learn(landmarks):
    rng = np.random.default_rng(0)
    # The second half repeats the first, so 20 landmarks lose nothing.
    images = np.tile(unit(rng.normal(size=(20, 16)) + 0.5), (2, 1))
    targets = rng.choice([0, 0, 1, -1], (40, 3)).astype(np.float32)
    model, left_out = fit_regression(
        lambda numbers: images[list(numbers)],
        csr_array(targets),
        landmarks=range(landmarks),
        held_out=5,
        sharpness=2,
        ridge=0.2,
        tick=lambda: None,
    )
    oracle = KernelRidge(alpha=0.2, kernel="rbf", gamma=model.gamma / 2)
    expected = oracle.fit(images, targets).predict(images)
    np.testing.assert_allclose(model.predict(images), expected, atol=0.005)
    for row, found in enumerate(left_out):
        oracle.fit(np.delete(images, row, 0), np.delete(targets, row, 0))
        np.testing.assert_allclose(found, oracle.predict(images[[row]])[0], atol=0.005)
