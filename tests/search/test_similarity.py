"""`visual` and `hybrid`, with the real embedding model and real photos."""

import hashlib

import numpy as np
import pytest

from databases import installation
from service import C, changed, finished, running, upload
from shelves import Shelf
from support import dataset
from tagbridge.evaluation.labels import read_labels
from tagbridge.search.query.parsing import parse
from tagbridge.storage.base import image_key
from tagbridge_models.lexicon import Lexicon

RANKERS = ["visual", "hybrid"]
# By corel5k's own keywords.
SUBJECTS = {
    "tiger": {"tiger", "cat"},
    "bear": {"polar", "bear", "snow"},
    "jet": {"jet", "plane", "sky"},
    "horse": {"horses", "field"},
}


@pytest.fixture(scope="module")
def photos():
    """Four of each subject, named tiger0 to horse3."""
    entries = [
        entry for entry in read_labels(dataset("corel5k"), Lexicon.load()) if entry.split == "train"
    ]
    return {
        f"{name}{n}": entry.path.read_bytes()
        for name, tags in SUBJECTS.items()
        for n, entry in enumerate([entry for entry in entries if tags <= set(entry.tags)][::5][:4])
    }


@pytest.fixture(scope="module")
def client(photos, tmp_path_factory):
    """Holds all but the fourth photo of each subject, without tags."""
    with (
        installation("sqlite", tmp_path_factory.mktemp("looks")) as settings,
        running(settings, tagger="siglip") as client,
    ):
        for id, content in photos.items():
            if not id.endswith("3"):
                upload(client, content, id)
        yield client


@pytest.fixture
def shelf(client):
    """Afterwards, people's tags and titles are gone again."""
    shelf = Shelf(client.app.state.context)
    yield shelf
    for image in client.get(f"{C}/images").json()["items"]:
        human = [tag["tag"] for tag in image["tags"] if tag["source"] == "human"]
        edit(
            client,
            image["id"],
            remove_tags=human + image["rejected_tags"],
            metadata={"title": None},
        )


def edit(client, id, **changes):
    client.patch(f"{C}/images/{id}", json=changes).raise_for_status()


def subjects(ids):
    return [id[:-1] for id in ids]


@pytest.mark.parametrize("ranker", RANKERS)
@pytest.mark.parametrize(
    ("q", "subject"),
    [
        ("tiger", "tiger"),
        ("老虎", "tiger"),
        ("Flugzeug", "jet"),
        ("a white animal on the ice", "bear"),
    ],
)
def test_words_and_sentences_find_their_subject_first(shelf, ranker, q, subject):
    assert subjects(shelf.ids(q, ranker=ranker)[:3]) == [subject] * 3


@pytest.mark.parametrize("ranker", RANKERS)
def test_the_cut_off_keeps_real_matches_only(shelf, ranker):
    assert sorted(subjects(shelf.ids("tiger, jet", ranker=ranker))) == ["jet"] * 3 + ["tiger"] * 3
    for q in ("toaster", "accordion", "glarbnok", "zxcvbn"):
        reply = shelf.search(q, ranker=ranker)
        assert (reply.total, reply.facets.tags) == (0, []), q
    assert shelf.search("toaster", ranker=ranker, cutoff="off").total == 12
    assert shelf.ids("tiger", ranker=ranker, tag=["horse"]) == []


@pytest.mark.parametrize("q", ["Pferde", "caballos", "лошадь", "Two horses stand in a field."])
def test_the_cut_off_lets_foreign_words_and_sentences_through(shelf, q):
    assert subjects(shelf.ids(q)) == ["horse"] * 3


def test_a_tag_for_one_word_does_not_answer_an_absent_phrase(client, photos):
    own = "/v1/collections/own"
    client.put(own, json={}).raise_for_status()
    terms = [{"tag": word} for word in SUBJECTS]
    finished(client, client.put(f"{own}/vocabulary", json={"terms": terms}).json())
    for id, content in photos.items():
        upload(client, content, id, collection=own)
    shelf = Shelf(client.app.state.context, "own")
    assert subjects(shelf.ids("jet", ranker="words")) == ["jet"] * 4
    assert shelf.ids("a toaster on a kitchen counter beside a jet") == []
    # A short phrase's embedding lies close to that of its one visible word, so the cut-off may take
    # it for present, as it does "jet toaster". Where it does not, the tag must not answer either.
    phrases = ["jet toaster", "jet accordion", "jet typewriter", "tiger toaster", "bear accordion"]
    unseen = [phrase for phrase in phrases if not shelf.ids(phrase, ranker="visual")]
    assert unseen and [shelf.ids(phrase) for phrase in unseen] == [[]] * len(unseen)


def test_animal_finds_tigers_and_says_why(shelf):
    reply = shelf.search("animal")
    found = {result.id: result for result in reply.results}
    assert (reply.ranker, set(subjects(found))) == ("hybrid", {"tiger", "bear", "horse"})
    assert found["tiger0"].matches[0].query == "animal" and "tags" in found["tiger0"].matched_by


@pytest.mark.parametrize("ranker", [*RANKERS, "words", "irm"])
def test_people_overrule_the_model(client, shelf, ranker):
    edit(client, "jet0", add_tags=["Tigers", "Grandma's 90th"])
    edit(client, "tiger0", reject_tags=["tiger"])
    found = shelf.ids("tiger", ranker=ranker)
    assert "jet0" in found and "tiger0" not in found
    assert found[0] == "jet0" or ranker == "words"
    assert shelf.ids("grandma's 90th", ranker=ranker)[0] == "jet0"


def test_a_title_comes_before_looks_under_hybrid(client, shelf):
    edit(client, "horse1", metadata={"title": "Tiger"})
    first = shelf.search("tiger").results[0]
    assert (first.id, first.matched_by) == ("horse1", ["text"])
    assert "horse1" not in shelf.ids("tiger", ranker="visual")


def test_an_exclusion_removes_what_is_visible_but_not_tagged(client, shelf):
    assert len(shelf.ids("-tiger", ranker="words", bag="human")) == 12
    assert set(subjects(shelf.ids("-tiger", bag="human"))) == {"bear", "jet", "horse"}
    assert len(shelf.ids("-toaster")) == 12
    edit(client, "tiger0", reject_tags=["tiger"])
    assert "tiger0" in shelf.ids("-tiger")


@pytest.mark.parametrize("ranker", RANKERS)
def test_examples(client, shelf, photos, ranker):
    reply = client.post(f"{C}/search?ranker={ranker}", files={"file": photos["bear3"]}).json()
    found = subjects(result["id"] for result in reply["results"])
    assert (reply["scenario"], found[:3]) == (3, ["bear"] * 3) and len(found) < 9
    several = shelf.ids(like=["jet0", "tiger0"], ranker=ranker, cutoff="off", limit=4)
    assert {"jet", "tiger"} <= set(subjects(several)) and not {"jet0", "tiger0"} & set(several)
    with_words = subjects(shelf.ids("tiger, horse", like=["horse0"], ranker=ranker))
    assert with_words == ["horse"] * 2 + ["tiger"] * 3


def test_an_untagged_image_finds_a_document(client, shelf):
    documents = {
        "tigers": {"title": "The Bengal tiger", "text": "A tiger hunts alone in tall grass."},
        "jets": {"title": "Fighter jets", "text": "A jet aircraft flies through the sky."},
        "tax": {"title": "Income tax", "text": "Returns are due in April."},
    }
    for id, document in documents.items():
        client.put(f"{C}/documents/{id}", json=document).raise_for_status()
    for ranker in (*RANKERS, "words"):
        found = shelf.ids(like=["tiger1"], scope="documents", ranker=ranker)
        assert found[0] == "tigers" and "tax" not in found, ranker
        assert shelf.ids("aircraft", scope="documents", ranker=ranker) == ["jets"], ranker
        for absent in ("toaster", "accordion", "glarbnok"):
            assert shelf.ids(absent, scope="documents", ranker=ranker) == [], (ranker, absent)


def test_truncation_and_depth_are_reported(shelf, monkeypatch):
    assert "64 tokens" in shelf.search("a tiger in the grass " * 20).warnings[0]
    assert shelf.search("tiger").warnings == []
    monkeypatch.setattr(
        "tagbridge.search.index.quantised.Codes.shortlist",
        lambda _, query, weights, allowed, size: np.flatnonzero(allowed)[:3],
    )
    reply = shelf.search("tiger", cutoff="off")
    assert reply.total == 12 and "Only the 3 closest" in reply.warnings[0]


@pytest.mark.parametrize("ranker", RANKERS)
def test_a_short_page_is_the_start_of_the_whole_ranking_if_few_were_compared(
    shelf, ranker, monkeypatch
):
    monkeypatch.setattr(
        "tagbridge.search.index.quantised.Codes.shortlist",
        lambda _, query, weights, allowed, size: np.flatnonzero(allowed)[::2],
    )
    for asked in ({"q": "tiger"}, {"q": "tiger, jet"}, {"q": "sky", "like": ["tiger1"]}):
        whole = shelf.search(**asked, ranker=ranker, cutoff="off", limit=100)
        for offset, limit in ((0, 1), (2, 3), (4, 4)):
            page = shelf.search(**asked, ranker=ranker, cutoff="off", offset=offset, limit=limit)
            assert page.results == whole.results[offset : offset + limit] != []
            assert (page.total, page.facets) == (whole.total, whole.facets)


def test_another_models_vector_is_never_compared(client, shelf, photos):
    # No other image may have these bytes, or it would lend its vector.
    content = photos["tiger3"] + b"old"
    upload(client, content, "old")
    shelf.put("old", machine=["tiger"], vector=np.ones(768, np.float32), model="other")
    try:
        reply = shelf.search("tiger")
        assert [r.matched_by for r in reply.results if r.id == "old"] == [["tags"]]
        assert "1 of the items have not been embedded" in reply.warnings[0]
        assert "old" not in shelf.ids(like=["tiger0"], ranker="visual")
        assert shelf.ids(like=["old"], ranker="visual")[0].startswith("tiger")
        sha256 = hashlib.sha256(content).hexdigest()
        for rendition in ("original", "preview"):
            shelf.context.storage.delete(image_key(shelf.collection.pk, sha256, rendition))
        assert client.get(f"{C}/search?like=old").status_code == 409
    finally:
        shelf.delete("old")


def test_without_the_weights_only_embeddings_fail(sqlite_settings, tmp_path):
    settings = changed(sqlite_settings, tagger="siglip", embedding_model=str(tmp_path / "none"))
    with running(settings) as client:
        Shelf(client.app.state.context).put("a", human=["tiger"])
        reply = client.get(f"{C}/search?q=tiger")
        assert (reply.status_code, "ranker=words" in reply.json()["detail"]) == (503, True)
        assert client.get(f"{C}/search?q=tiger&ranker=words").json()["total"] == 1
        assert client.get(f"{C}/search").json()["total"] == 1


def test_a_list_is_embedded_by_phrase_and_a_sentence_whole(shelf):
    assert list(_texts(shelf, "red car, blue sky -dog")) == ["red car", "blue sky", "dog"]
    sentence = "a man in a red hat, smiling"
    assert _texts(shelf, sentence) == [sentence]


def _texts(shelf, q):
    return parse(q, shelf.context.models.lexicon, lambda _: False).embedded_texts
