"""A large vocabulary under `siglip`. The limits are lowered, so that a few terms are many."""

import threading
import time

import pytest

from service import C, eventually, finished, picture, running, upload
from tagbridge.db import collections, jobs
from tagbridge.services.runtime import term_vectors
from tagbridge.services.tagging import vocabulary_loading
from tagbridge.storage.base import model_key
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.siglip import own_words
from tagbridge_models.terms import Term

WORDS = ["giraffe", "bus", "piano", "lighthouse", "tulip", "green"]


@pytest.fixture
def client(sqlite_settings):
    with running(sqlite_settings, tagger="siglip") as client:
        yield client


def tagger_words(client):
    reply = client.post("/v1/annotate?collection=default&limit=20", content=picture())
    return {tag["tag"] for tag in reply.json()["tags"]}


def test_loading_shows_progress_can_be_cancelled_and_embeds_each_term_once(client, monkeypatch):
    # Vectors as the first release stored them: a whole tagger in one file.
    context = client.app.state.context
    embedder = context.models.embedder.get(None)
    with context.database.read() as connection:
        pk = collections.find(connection, "default").pk
    old = siglip.build(embedder, context.models.lexicon, [Term("cat")])
    context.storage.put(model_key(pk, "vocabulary-0123456789abcdef"), old.to_file().to_bytes())

    embedded, go_on, embed = [], threading.Event(), own_words.embed

    def watched(embedder, terms, progress):
        while len(embedded) == 2 and not go_on.wait(0.05):
            progress(0, 1)
        embedded.extend(term.tag for term in terms)
        return embed(embedder, terms, progress)

    monkeypatch.setattr(own_words, "embed", watched)
    monkeypatch.setattr(vocabulary_loading, "FEW_TERMS", 2)
    monkeypatch.setattr(term_vectors, "_TERMS_A_FILE", 2)
    monkeypatch.setattr(term_vectors, "_MOST_FILES", 3)
    finished(client, client.put(f"{C}/vocabulary", content="cat").json())
    assert (tagger_words(client), embedded) == ({"cat"}, [])

    job = client.put(f"{C}/vocabulary", content="\n".join(WORDS)).json()
    url = f"/v1/jobs/{job['id']}"
    eventually(lambda: [client.get(url).json()[name] for name in ("done", "total")] == [2, 6])
    client.delete(url)
    finished(client, job, "cancelled")
    stored = client.get(f"{C}/vocabulary").json()
    assert ([term["tag"] for term in stored["terms"]], stored["loading"]) == (WORDS, True)
    upload(client, picture(colour=(20, 190, 30)), "a")
    assert tagger_words(client) == {"cat"}

    eventually(lambda: not any(t.name == "report-retag" for t in threading.enumerate()))
    go_on.set()
    assert finished(client, client.post(f"{C}/retag").json())["result"] == {"updated": 1}
    assert tagger_words(client) == set(WORDS)
    assert client.get(f"{C}/vocabulary").json()["loading"] is False

    finished(client, client.patch(f"{C}/vocabulary", json={"add": [{"tag": "dog"}]}).json())
    assert (tagger_words(client), embedded) == ({*WORDS, "dog"}, [*WORDS, "dog"])
    assert len(list(context.storage.keys(f"collections/{pk}/models/"))) == 2


def test_jobs_drop_a_replaced_vocabulary_and_hold_up_no_other_collection(client, monkeypatch):
    context, stuck, embed = client.app.state.context, set(), own_words.embed

    def endless_for_many(embedder, terms, progress):
        while len(terms) == len(WORDS):
            stuck.add(threading.current_thread().name)
            time.sleep(0.05)
            progress(0, 1)
        return embed(embedder, terms, progress)

    monkeypatch.setattr(own_words, "embed", endless_for_many)
    monkeypatch.setattr(vocabulary_loading, "FEW_TERMS", 2)
    first = client.put(f"{C}/vocabulary", content="\n".join(WORDS)).json()
    with context.database.write() as connection:
        pk = collections.find(connection, "default").pk
        trained = {"id": jobs.enqueue(connection, pk, "train", {"tagger": "learned"})}
    eventually(lambda: stuck == {"job-retag", "job-train"})
    client.put("/v1/collections/other")
    finished(client, client.post("/v1/collections/other/retag").json())

    finished(client, client.put(f"{C}/vocabulary", content="cat\ndog").json())
    finished(client, first)
    # It got past the vocabulary, and found that nobody has tagged an image.
    assert "internal" not in finished(client, trained, "failed")["error"]
    assert tagger_words(client) == {"cat", "dog"}
