import time

import pytest

from service import C, picture, running, upload

FULL = {"Authorization": "Bearer full-key"}
READ = {"Authorization": "Bearer read-key"}
FRONT = "https://gallery.example"


@pytest.fixture
def guarded(settings):
    with running(
        settings, api_key="full-key", read_api_key="read-key", cors_origins=FRONT
    ) as client:
        client.post(f"{C}/images", files={"file": picture()}, data={"id": "a b"}, headers=FULL)
        yield client


def test_every_route_needs_the_right_key(guarded):
    public = {"/healthz", "/readyz"}
    reading_posts = {"/v1/annotate", "/v1/collections/{name}/search"}
    schema = guarded.get("/openapi.json").json()
    assert len(schema["paths"]) > 20
    for template, operations in schema["paths"].items():
        path = template.format(name="default", id="a b", word="cat", event="1")
        for method in operations:
            parts = "originals", "export", "history", "report", "keys"
            private = any(part in path for part in parts)
            may_read = (method == "get" and not private) or template in reading_posts
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "full-key"}):
                status = guarded.request(method, path, headers=headers).status_code
                assert (status == 401) == (path not in public), (method, path)
            status = guarded.request(method, path, headers=READ).status_code
            assert (status == 403) == (not may_read), (method, path)
    assert guarded.get(f"{C}/originals/a b", headers=FULL).content == picture()


def test_signed_urls_open_one_picture_for_a_while(guarded, monkeypatch):
    url = guarded.get(f"{C}/images/a b", headers=READ).json()["thumbnail_url"]
    assert "key" not in url
    assert guarded.get(url).status_code == 200
    for forged in (url.replace("thumbnails", "originals"), url.replace("expires=", "expires=9")):
        assert guarded.get(forged).status_code == 401
    later = time.time() + 2 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert guarded.get(url).status_code == 401


def test_cors_covers_listed_origins_and_their_errors(guarded):
    asking = {
        "Access-Control-Request-Method": "PATCH",
        "Access-Control-Request-Headers": "authorization",
    }
    assert guarded.options(C, headers={"Origin": FRONT, **asking}).status_code == 200
    assert guarded.get(C, headers={"Origin": FRONT}).headers["access-control-allow-origin"] == FRONT
    foreign = guarded.get(C, headers={"Origin": "https://other.example", **FULL})
    assert "access-control-allow-origin" not in foreign.headers


def test_without_a_key_foreign_pages_are_kept_out(settings):
    with running(settings, cors_origins=FRONT, allowed_hosts="tags.example:8000") as client:
        thumbnail = upload(client, picture(), "a")["thumbnail_url"]
        embedded = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
        for headers, status in [
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "http://localhost:3000"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "other.example"}, 403),
            ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
            ({**embedded, "Referer": "https://other.example/"}, 403),
            (embedded, 403),
            ({**embedded, "Referer": f"{FRONT}/"}, 200),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
            ({"Origin": FRONT}, 200),
            ({"Origin": "http://localhost"}, 200),
            ({"Host": "[::1]:8000"}, 200),
            ({"Host": "tags.example"}, 200),
        ]:
            assert client.get(thumbnail, headers=headers).status_code == status, headers
        client.delete(f"{C}/images/a", headers={"Origin": "https://other.example"})
        assert client.get(f"{C}/images/a").status_code == 200
