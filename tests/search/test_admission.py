"""The admission rule on stored tags, without an embedding model."""

from types import SimpleNamespace

import pytest

from service import finished
from support import dataset
from tagbridge.formats.vocabulary.skos import read_skos
from tagbridge.search.index.admission import Admission, Verdict
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.runtime.loaded_tagger import LoadedTagger
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.people import Kind, Wording
from tagbridge_models.taggers.base import Annotation, Picture, ScoredTag
from tagbridge_models.taggers.siglip import default_vocabulary
from tagbridge_models.terms import Term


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


def rule(*terms, blocked=(), strict=False, embeds=True):
    lexicon, common = Lexicon.load(), default_vocabulary()
    thesaurus = Thesaurus(lexicon, terms, (), common, strict=strict)
    return Admission(thesaurus, blocked, Wording(lexicon, common), list, embeds)


def verdicts(admission, *words):
    """The same for a stored tag and for a query."""
    found = [admission.of_tag(word) for word in words]
    assert found == [admission.of_query(word) for word in words]
    return [verdict.name for verdict in found]


def test_an_english_label_hides_no_other_name():
    labels = {"en": ["Hunters"], "de": ["Jäger", "Sklave"], "sv": ["Slut"]}
    fields = {"synonyms": ("savages",), "labels": labels}
    words = "Hunters", "Slut", "savages", "Sklave"
    assert verdicts(rule(Term("Hunters", **fields)), *words) == ["ADMITTED"] * 2 + ["SENSITIVE"] * 2
    assert verdicts(rule(Term("Hunters", **fields, assign="auto")), *words) == ["ADMITTED"] * 4
    assert rule().assign(Term("savages", labels={"en": ["Hunters"]})) == "review"


def test_a_term_inherits_the_guards_verdict_and_no_assign():
    admission = rule(
        Term("Herders", parent="Ethnic groups"),
        Term("Himba", parents=("Namibia", "Herders")),
        Term("Nama", parent="Ethnic groups", assign="auto"),
        Term("Oorlam", parent="Nama"),
        Term("Kipunji", parent="Monkeys", assign="auto"),
        Term("humans", parent="Monkeys"),
        Term("potters", parent="humans"),
        Term("Vessels", assign="never"),
        Term("jugs", parent="Vessels"),
    )
    assert verdicts(admission, "Himba", "Kipunji") == ["SENSITIVE", "ON_PRIMATES"]
    assert set(verdicts(admission, "Nama", "Oorlam", "humans", "potters", "jugs")) == {"ADMITTED"}
    assert admission.of_query("a Himba dancing") is Verdict.SENSITIVE


def test_a_hierarchy_may_be_deep_and_may_loop_through_a_synonym():
    chain = [Term(f"lot {n}", parent=f"lot {n + 1}") for n in range(3000)]
    top = Term("lot 3000", parents=("bottom", "Ethnic groups"))
    admission = rule(Term("lot", synonyms=("bottom",), parent="lot 0"), *chain, top)
    assert admission.of_tag("lot") is Verdict.SENSITIVE


@pytest.mark.parametrize(("word", "kind"), [("Monkeys", Kind.ORDINARY), ("Äffchen", Kind.PRIMATE)])
@pytest.mark.parametrize("embeds", [True, False])
def test_no_assign_unguards_a_search_by_look_for_apes(word, kind, embeds):
    admission = rule(Term(word, assign="auto"), embeds=embeds)
    guard = SimpleNamespace(kind=lambda *_: kind)
    assert admission.of_query(word, (guard, None)) is Verdict.ON_PRIMATES


@pytest.mark.parametrize(
    ("blocked", "gone", "kept"),
    [
        ("Pferd", ["horse", "cheval", "steed", "Equus caballus"], ["foal"]),
        ("crane", ["crane (birds)", "crane (machines)"], ["horse"]),
        ("crane (birds)", ["crane (birds)"], ["crane (machines)"]),
        ("steed", ["steed"], ["horse"]),
        ("hut", ["hut"], ["hat"]),
        ("person", ["people", "persons"], ["man"]),
        ("people", ["person"], ["man"]),
    ],
)
def test_a_word_is_blocked_under_its_other_names(blocked, gone, kept):
    admission = rule(
        Term("horse", synonyms=("steed",), labels={"de": ["Pferd"], "fr": ["cheval"]}),
        Term("crane (birds)"),
        Term("hat", labels={"de": ["Hut"]}),
        Term("hut"),
        blocked=[blocked],
    )
    assert set(verdicts(admission, *gone)) == {"BLOCKED"}
    assert set(verdicts(admission, *kept)) == {"ADMITTED"}


def test_only_a_term_hides_a_blocked_word_in_a_compound():
    admission = rule(Term("sea horse"), blocked=["horse", "man", "dog"])
    for text in ("a white horse", "white horses", "old man", "a horse-drawn cart"):
        assert admission.of_query(text) is Verdict.BLOCKED, text
    for text in ("hot dog", "two hot dogs", "a rocking horse", "a small sea horse", "woman"):
        assert admission.of_query(text) is Verdict.ADMITTED, text
    assert rule(Term("horse", assign="never")).of_query("a white horse") is Verdict.NEVER


def test_a_real_thesaurus_keeps_its_things_and_withholds_its_cultures_and_periods():
    data = (dataset("formats") / "skos" / "yso-archaeology.ttl").read_bytes()
    terms = read_skos(data, "turtle", Lexicon.load().key, "en", 1000).terms
    admission = rule(*terms)
    withheld = {term.tag for term in terms if admission.assign(term) == "review"}
    assert withheld >= {t.tag for t in terms if t.tag.lower().endswith(("culture", "period"))}
    assert withheld >= {"Stone Age cultures", "prehistory", "migration of peoples", "Viking Age"}
    assert not withheld & {"rock art", "barrows (prehistoric graves)", "coin finds", "pottery"}


def test_blocking_a_synonym_warns_that_its_term_stays(server, shelf):
    block(server, shelf, terms=[{"tag": "horse", "synonyms": ["steed"]}])
    reply = server.patch(f"{shelf.url}/vocabulary", json={"block": ["steeds", "gun"]}).json()
    assert [warning.rpartition(": ")[2] for warning in reply["warnings"]] == ["'steed' of 'horse'."]


def test_under_strict_only_terms_are_shown_and_asked_about(server, shelf):
    block(server, shelf, terms=[{"tag": "dog", "synonyms": ["hound"]}], strict=True)
    shelf.put("a", machine=["Dogs", "hound", "boat"])
    assert shown(server, shelf, "a") == {"Dogs"} and shelf.ids("boat") == []

    def asked():
        replies = (server.get(f"{shelf.url}/review?purpose={p}") for p in ("teach", "audit"))
        return [question["tag"]["tag"] for reply in replies for question in reply.json()["items"]]

    assert asked() == ["Dogs", "Dogs"]
    assert server.patch(f"{shelf.url}/images/a", json={"add_tags": ["Dogs"]}).is_success
    assert asked() == []


def test_under_strict_a_tagger_gives_terms_and_any_text_is_searched():
    shared = [Term(tag, synonyms=("bank",)) for tag in ("bench", "shore")]
    admission = rule(Term("dog", synonyms=("hound", "cur")), *shared, strict=True)
    words = ["boat", "hound", "bank", "cur", "bench"]

    def annotate(picture, limit, blocked):
        return Annotation(tuple(ScoredTag(word, 0.5) for word in words if word not in blocked))

    loaded = LoadedTagger(SimpleNamespace(terms=(), annotate=annotate), admission, None, None)
    assert [tag.tag for tag in loaded.annotate(Picture()).tags] == ["dog", "bench"]
    assert {admission.of_query(text) for text in ("boat", "a hound")} == {Verdict.ADMITTED}


def test_a_documents_own_words_stay(server, shelf):
    text = "The slave and the monkey. A slave, a monkey."
    tags = server.put(f"{shelf.url}/documents/d", json={"text": text}).json()["tags"]
    assert {"slave", "monkey"} <= {tag["tag"] for tag in tags}
    assert shelf.ids(scope="documents", tag=["slave"]) == ["d"]
