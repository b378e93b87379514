"""Work that nobody wants any more stops, and work that nobody asked for does not start."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from checkpoints import tiny_checkpoint
from service import C, eventually, finished, picture, running, upload
from tagbridge.db import jobs
from tagbridge.jobs.run import Interrupted
from tagbridge.services.library import collections
from tagbridge.services.runtime.cache import Cache
from tagbridge.services.tagging import retagging, training
from tagbridge_models.embedding import Embedder


def machine_tags(client):
    return [tag for image in client.get(f"{C}/images").json()["items"] for tag in image["tags"]]


def test_machine_tags_are_not_removed_under_a_training(settings, monkeypatch):
    monkeypatch.setattr(training, "train", lambda _, run: eventually(run.check))
    with running(settings) as client:
        upload(client, picture())
        context = client.app.state.context
        pk = collections.get(context, "default").pk
        with context.database.write() as connection:
            job_id = jobs.enqueue(connection, pk, "train", {"activate": True})
        refused = client.delete(f"{C}/machine-tags")
        assert (refused.status_code, job_id in refused.json()["detail"]) == (409, True)
        client.delete(f"/v1/jobs/{job_id}")
        count = len(machine_tags(client))
        assert client.delete(f"{C}/machine-tags").json()["removed"] >= count > 0
        assert machine_tags(client) == []


def test_a_cancelled_retagging_does_not_store_what_it_had_computed(client, monkeypatch):
    upload(client, picture())
    computing, removed, compute = threading.Event(), threading.Event(), retagging._compute

    def slowly(*arguments):
        computing.set()
        removed.wait()
        return compute(*arguments)

    monkeypatch.setattr(retagging, "_compute", slowly)
    job = client.post(f"{C}/retag").json()
    eventually(computing.is_set)
    client.delete(f"{C}/machine-tags")
    removed.set()
    finished(client, job, "cancelled")
    client.app.state.context.runner.stop()
    assert machine_tags(client) == []


def test_a_waiting_caller_takes_over_from_a_stopped_builder():
    cache, building, stop = Cache(1), threading.Event(), threading.Event()

    def stopped():
        building.set()
        stop.wait()
        raise Interrupted

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(cache.get, "key", stopped)
        building.wait()
        threading.Timer(0.1, stop.set).start()
        assert cache.get("key", lambda: "built") == "built"
    assert isinstance(first.exception(), Interrupted)


@pytest.mark.slow
def test_listing_the_models_embeds_nothing(sqlite_settings, tmp_path, monkeypatch):
    model, embedded = str(tiny_checkpoint(tmp_path / "model")), []
    with running(sqlite_settings, embedding_model=model) as client:
        context = client.app.state.context
        embedder = context.models.embedder.get(None)
        assert isinstance(embedder, Embedder)
        monkeypatch.setattr(type(embedder), "embed_texts", embedded.append)
        listed = {one["name"]: one for one in client.get("/v1/models").json()["items"]}
    assert (embedded, listed["sc-ct"]["ready"], listed["siglip"]["ready"]) == ([], True, False)
    assert "first use" in listed["siglip"]["detail"]
