import errno
import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import event

from service import C, eventually, picture, running, upload
from tagbridge.logs import JsonFormatter


def test_metrics_count_by_route_template(client):
    for id in ("a", "b/c"):
        client.get(f"{C}/images/{id}")
    client.get("/no/such/route")
    text = client.get("/metrics").text
    labels = 'method="GET",route="/v1/collections/{name}/images/{id}",status="404"'
    assert f"tagbridge_requests_total{{{labels}}} 2.0" in text
    assert 'tagbridge_jobs{status="queued"} 0.0' in text
    assert "no/such" not in text


def test_log_lines_carry_the_request_id_and_never_a_key(settings, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    with (
        running(settings, api_key="very-secret") as client,
        caplog.at_level(logging.INFO, "tagbridge.access"),
    ):
        headers = {"Authorization": "Bearer very-secret", "X-Request-ID": "trace-1"}
        assert (
            client.get(f"{C}?key=very-secret", headers=headers).headers["x-request-id"] == "trace-1"
        )
        assert len(client.get(C, headers={"X-Request-ID": "a b"}).headers["x-request-id"]) == 32
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    assert [line["status"] for line in lines if line.get("request_id") == "trace-1"] == [200]
    assert "very-secret" not in caplog.text


def test_unknown_routes_and_methods_are_problems_too(client):
    for reply, slug in ((client.get("/v2"), "not-found"), (client.patch(C), "method-not-allowed")):
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.json()["type"] == f"urn:tagbridge:problem:{slug}"
    form = client.patch(f"{C}/images/a", data={"add_tags": "cat"})
    assert "application/json" in form.json()["detail"]


def test_overload_is_refused_while_reading_goes_on(settings):
    with running(settings, threads=1, max_queue=2) as client, ThreadPoolExecutor(2) as pool:
        upload(client, picture(), "first")
        capacity = client.app.state.context.capacity
        with capacity.work():
            waiting = [pool.submit(upload, client, picture(n), f"n{n}") for n in (1, 2)]
            eventually(lambda: capacity.waiting == 2)
            refusal = client.post(f"{C}/images", files={"file": picture(3)})
            assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "2")
            assert client.get(f"{C}/search").json()["total"] == 1
        assert [future.result()["status"] for future in waiting] == ["ready", "ready"]


def test_the_backlog_of_untagged_images_is_bounded(settings, tmp_path):
    no_model = {"tagger": "siglip", "embedding_model": str(tmp_path)}
    with running(settings, max_pending=1, **no_model) as client:
        upload(client, picture(1), "a", expect=202, params={"wait": False})
        refusal = upload(client, picture(2), "b", expect=503, params={"wait": False})
        assert "MAX_PENDING" in refusal["detail"]


def test_a_full_file_disk_refuses_cleanly(client, monkeypatch):
    upload(client, picture(1), "kept")
    sync, calls = os.fsync, iter(range(2))

    def sync_until_full(descriptor):
        if next(calls, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        assert upload(client, picture(2), "lost", expect=507)["type"].endswith("disk-full")
    assert len(list(client.app.state.context.storage.keys("collections/"))) == 3
    upload(client, picture(2), "lost")


def test_a_full_database_refuses_cleanly(sqlite_settings):
    with running(sqlite_settings) as client:
        upload(client, picture(1), "kept")
        engine = client.app.state.context.database.engine

        def forbid_growth(connection, *_):
            connection.execute("PRAGMA max_page_count = 1")

        event.listen(engine, "checkout", forbid_growth)
        large = json.dumps({"text": "word " * 10_000})
        upload(client, picture(2), "lost", expect=507, metadata=large)
        assert [image["id"] for image in client.get(f"{C}/images").json()["items"]] == ["kept"]

        event.remove(engine, "checkout", forbid_growth)
        engine.dispose()
        upload(client, picture(2), "lost", metadata=large)
