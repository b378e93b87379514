"""The path prefix and the forwarded headers, without a real proxy."""

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import ValidationError

from databases import skip_migrating
from service import C, changed, picture, running, upload
from tagbridge.api import create_app
from tagbridge.settings import Settings

PUBLIC = "archive.example.org"


@pytest.fixture
def settings(sqlite_settings):
    trusted = "10.0.0.0/8, ::1"
    return changed(sqlite_settings, trusted_proxies=trusted, allowed_hosts=PUBLIC)


def test_a_forwarded_host_counts_only_from_a_trusted_proxy(settings):
    with running(settings) as server:

        def status(sender, forwarded, origin=f"https://{PUBLIC}:8443", host="127.0.0.1:8000"):
            headers = {"Host": host, "Origin": origin, "X-Forwarded-Host": forwarded}
            headers["X-Forwarded-For"] = "10.0.0.1"
            return TestClient(server.app, client=(sender, 1)).get(C, headers=headers).status_code

        assert status("10.1.2.3", f"{PUBLIC}:8443") == 200
        assert status("::1", f"{PUBLIC}:8443, inner") == 200
        assert status("10.1.2.3", f"{PUBLIC}:8443", host=PUBLIC) == 200
        assert status("10.1.2.3", f"{PUBLIC.upper()}:443", origin=f"https://{PUBLIC}") == 200
        assert status("192.168.0.1", f"{PUBLIC}:8443") == 403
        assert status("not-an-address", f"{PUBLIC}:8443") == 403
        assert status("10.1.2.3", PUBLIC) == 403
        assert status("10.1.2.3", f"{PUBLIC}:8443", origin="https://other.example") == 403
        # A name that is not allowed is refused wherever it stands.
        assert status("10.1.2.3", "other.example", origin="https://other.example") == 403
        assert status("10.1.2.3", "localhost", "http://localhost", host="other.example") == 403
        assert status("10.1.2.3", "localhost, other.example", "http://localhost") == 403


@pytest.mark.parametrize("sender, base", [("10.0.0.1", f"https://{PUBLIC}"), ("11.0.0.1", None)])
def test_a_redirect_leads_to_the_address_that_the_client_used(settings, sender, base):
    headers = {"X-Forwarded-Host": PUBLIC, "X-Forwarded-Proto": "https"}
    with running(settings, root_path="/pictures") as server:
        client = TestClient(server.app, "http://localhost", client=(sender, 1))
        reply = client.get("/docs/", headers=headers, follow_redirects=False)
    assert reply.headers["Location"] == f"{base or 'http://localhost'}/pictures/docs"


def test_the_prefix_itself_leads_to_the_page_without_a_key(settings):
    with running(settings, root_path="/a/b", api_key="secret") as client:
        reply = client.get("/a/b?q=red%20fox", follow_redirects=False)
        assert (reply.status_code, reply.headers["Location"]) == (307, "/a/b/?q=red%20fox")
        for path in ("/a/b/", "/", "/a/b/healthz", "/healthz"):
            assert client.get(path).status_code == 200
        for path in (C, f"/a/b{C}", f"/a/b/a/b{C}", "/a/b/metrics", "/a/bc/healthz"):
            assert client.get(path).status_code == 401


def test_a_mounted_app_puts_the_prefix_before_its_mount(settings):
    settings = changed(settings, root_path="/pictures")
    skip_migrating(settings)
    app, site = create_app(settings), FastAPI()
    site.mount("/tags", app)
    with TestClient(app):
        image = upload(TestClient(site), picture(), "a", collection=f"/tags{C}")
    assert image["thumbnail_url"].startswith(f"/pictures/tags{C}/thumbnails/a")


@pytest.mark.parametrize(
    "given, prefix", [("/", ""), ("pictures/", "/pictures"), ("/docs2/v1", "/docs2/v1")]
)
def test_a_prefix_may_have_its_slashes_either_way(given, prefix):
    assert Settings(root_path=given).root_path == prefix


@pytest.mark.parametrize(
    "name, value",
    [("root_path", path) for path in ("https://a.example/b", "/a b", "/a/../b", "/v1", "/docs/a")]
    + [("trusted_proxies", value) for value in ("proxy", "10.0.0.0/99", "10.0.0.1:80")],
)
def test_a_setting_that_could_not_work_is_refused(name, value):
    with pytest.raises(ValidationError, match=name):
        Settings(**{name: value})
