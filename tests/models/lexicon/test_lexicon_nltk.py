"""The lexicon against NLTK, and compiling a WordNet directory."""

import random
from pathlib import Path

import nltk.data
import pytest

from support import require
from tagbridge_models.errors import ModelError
from tagbridge_models.lexicon import MAX_DISTANCE, Lexicon
from tagbridge_models.lexicon.compile import compile_wordnet, open_wordnet

WORDNET = Path("/usr/share/wordnet")
LEXICON = Lexicon.load()


@pytest.fixture(scope="module")
def wordnet():
    require((WORDNET / "data.noun").exists(), "needs Debian's wordnet-base")
    with open_wordnet(WORDNET) as reader:
        yield reader


@pytest.fixture(scope="module")
def synsets(wordnet):
    words = random.Random(0).sample(sorted(wordnet.all_lemma_names("n")), 100)
    words += ["tiger", "dog", "person", "paris", "entity", "rock_hind", "st._louis"]
    return [synset for word in words for synset in wordnet.synsets(word, "n")]


def test_names_lemmas_and_ancestors_are_nltks(synsets):
    for synset in synsets:
        lemmas = [name.lower().replace("_", " ") for name in synset.lemma_names()]
        assert LEXICON.lemmas(synset.name()) == tuple(dict.fromkeys(lemmas))
        steps = {}
        for ancestor, count in sorted(synset.hypernym_distances(), key=lambda pair: pair[1])[1:]:
            steps.setdefault(ancestor.name(), count)
        ancestors = LEXICON.ancestors(synset.name())
        assert ancestors == steps
        assert list(ancestors.values()) == sorted(steps.values())


@pytest.mark.parametrize("word", ["tiger", "plant", "head", "ice_cream", "earth"])
def test_senses_and_their_counts_are_nltks(wordnet, word):
    expected = {
        synset.name(): max(each.count() for each in synset.lemmas() if each.name().lower() == word)
        for synset in wordnet.synsets(word, "n")
    }
    assert [(each.sense, each.uses) for each in LEXICON.meanings(word)] == list(expected.items())


def test_the_distance_is_nltks_shortest_path(synsets):
    rows = synsets[-25:]
    distances = LEXICON.distances([s.name() for s in rows], [s.name() for s in synsets])
    edges = [[a.shortest_path_distance(b) for b in synsets] for a in rows]
    assert max(map(max, edges)) > MAX_DISTANCE
    assert distances.tolist() == [[min(MAX_DISTANCE, count) for count in row] for row in edges]
    turned = LEXICON.distances([s.name() for s in synsets], [s.name() for s in rows])
    assert (turned == distances.T).all()


@pytest.fixture
def tiny_wordnet(tmp_path):
    """Four nouns in WordNet's format, in which a sense's id is its byte offset."""
    width = 100
    header = "  1 WordNet 9.9 Copyright 2006"
    senses = [
        "03 n 01 entity 0 000",
        f"05 n 02 mouse 0 Mus 0 001 @ {width:08d} n 0000",
        f"06 n 01 mouse 0 001 @ {width:08d} n 0000",
        f"18 n 01 Mickey_Mouse 0 001 @i {2 * width:08d} n 0000",
    ]
    lines = [header, *(f"{width * n:08d} {sense} | gloss" for n, sense in enumerate(senses, 1))]
    index = {"entity": [1], "mickey_mouse": [4], "mouse": [2, 3], "mus": [2]}
    files = {f"{kind}.{p}": "" for kind in ("index", "data") for p in ("verb", "adj", "adv")}
    files |= {f"{part}.exc": "" for part in ("verb", "adj", "adv")}
    files["data.adj"] = f"{header}\n"
    files["data.noun"] = "".join(f"{line:{width - 1}}\n" for line in lines)
    files["index.noun"] = "".join(
        f"{word} n {len(ids)} 0 {len(ids)} 0 {' '.join(f'{width * n:08d}' for n in ids)}\n"
        for word, ids in index.items()
    )
    files["noun.exc"] = "mice mouse\n"
    files["cntlist.rev"] = "mouse%1:05:00:: 1 14\n"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_any_wordnet_directory_compiles(tiny_wordnet):
    search_path = list(nltk.data.path)
    compile_wordnet(tiny_wordnet).save(tiny_wordnet / "lexicon.npz")
    lexicon = Lexicon.load(tiny_wordnet / "lexicon.npz")
    assert lexicon.version == "9.9"
    assert [(each.sense, each.uses) for each in lexicon.meanings("Mice")] == [
        ("mouse.n.01", 14),
        ("mouse.n.02", 0),
    ]
    assert lexicon.ancestors("mickey_mouse.n.01") == {"mouse.n.01": 1, "entity.n.01": 2}
    assert lexicon.distances(["mickey_mouse.n.01"], ["mouse.n.02"]).tolist() == [[3]]
    assert nltk.data.path == search_path


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data.noun", None, "is not a WordNet directory: it has no data.noun"),
        ("data.noun", "", "has no nouns"),
        ("data.noun", "this is no synset\n", "cannot be read"),
        ("index.noun", "mouse n\n", "cannot be read"),
        ("index.noun", "mouse n 1 0 1 0 00000200\n", "cannot be read"),
        ("noun.exc", "\n", "cannot be read"),
    ],
)
def test_a_wrong_directory_is_refused_with_the_cause(tiny_wordnet, name, text, message):
    if text is None:
        (tiny_wordnet / name).unlink()
    else:
        (tiny_wordnet / name).write_text(text)
    with pytest.raises(ModelError, match=message):
        compile_wordnet(tiny_wordnet)
