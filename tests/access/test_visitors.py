import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from service import C, eventually, picture, running, upload
from tagbridge.services.search import answer, examples

ADMIN = {"Authorization": "Bearer admin-key"}
PAGE = {"Origin": "https://museum.example"}
LIMITS = {"threads": 2, "max_visitors": 12, "max_visitor_bytes": 100_000, "max_queue": 2}


@pytest.fixture
def visitor(sqlite_settings):
    origins = "https://staff.example"
    with running(sqlite_settings, api_key="admin-key", cors_origins=origins, **LIMITS) as client:
        client.post(f"{C}/images", files={"file": picture()}, data={"id": "a"}, headers=ADMIN)
        client.put("/v1/collections/closed", headers=ADMIN)
        assert client.get("/v1/me").status_code == 401
        client.put(C, json={"public": {"open": True}}, headers=ADMIN)
        yield client


def test_any_page_can_call_an_open_collection_and_no_other(visitor):
    asking = PAGE | {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type",
    }
    assert visitor.options(f"{C}/search", headers=asking).status_code == 200
    found = visitor.post(f"{C}/search", json={"limit": 1}, headers=PAGE)
    assert (found.json()["total"], found.headers["access-control-allow-origin"]) == (1, "*")
    assert visitor.get("/v1/me").json()["collections"] == ["default"]
    for path in (f"{C}/images", "/v1/collections/closed/search"):
        assert visitor.options(path, headers=asking).status_code == 400
    closed, unknown = (visitor.get(f"/v1/collections/{name}") for name in ("closed", "unknown"))
    assert (closed.status_code, closed.text) == (401, unknown.text)
    for path in ("/v1/collections", "/v1/jobs", "/v1/models", "/metrics?collection=default"):
        assert visitor.get(path).status_code == 401, path
    assert visitor.get(C, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert visitor.post(f"{C}/search", files={"file": bytes(200_000)}).status_code == 413


def test_picture_urls_are_stable_and_change_with_the_content(visitor):
    url = visitor.get(f"{C}/images/a").json()["preview_url"]
    assert url == visitor.get(f"{C}/images/a", headers=ADMIN).json()["preview_url"]
    assert "expires" not in url
    assert visitor.get(url).headers["cache-control"] == "public, max-age=86400"
    visitor.post(f"{C}/images", files={"file": picture(1)}, data={"id": "a"}, headers=ADMIN)
    assert visitor.get(f"{C}/images/a").json()["preview_url"] != url
    assert visitor.get(url).headers["cache-control"] == "private, no-cache"
    visitor.put(C, json={"public": {"open": False}}, headers=ADMIN)
    assert visitor.get(url).status_code == 401


def test_a_crowd_runs_few_requests_at_once_and_leaves_the_owner_room(visitor, monkeypatch):
    go_on, running_now = threading.Event(), []

    def held(work):
        def wait_first(context, *arguments):
            if context.database.view.restricted and not go_on.is_set():
                running_now.append(work.__name__)
                go_on.wait(60)
            return work(context, *arguments)

        return wait_first

    monkeypatch.setattr(answer, "search", held(answer.search))
    monkeypatch.setattr(examples, "from_file", held(examples.from_file))
    monkeypatch.setattr("tagbridge.api.access.visitors._PATIENCE", 300)
    with ThreadPoolExecutor(20) as pool:
        try:
            sent = [
                pool.submit(visitor.post, f"{C}/search", files={"file": picture()})
                for _ in range(10)
            ]
            eventually(lambda: sum(one.done() for one in sent) == 2, "two uploads to be refused")
            sent += [pool.submit(visitor.get, f"{C}/search") for _ in range(10)]
            eventually(lambda: sum(one.done() for one in sent) == 8, "six searches to be refused")
            eventually(lambda: len(running_now) == 2)
            visitor.headers.update(ADMIN)
            upload(visitor, picture(2), "b")
            assert visitor.get(f"{C}/search").json()["total"] == 2
            assert sorted(running_now) == ["from_file", "search"]
        finally:
            go_on.set()
    replies = [one.result() for one in sent]
    assert sorted(reply.status_code for reply in replies) == [200] * 12 + [503] * 8
    assert all("retry-after" in reply.headers for reply in replies if reply.is_error)
