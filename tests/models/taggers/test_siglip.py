"""The zero-shot tagger, on the real model."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logsumexp

from support import ROOT, dataset
from tagbridge.formats.images import decode
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.embedding.record import shipped_records
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.siglip import plainness
from tagbridge_models.taggers.siglip.selection import MOST_TAGS, Selector
from tagbridge_models.terms import Term

DEFAULT = {term.tag: term for term in siglip.default_vocabulary()}


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.load()


@pytest.fixture(scope="module")
def embedder():
    return Embedder.open(DEFAULT_MODEL, ROOT / ".pytest_cache" / "runtime")


@pytest.fixture(scope="module")
def tagger(embedder, lexicon):
    return siglip.build(embedder, lexicon)


@pytest.fixture(scope="module")
def giraffe(embedder):
    folder = dataset("coco")
    with (folder / "labels.csv").open(encoding="utf-8") as stream:
        name = next(row["image"] for row in csv.DictReader(stream) if "giraffe" in row["tags"])
    return Picture(None, *embedder.embed_picture(decode(folder / "images" / name).pixels))


def tags(annotation):
    return [tag.tag for tag in annotation.tags]


def test_the_default_vocabulary_is_large_and_sound(lexicon):
    terms = siglip.default_vocabulary()
    assert len({term.synset for term in terms}) >= 2500
    assert len({lexicon.key(term.tag) for term in terms}) == len(terms)
    assert [term for term in terms if not lexicon.has_sense(term.synset)] == []
    assert [term for term in terms if term.parent and term.parent not in DEFAULT] == []


@pytest.mark.parametrize(
    ("tag", "kind"),
    [
        ("tiger", "animal.n.01"),
        ("crane", "bird.n.01"),
        ("dolphin", "mammal.n.01"),
        ("oak", "tree.n.01"),
        ("plate", "tableware.n.01"),
        ("gondola", "boat.n.01"),
    ],
)
def test_ambiguous_words_have_the_pictured_sense(lexicon, tag, kind):
    assert kind in lexicon.ancestors(DEFAULT[tag].synset)


def test_the_shipped_vectors_belong_to_the_list_and_the_model(embedder, lexicon):
    prompts = [siglip.prompt(term.tag, term.description) for term in DEFAULT.values()]
    for record in shipped_records().values():
        assert list(record.vocabulary.texts) == prompts, "run scripts/build_vocabulary.py"
    assert np.array_equal(np.load(plainness.COUNTS_PATH), plainness.count(lexicon))
    shipped = embedder.record.vocabulary
    rows = [0, shipped.rows["crane (bird)"], len(prompts) - 1]
    fresh = embedder.embed_texts([prompts[row] for row in rows])
    assert (fresh * shipped.vectors[rows]).sum(axis=1).min() > 0.99


def test_default_tags_are_right_and_explained(tagger, giraffe):
    found = tagger.annotate(giraffe).tags
    assert "giraffe" in [tag.tag for tag in found]
    assert len(found) <= MOST_TAGS
    assert [tag.confidence for tag in found] == sorted((t.confidence for t in found), reverse=True)
    for tag in found:
        assert expit(sum(tag.parts.values())) == pytest.approx(tag.confidence, abs=1e-5)
    assert "giraffe" not in tags(tagger.annotate(giraffe, limit=20, blocked={"giraffe"}))


def test_a_small_vocabulary_may_give_no_tag(embedder, lexicon, giraffe):
    absent = siglip.build(embedder, lexicon, [Term("piano"), Term("submarine"), Term("pizza")])
    assert tags(absent.annotate(giraffe)) == []
    assert len(absent.annotate(giraffe, limit=5).tags) == 3


def test_confidence_does_not_depend_on_the_other_terms(embedder, lexicon, tagger, giraffe):
    words = ["giraffe", "zebra", "piano"]
    one, three = (siglip.build(embedder, lexicon, [*map(Term, words[:n])]) for n in (1, 3))
    assert one.scores(giraffe)[0] == pytest.approx(three.scores(giraffe)[0], abs=1e-4)
    giraffe = replace(giraffe, cells=None)
    batch = tagger.zero_shot.logits(giraffe.embedding[None], three.vectors)[0]
    assert batch + three.prior == pytest.approx(three.scores(giraffe), abs=1e-4)


def test_an_own_word_in_a_crowded_region_needs_more_evidence(embedder, lexicon):
    terms = [Term("beagle"), Term("sky"), Term("钢琴"), Term("xq-77")]
    beagle, sky, *unknown = siglip.build(embedder, lexicon, terms).prior
    assert beagle < sky and max(unknown) < min(sky, 0.3)


def test_log_odds_follow_the_documented_formula(tagger, giraffe):
    zero_shot, image = tagger.zero_shot, giraffe.embedding.astype(float)
    field, text, w = zero_shot.field.astype(float), zero_shot.field[7], zero_shot.weights
    offset = text - field.mean(axis=0)
    direction = offset / np.linalg.norm(offset)
    expected = (
        w.match * image @ direction
        + w.commonness * zero_shot.background @ direction
        + w.specificity * np.linalg.norm(offset)
        + w.competition * (logsumexp(100 * field @ image) / 100 - (field @ image).mean())
        + w.intercept
    )
    found = zero_shot.logits(giraffe.embedding[None], text[None])
    assert found[0, 0] == pytest.approx(expected, abs=1e-3)


def test_log_odds_with_cells_follow_the_documented_formula(tagger, giraffe):
    zero_shot, image, cells = tagger.zero_shot, giraffe.embedding, giraffe.cells.vectors()
    field, text = zero_shot.field.astype(float), zero_shot.field[7]
    offset = text - field.mean(axis=0)
    direction = offset / np.linalg.norm(offset)

    def competition(vector):
        return logsumexp(100 * field @ vector) / 100 - (field @ vector).mean()

    features = {
        "match": image @ direction,
        "cell_match": np.sort(cells @ direction)[-4:].mean(),
        "commonness": zero_shot.background @ direction,
        "cell_commonness": zero_shot.cell_background @ direction,
        "specificity": np.linalg.norm(offset),
        "competition": competition(image),
        "cell_competition": np.mean([competition(cell) for cell in cells[4::5]]),
        "intercept": 1,
    }
    expected = sum(zero_shot.constants["cells"][name] * value for name, value in features.items())
    alone = zero_shot.score(giraffe, text[None], zero_shot.word_features(text[None]))
    among_all = zero_shot.score(giraffe, zero_shot.field, tagger.words)
    assert (alone.logits[0], among_all.logits[7]) == pytest.approx((expected, expected), abs=1e-3)


def test_an_own_vocabulary_works_in_any_language_and_survives_a_file(embedder, lexicon, giraffe):
    terms = [Term("jirafa", synonyms=("giraffe",)), Term("钢琴"), Term("Tigers", uri="urn:x")]
    built = siglip.build(embedder, lexicon, terms)
    assert tags(built.annotate(giraffe)) == ["jirafa"]
    assert [term.synset for term in built.terms] == ["giraffe.n.01", None, "tiger.n.02"]
    loaded = siglip.load(ModelFile.from_bytes(built.to_file().to_bytes()), lexicon)
    assert (loaded.info, loaded.terms) == (built.info, built.terms)
    assert loaded.annotate(giraffe) == built.annotate(giraffe)
    assert siglip.build(embedder, lexicon, terms[2:]).info.version != built.info.version


def test_another_model_keeps_its_own_field(tagger, embedder, lexicon, giraffe):
    other = siglip.ZeroShot.from_arrays("other", {"field": -tagger.vectors})
    built = siglip.build(embedder, lexicon, zero_shot=other)
    loaded = siglip.load(built.to_file(), lexicon)
    assert np.array_equal(loaded.scores(giraffe), built.scores(giraffe))
    assert loaded.info.version != tagger.info.version
    with pytest.raises(ModelUnavailableError, match="lacks the vectors"):
        siglip.load(replace(built.to_file(), arrays={}), lexicon)


def choose(tagger, lexicon, logits, terms=None, **options):
    """Select among default words, or among `terms` that borrow those words' vectors."""
    vectors = tagger.vectors[[list(DEFAULT).index(word) for word in logits]]
    terms = terms or [DEFAULT[word] for word in logits]
    selector = Selector.build(terms, vectors, lexicon, tagger.zero_shot.centre)
    chosen = selector.choose(np.array([*logits.values()], np.float32), **options)
    return [terms[index].tag for index in chosen]


@pytest.mark.parametrize(
    ("logits", "expected"),
    [
        ({"beagle": 4, "dog": 3, "animal": 2, "sofa": 1}, ["beagle", "dog", "sofa"]),
        ({"animal": 4, "dog": 3, "beagle": 2, "sofa": 1}, ["dog", "beagle", "sofa"]),
        ({"surfing": 3, "surfer": 2, "wave": 1}, ["surfing", "wave"]),
        ({"teapot": 3, "coffeepot": 1}, ["teapot"]),
        ({"dog": 1, "beagle": -1}, ["dog"]),
    ],
)
def test_tags_are_varied(tagger, lexicon, logits, expected):
    assert choose(tagger, lexicon, logits) == expected


def test_own_synonyms_and_parents_count(tagger, lexicon):
    logits = {"sofa": 4, "wave": 3, "piano": 2, "pizza": 1}
    chain = [Term("a", parent="b"), Term("b", parent="c"), Term("c"), Term("d", synonyms=("A",))]
    assert choose(tagger, lexicon, logits, chain) == ["a", "b"]
    loop = [Term("a", parent="b"), Term("b", parent="a"), Term("c", parent="c"), Term("d")]
    assert choose(tagger, lexicon, logits, loop) == ["a", "b", "c", "d"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), limit=st.integers(1, 200), kept=st.integers(0, 4000))
def test_a_limit_is_filled_with_allowed_tags_in_order(tagger, seed, limit, kept):
    logits = np.random.default_rng(seed).normal(size=len(DEFAULT)).astype(np.float32)
    blocked = set(list(DEFAULT)[kept:])
    chosen = tagger.selector.choose(logits, limit=limit, blocked=blocked)
    assert len(set(chosen)) == len(chosen) == min(limit, kept)
    assert all(index < kept for index in chosen)
    assert np.all(np.diff(logits[chosen]) <= 0)


def test_things_get_boxes_and_scenes_do_not(tagger, giraffe):
    scores, place = tagger.word_scores(giraffe), list(DEFAULT).index
    things = ["giraffe", "sky", "angel", "statue", "snow"]
    scenes = ["kitchen", "winter", "painting", "landscape", "skiing", "city"]
    assert [word for word in things + scenes if scores.box(place(word))] == things
    assert tagger.word_scores(replace(giraffe, cells=None)).box(place("giraffe")) is None
