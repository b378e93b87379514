"""The admission rule on stored tags, without an embedding model."""

import pytest

from service import finished


def block(server, shelf, **vocabulary):
    """Stores a vocabulary before the shelf has images, so that nothing is retagged."""
    finished(server, server.put(f"{shelf.url}/vocabulary", json=vocabulary).json())


def shown(server, shelf, id):
    return {tag["tag"] for tag in server.get(f"{shelf.url}/images/{id}").json()["tags"]}


def test_stored_insults_are_gone_from_every_reply(server, shelf):
    shelf.put("man", machine=["man", "monkey", "criminal", "Sklave", "Queen Victoria"])
    shelf.put("told", human=["criminal", "monkey"])
    assert shown(server, shelf, "man") == {"man"}
    assert shown(server, shelf, "told") == {"criminal", "monkey"}
    for q in ("criminal", "monkey", "primate", "wrongdoer"):
        assert shelf.ids(q) == shelf.ids(q, cutoff="off") == shelf.ids(tag=[q]) == ["told"], q
    assert [facet.tag for facet in shelf.search("man").facets.tags] == ["man"]
    assert shelf.search(like=["man"]).query_tags == ["man"]
    uses = server.get(f"{shelf.url}/tags").json()["items"]
    assert {use["tag"]: use["count"] for use in uses} == {"man": 1, "criminal": 1, "monkey": 1}
    for format in ("csv", "jsonl"):
        exported = server.get(f"{shelf.url}/export", params={"format": format}).text
        assert exported.count("monkey") and "Sklave" not in exported and "Victoria" not in exported


def test_an_insult_does_not_find_the_rest_of_its_phrase(shelf):
    shelf.put("man", human=["man"])
    shelf.put("titled", human=["man"], metadata={"title": "An ugly old man"})
    shelf.put("beach", machine=["beach"])
    assert shelf.ids("ugly man") == shelf.ids("ugly man", cutoff="off") == ["titled"]
    assert shelf.ids("black man") == []
    assert set(shelf.ids("ugly man, beach")) == {"titled", "beach"}


def test_a_blocked_word_finds_only_what_people_wrote(server, shelf):
    block(server, shelf, blocked=["Horses"])
    shelf.put("mare", machine=["horse", "Equus caballus", "racehorse"])
    shelf.put("told", human=["racehorse"])
    assert shown(server, shelf, "mare") == {"racehorse"}
    for q in ("horse", "Equus caballus"):
        assert shelf.ids(q) == shelf.ids(tag=[q]) == ["told"], q
    assert "blocked word" in shelf.search("a brown horse").warnings[0]
    assert set(shelf.ids("racehorse")) == {"mare", "told"}


def test_a_loaded_index_follows_a_change_of_the_rule(server, shelf, monkeypatch):
    shelf.put("mare", machine=["horse"])
    assert shelf.ids("animal") == ["mare"]
    # As if the retagging had not yet reached the image.
    monkeypatch.setattr("tagbridge.db.items.stale", lambda *_: [])
    block(server, shelf, blocked=["horse"])
    assert shelf.ids("animal") == [] and shown(server, shelf, "mare") == set()
    block(server, shelf, blocked=[])
    assert shelf.ids("animal") == ["mare"]


@pytest.mark.parametrize(
    ("term", "in_force", "is_shown"),
    [
        ({"tag": "Boats"}, "auto", True),
        ({"tag": "Boats", "assign": "review"}, "review", False),
        ({"tag": "Boats", "assign": "never"}, "never", False),
        ({"tag": "Slavery"}, "review", False),
        ({"tag": "Slavery", "assign": "auto"}, "auto", True),
        ({"tag": "Term 7", "labels": {"en": ["beggars"]}}, "review", False),
        ({"tag": "Slut", "labels": {"en": ["ends"], "sv": ["Slut"]}}, "auto", True),
        # This collection's tagger makes no embeddings, so no picture can be checked for an ape.
        ({"tag": "Monkeys"}, "never", False),
        ({"tag": "Monkeys", "assign": "auto"}, "auto", True),
    ],
)
def test_assign_decides_whether_a_term_is_shown(server, shelf, term, in_force, is_shown):
    block(server, shelf, terms=[term])
    shelf.put("a", machine=[term["tag"]])
    assert server.get(f"{shelf.url}/vocabulary").json()["terms"][0]["assign"] == in_force
    assert bool(shown(server, shelf, "a")) == bool(shelf.ids(term["tag"])) == is_shown


def test_a_documents_own_words_stay(server, shelf):
    text = "The slave and the monkey. A slave, a monkey."
    tags = server.put(f"{shelf.url}/documents/d", json={"text": text}).json()["tags"]
    assert {"slave", "monkey"} <= {tag["tag"] for tag in tags}
    assert shelf.ids(scope="documents", tag=["slave"]) == ["d"]
