"""The shipped lexicon: keys, senses, phrases and bags of words."""

import csv
import hashlib
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import dataset
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon import MAX_DISTANCE, Lexicon, choose_senses, telling_nouns
from tagbridge_models.lexicon.hierarchy import concept_hierarchy
from tagbridge_models.lexicon.tables import WordTable, pack_words

LEXICON = Lexicon.load()
PIECES = ["cats", "Men", "of", "and", "s", "es", " ", " ", "-", "_", "’", "ß", "İ", "\u0301", "ﬁ"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Cats", "cat"),
        ("Men", "man"),
        ("Women", "woman"),
        ("Boys", "boy"),
        ("Children", "child"),
        ("Oxen", "ox"),
        ("leaves", "leaf"),
        ("buses", "bus"),
        ("skies", "sky"),
        ("cookies", "cookie"),
        ("ruins", "ruin"),
        ("Queens", "queen"),
        ("TVs", "tv"),
        ("close-ups", "close-up"),
        (" Polar_Bears\t", "polar bear"),
        ("red  cars", "red car"),
        ("Coats of Arms", "coat of arms"),
        ("Mothers and Children", "mother and child"),
        (unicodedata.normalize("NFD", "Dänemark"), "dänemark"),
        ("ＣＡＴＳ", "cat"),
        ("Noah’s\N{NO-BREAK SPACE}Ark", "noah's ark"),
    ],
)
def test_equal_tags_have_one_key(text, key):
    assert LEXICON.key(text) == LEXICON.key(key) == key


def test_words_that_only_look_like_plurals_stay():
    words = "glass,grass,bus,species,2019,f-16,猫,glasses,shorts,woods,arms,news,was,its,mars,james"
    for word in [*words.split(","), "united states", "los angeles", "100%", "a&b", "<script>"]:
        assert LEXICON.key(word) == word


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_has_a_settled_key_and_can_be_looked_up(text):
    key = LEXICON.key(text)
    assert LEXICON.key(key) == key
    assert LEXICON.default_sense(text) in (LEXICON.senses(text) or [None])
    assert all(telling_nouns(LEXICON, text, 5))


def test_keys_do_not_drift():
    """Databases hold keys. If this digest must change, write a migration for them."""
    words = WordTable(ModelFile.load(SHIPPED / "lexicon.npz").arrays["words"])
    forms = [words[n] + ending for n in range(0, len(words), 23) for ending in ("", "s")]
    keys = "\n".join(map(LEXICON.key, forms))
    assert hashlib.sha256(keys.encode()).hexdigest()[:12] == "cf2e56567c4e"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.sets(st.text("ab_é", min_size=1, max_size=4), max_size=70), st.text("abé\n", max_size=3))
def test_the_word_table_agrees_with_a_list(words, other):
    words = sorted(words)
    table = WordTable(pack_words(words))
    for word in [*words, other]:
        assert table.find(word) == (words.index(word) if word in words else None)
        prefix = word[:2].strip() or "a"
        first = next((n for n, each in enumerate(words) if each.startswith(prefix)), None)
        assert table.first_with_prefix(prefix) == first


def test_a_plural_has_its_singulars_senses():
    assert LEXICON.senses("Plants") == LEXICON.senses("plant") != ()
    assert LEXICON.senses("men")[0] == "man.n.01"
    assert LEXICON.senses("glasses")[0] == "spectacles.n.01"
    assert "glass.n.02" in LEXICON.senses("glasses")
    assert LEXICON.senses("polar-bears") == ("ice_bear.n.01",)
    assert LEXICON.senses("wine glass") == ("wineglass.n.01",)
    assert LEXICON.senses("f-16") == LEXICON.senses("") == ()


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        ("tiger", "feline.n.01"),
        ("cat", "feline.n.01"),
        ("palm", "tree.n.01"),
        ("plants", "organism.n.01"),
        ("crane", "bird.n.01"),
        ("mouse", "rodent.n.01"),
        ("dog", "canine.n.02"),
        ("bat", "mammal.n.01"),
        ("jet", "aircraft.n.01"),
        ("star", "celestial_body.n.01"),
        ("black", "color.n.01"),
        ("woods", "vegetation.n.01"),
        ("table", "furniture.n.01"),
        ("soldier", "person.n.01"),
    ],
)
def test_the_default_sense_can_be_pictured(word, kind):
    assert kind in LEXICON.ancestors(LEXICON.default_sense(word))


def test_companions_decide_a_sense_and_the_user_overrules_them():
    at_sea = [["Seals", "whale", "walrus"]] * 5
    assert "mammal.n.01" in LEXICON.ancestors(choose_senses(LEXICON, at_sea)["Seals"])
    at_work = choose_senses(LEXICON, [["crane", "bulldozer", "winch", "f-16"]] * 9)
    assert (at_work["crane"], at_work["f-16"]) == ("crane.n.04", None)
    assert choose_senses(LEXICON, at_sea, {"seal": "seal.n.02"})["Seals"] == "seal.n.02"
    assert choose_senses(LEXICON, [["tiger"], []]) == {"tiger": "tiger.n.02"}


def test_general_words_reach_the_words_of_a_real_collection():
    with (dataset("corel5k") / "labels.csv").open() as lines:
        rows = [row["tags"].split("|") for row in csv.DictReader(lines) if row["split"] == "train"]
    senses = choose_senses(LEXICON, rows)
    below = {
        "feline.n.01": "tiger cat lion lynx",
        "animal.n.01": "horses bear birds cubs coral seals fish",
        "plant.n.02": "palm flowers tree grass",
        "aircraft.n.01": "jet plane",
        "celestial_body.n.01": "sun moon",
    }
    for kind, words in below.items():
        assert [w for w in words.split() if kind not in LEXICON.ancestors(senses[w])] == []
    assert senses["plants"] == "plant.n.02"


def test_unknown_senses_are_at_the_cap():
    unknown = [None, "tiger.n.99", "tiger.n.2", "panthera_tigris.n.01", "run.v.01", ""]
    assert not any(LEXICON.has_sense(name) for name in unknown[1:])
    assert (LEXICON.distances(unknown, [*unknown, "tiger.n.02"]) == MAX_DISTANCE).all()
    assert LEXICON.distances([], ["tiger.n.02"]).shape == (0, 1)
    assert LEXICON.distances([], []).dtype == np.uint8
    assert (LEXICON.lemmas("nothing"), LEXICON.ancestors("nothing")) == ((), {})


def test_threads_share_a_lexicon():
    def look_up(lexicon):
        senses = [sense for word in ("Heads", "line", "points") for sense in lexicon.senses(word)]
        return lexicon.distances(senses, senses).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(look_up, [Lexicon.load()] * 8)) == [look_up(LEXICON)] * 8


def test_phrases_keep_compounds_and_words_of_any_script():
    text = 'Two "Polar Bears", the F-16’s coats of arms; field mice 100% हिन्दी 猫'
    expected = "two|polar bears|the|f-16|coats of arms|field mice|100|हिन्दी|猫"
    assert LEXICON.phrases(text) == expected.split("|")
    assert LEXICON.phrases("%, ...") == []


def test_a_documents_bag_is_its_telling_nouns():
    text = (
        "Tigers are beautiful. In front of the roses, a tiger and a number of bears were "
        "swimming quietly; they don't fear the F-16. The idea was new."
    )
    bag = telling_nouns(LEXICON, text, 20)
    assert bag[0] == "tiger"
    assert {"rose", "bear", "f-16"} <= set(bag[:4])
    assert set(bag) <= {"tiger", "rose", "bear", "f-16", "swimming", "fear", "idea"}
    assert telling_nouns(LEXICON, text, 2) == bag[:2]
    assert telling_nouns(LEXICON, "猫 " + "x" * 5000, 5) == ["猫"]


def test_the_hierarchy_keeps_words_and_branching_hypernyms():
    def outline(concept):
        name = concept.sense if concept.word is None else concept.word
        return (name, [outline(child) for child in concept.children]) if concept.children else name

    senses = ["tiger.n.02", "lion.n.01", "animal.n.01", None, "rock.n.01", "rock.n.01"]
    assert outline(concept_hierarchy(LEXICON, senses)) == (
        None,
        [("whole.n.02", [(2, [("big_cat.n.01", [1, 0])]), ("rock.n.01", [4, 5])]), 3],
    )


def test_another_model_is_not_taken_for_a_lexicon():
    with pytest.raises(ModelUnavailableError, match="is not a lexicon"):
        Lexicon.load(SHIPPED / "bhmmm.npz")
