"""What piles up over the years has a bound, and nothing that is still needed goes."""

from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import func, select, update

from service import C, eventually, finished, picture, running, upload
from tagbridge.db import collections as rows
from tagbridge.db import jobs, pruning, tables, vocabulary
from tagbridge.db.types import now
from tagbridge.errors import DatabaseUnavailableError
from tagbridge.services.background import housekeeping
from tagbridge.services.background.housekeeping import Housekeeper
from tagbridge.services.background.startup import Background
from tagbridge.services.library import collections
from tagbridge.services.runtime import term_vectors
from tagbridge.services.runtime.cache import Cache
from tagbridge.services.runtime.context import open_context
from tagbridge.services.transfer import backups
from tagbridge.storage.base import held_out_key, model_key
from tagbridge_models.terms import Term

OTHER = "/v1/collections/other"


@pytest.fixture(autouse=True)
def no_round_of_its_own(monkeypatch):
    """The tests decide when a round happens."""
    monkeypatch.setattr(Background, "_keep_house", lambda _: None)


def count(context, table):
    with context.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def age(context, column, days, *conditions):
    with context.database.write() as connection:
        moment = {column.name: now() - timedelta(days)}
        connection.execute(update(column.table).where(*conditions).values(moment))


def put(client, id, collection=C):
    reply = client.put(f"{collection}/documents/{id}", json={"text": f"lighthouse {id}"})
    assert reply.is_success, reply.text


def found(client, collection=C):
    query = {"q": "lighthouse", "scope": "documents"}
    reply = client.get(f"{collection}/search", params=query).json()
    return reply["total"], sorted(result["id"] for result in reply["results"])


def test_a_server_prunes_when_it_starts(sqlite_settings, monkeypatch):
    with running(sqlite_settings) as client:
        put(client, "a")
        client.delete(f"{C}/documents/a")
        assert count(client.app.state.context, tables.deletions) == 1
    monkeypatch.undo()
    with running(sqlite_settings) as client:
        eventually(lambda: count(client.app.state.context, tables.deletions) == 0)


def test_an_index_that_is_behind_the_pruned_deletions_drops_the_items_too(client, settings):
    for id in "abc":
        put(client, id)
    assert found(client) == (3, ["a", "b", "c"])
    client.delete(f"{C}/documents/b")
    with open_context(settings) as replica:
        Housekeeper(replica).do_round()
        assert count(replica, tables.deletions) == 0
    client.delete(f"{C}/documents/c")
    assert found(client) == (1, ["a"])
    assert client.get(f"{C}/search", params={"scope": "documents"}).json()["total"] == 1


@pytest.mark.parametrize("headers", [{}, {"X-View": "public"}], ids=["whole", "public"])
def test_a_mirror_is_told_when_it_would_miss_a_deletion(client, monkeypatch, headers):
    context, ids = client.app.state.context, tables.former_ids.c
    for seed, id in enumerate(["oldest", "old", "spared", "recent"]):
        upload(client, picture(seed), id)
        client.delete(f"{C}/images/{id}")
        for c in (tables.departures.c, ids):
            age(context, c.gone_at, [500, 400, 390, 300][seed], c.id == id)

    def mirror(days):
        since = (now() - timedelta(days)).isoformat()
        reply = client.get(
            f"{C}/images", params={"deleted": True, "updated_since": since}, headers=headers
        )
        return [one["id"] for one in reply.json()["items"]] if reply.is_success else reply

    Housekeeper(context).do_round()
    assert len(mirror(9_000)) == 4
    monkeypatch.setattr(pruning, "ALWAYS_KEPT", 2)
    Housekeeper(context).do_round()
    assert mirror(399) == ["recent", "spared"]
    assert count(context, tables.departures) == 2
    refused = mirror(401)
    assert (refused.status_code, "without updated_since" in refused.text) == (410, True)
    assert client.get(f"{C}/images", params={"updated_since": "2000-01-01"}).is_success


def test_old_history_goes_and_undo_lasts_thirty_days(client, monkeypatch):
    context = client.app.state.context
    upload(client, picture(), "a")
    for tag in ("one", "two", "three"):
        client.patch(f"{C}/images/a", json={"add_tags": [tag]})
    events = [event["id"] for event in client.get(f"{C}/history").json()["items"]]
    for id, days in zip(events, [29, 364, 366, 367], strict=True):
        age(context, tables.history.c.at, days, tables.history.c.pk == int(id))

    def after_a_round():
        Housekeeper(context).do_round()
        return [(e["id"], e["undoable"]) for e in client.get(f"{C}/history").json()["items"]]

    assert len(after_a_round()) == 4
    monkeypatch.setattr(pruning, "ALWAYS_KEPT", 1)
    assert after_a_round() == [(events[0], True), (events[1], False)]
    assert client.post(f"{C}/history/{events[0]}/undo").is_success
    tags = client.get(f"{C}/images/a").json()["tags"]
    assert [tag["tag"] for tag in tags if tag["source"] == "human"] == ["one", "two"]


def test_old_jobs_go_with_their_reports_unless_they_can_be_undone(client, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_JOBS", 1)
    context, table = client.app.state.context, {"file": ("c.csv", b"file,tags\nlater.jpg,boat\n")}
    made = [finished(client, client.post(f"{C}/imports", files=table).json()) for _ in range(3)]
    made.append(finished(client, client.post(f"{C}/retag").json()))
    assert count(context, tables.report_lines) == 3
    Housekeeper(context).do_round()
    left = [job["id"] for job in client.get("/v1/jobs").json()["items"]]
    assert left == [made[number]["id"] for number in (3, 2, 0)]
    assert count(context, tables.report_lines) == 2


def test_old_versions_go_except_those_that_can_be_chosen(settings, monkeypatch):
    monkeypatch.setattr(housekeeping, "KEPT_VERSIONS", 1)
    versions = {
        "newest": ("sc-ct", 1),
        "recent": ("sc-ct", 29),
        "old": ("sc-ct", 31),
        "active": ("sc-ct", 40),
        "last-of-its-tagger": ("bhmmm", 50),
        "older": ("bhmmm", 60),
    }
    with open_context(settings) as context:
        pk = collections.get(context, "default").pk
        with context.database.write() as connection:
            for version, (tagger, days) in versions.items():
                made = now() - timedelta(days)
                model = rows.TrainedModel(pk, version, tagger, None, "", 1, {}, {}, made)
                rows.add_trained(connection, model)
                context.storage.put(model_key(pk, version), b"x")
                context.storage.put(held_out_key(pk, version), b"x")
            rows.outdate(connection, pk, model_version="active")
        Housekeeper(context).do_round()
        with context.database.read() as connection:
            kept = [model.version for model in rows.trained(connection, pk)]
        assert kept == ["newest", "recent", "active", "last-of-its-tagger"]
        files = {key(pk, version) for version in kept for key in (model_key, held_out_key)}
        assert set(context.storage.keys("collections/")) == files


def test_term_vectors_go_once_their_vocabulary_has_been_replaced_for_a_round(sqlite_settings):
    with open_context(sqlite_settings) as context:
        pk, housekeeper = collections.get(context, "default").pk, Housekeeper(context)

        def replace(*words):
            for word in words:
                term_vectors._write(context.storage, pk, "m", {(word, None): np.full(3, len(word))})
            with context.database.write() as connection:
                vocabulary.replace(connection, pk, vocabulary.Vocabulary(tuple(map(Term, words))))

        def after_a_round():
            housekeeper.do_round()
            known, files = term_vectors.stored(context.storage, pk, "m")
            return {tag: vector[0] for (tag, _), vector in known.items()}, len(files)

        replace("ox")
        replace("horse", "cat")
        assert after_a_round() == ({"horse": 5, "cat": 3}, 1)
        replace("bird")
        assert after_a_round() == ({"horse": 5, "cat": 3, "bird": 4}, 2)
        with context.database.write() as connection:
            job_id = jobs.enqueue(connection, pk, "retag")
        assert after_a_round()[1] == 2
        with context.database.write() as connection:
            jobs.cancel(connection, job_id)
        assert after_a_round() == ({"bird": 4}, 1)


def test_a_deletion_that_is_cut_off_shows_nowhere_and_is_finished_later(
    client, settings, monkeypatch, tmp_path
):
    context = client.app.state.context
    upload(client, picture(), "stays")
    client.put(OTHER)
    upload(client, picture(1), "goes", collection=OTHER)
    upload(client, picture(2), "goes", collection=OTHER, expect=200)
    job = finished(client, client.post(f"{OTHER}/retag").json())

    def lost(*_):
        raise DatabaseUnavailableError("Gone.")

    with monkeypatch.context() as patch:
        patch.setattr(pruning, "deleted_collection", lost)
        assert client.delete(OTHER).status_code == 204
    assert count(context, tables.items) == 2
    assert [one["name"] for one in client.get("/v1/collections").json()["items"]] == ["default"]
    assert client.get(f"/v1/jobs/{job['id']}").status_code == 404
    copied = backups.backup(settings, tmp_path / "backup", lambda *_: None)
    assert (copied.collections, copied.images, copied.missing) == (1, 1, [])
    assert client.put(OTHER).json()["counts"]["images"] == 0
    Housekeeper(context).do_round()
    assert (count(context, tables.items), count(context, tables.collections)) == (1, 2)


def test_only_so_many_indexes_stay_in_memory(sqlite_settings):
    names = [f"/v1/collections/c{number}" for number in range(4)]
    with running(sqlite_settings, max_loaded_collections=2) as client:
        for number, name in enumerate(names):
            client.put(name)
            put(client, number, name)
        for number, name in [*enumerate(names)] * 2:
            assert found(client, name) == (1, [str(number)])
            assert len(client.app.state.context.indexes._slots) <= 2
        put(client, "second", names[1])
        largest = collections.get(client.app.state.context, "c1").pk
    with running(sqlite_settings, max_loaded_collections=1) as client:
        eventually(client.app.state.background.warmed.is_set)
        assert list(client.app.state.context.indexes._slots) == [largest]


def test_an_owner_pushes_out_its_own_obsolete_values_first():
    cache = Cache(4, of_one_owner=2)
    for owner, key in [(1, "other"), *((2, version) for version in range(5))]:
        cache.get(key, lambda: "built", owner=owner)
    assert [key for key in ("other", *range(5)) if cache.peek(key)] == ["other", 3, 4]
