"""What a tag means: by the picture's other tags, by its parents, and as a collective noun."""

import random

from tagbridge.schemas.vocabulary import Vocabulary
from tagbridge.services.search import concepts
from tagbridge.services.tagging import vocabulary


def found(shelf, q):
    return sorted(shelf.ids(q, ranker="words"))


def test_people_is_the_plural_of_person(shelf):
    tags = ["Children", "Men", "People", "Women", "crowd", "person"]
    shelf.put_many({tag: {"human": [tag]} for tag in [*tags, "horse", "priest", "Dresses"]})
    for word in ("people", "person", "humans"):
        assert found(shelf, word) == [*tags, "priest"], word
    assert found(shelf, "-people") == ["Dresses", "horse"]
    assert [found(shelf, word) for word in ("crowd", "clergy", "clothes")] == [
        ["crowd"],
        ["priest"],
        ["Dresses"],
    ]


def test_a_pictures_other_tags_choose_a_tags_sense(shelf):
    pictures = {
        "jugs": ["Pitchers", "Vases", "Bowls"],
        "interior": ["Interiors", "Women", "Maps", "Pitchers"],
        "ballpark": ["Pitchers", "Baseball"],
        "cards": ["Games", "Playing Cards"],
        "hunt": ["Games", "Hunters"],
        "site": ["crane", "bulldozer"],
        "marsh": ["crane", "marsh"],
    }
    shelf.put_many({id: {"human": tags} for id, tags in pictures.items()})
    assert found(shelf, "baseball player") == ["ballpark"]
    assert found(shelf, "vessel") == ["interior", "jugs"]
    assert found(shelf, "animal") == ["hunt", "marsh"]
    assert found(shelf, "pitcher") == ["ballpark", "interior", "jugs"]
    assert found(shelf, "crane") == ["marsh", "site"]
    shown = {r.id: {t.tag: t.synset for t in r.tags} for r in shelf.search("pitcher").results}
    assert [shown[id]["Pitchers"] for id in ("ballpark", "jugs")] == [
        "pitcher.n.01",
        "pitcher.n.02",
    ]
    shelf.put("site", human=["crane", "heron"], rejected=["bulldozer", "winch"])
    assert found(shelf, "lifting device") == []


def test_the_vocabulary_overrules_the_other_tags(shelf):
    shelf.put("a", human=["crane", "heron"])
    shelf.put("b", human=["crane"])
    for term, expected in [
        ({}, []),
        ({"synset": "crane.n.04"}, ["a", "b"]),
        ({"parent": "hoist"}, ["a", "b"]),
    ]:
        given = Vocabulary(terms=[{"tag": "crane", **term}])
        vocabulary.put(shelf.context, shelf.collection, given)
        assert found(shelf, "lifting device") == expected, term


def test_the_index_chooses_for_many_pictures_as_for_each_alone(shelf):
    words = [
        "crane",
        "heron",
        "winch",
        "pitcher",
        "vase",
        "baseball",
        "game",
        "deer",
        "chess",
        "kite",
        "hawk",
        "f-16",
        "seal",
        "wax",
    ]
    draw = random.Random(0)
    pictures = {str(n): draw.sample(words, draw.randint(1, 4)) for n in range(80)}
    shelf.put_many({id: {"human": tags, "machine": ["sky"]} for id, tags in pictures.items()})
    thesaurus = shelf.context.models.thesaurus(shelf.collection)
    for word, kind in [("crane", "bird"), ("pitcher", "container"), ("game", "animal")]:
        sense = thesaurus.sense(kind)
        expected = sorted(
            id
            for id, tags in pictures.items()
            for above in [
                {
                    ancestor
                    for tag, chosen in zip(tags, thesaurus.senses.choose(tags), strict=True)
                    for ancestor in thesaurus.lexicon.ancestors(thesaurus.sense(tag, chosen) or "")
                }
            ]
            if sense in above
        )
        assert found(shelf, kind) == expected
        assert {id for id, tags in pictures.items() if word in tags} - set(expected)


def test_the_usual_senses_are_those_of_the_manual(shelf):
    senses = [concepts.describe(shelf.context, None, w).synset for w in ("kite", "seal", "queen")]
    assert senses == ["kite.n.03", "seal.n.09", "queen.n.02"]
