import json

from tagbridge_models.terms import Term, ancestors


def test_a_plain_term_is_written_as_the_first_release_wrote_it():
    """Model versions and the names of stored vectors are digests of these two forms."""
    term = Term("crane", "crane.n.05", ("grus",), "bird")
    assert repr(term) == (
        "Term(tag='crane', synset='crane.n.05', synonyms=('grus',), parent='bird', "
        "description=None, uri=None)"
    )
    assert json.dumps(term.to_dict()) == (
        '{"tag": "crane", "synset": "crane.n.05", "synonyms": ["grus"], "parent": "bird", '
        '"description": null, "uri": null}'
    )


def test_every_field_survives_storage():
    term = Term("crane", parents=("bird", "wader"), labels={"de": ("Kranich",)}, assign="never")
    assert Term(**json.loads(json.dumps(term.to_dict()))) == term
    assert len({term, Term(**term.to_dict())}) == 1


def test_parent_is_the_first_of_the_parents():
    assert Term("crane", parent="bird") == Term("crane", parents=("bird",))
    assert Term("crane", parent="bird", parents=("wader", "bird")).parents == ("bird", "wader")


def test_ancestors_take_the_shortest_way_and_survive_a_cycle():
    parents = {"a": ["b", "d"], "b": ["c"], "c": ["d", "a"], "d": []}
    assert ancestors("a", parents.__getitem__) == {"b": 1, "d": 1, "c": 2}
