"""The real server behind nginx, with TLS and a path prefix, set up as docs/proxy.md prints it."""

import io
import os
import re
import shutil
import socket
import ssl
import subprocess
import zipfile
from urllib.parse import quote

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from certificates import self_signed
from service import PATIENCE, C, eventually, finished, picture, serving, upload
from support import ROOT, require
from tagbridge.settings import Settings

MANUAL = (ROOT / "docs" / "proxy.md").read_text("utf-8")
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
KEY, PREFIX = "secret", "/pictures"
# What surrounds a site's file in Debian's nginx.conf, with every path in the test's folder.
_MAIN = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {site}
}}"""


@pytest.fixture(scope="module", params=["with a key", "without a key"])
def server(request, tmp_path_factory):
    require(NGINX, "needs nginx")
    folder = tmp_path_factory.mktemp("proxied")
    exported = re.findall(r"^export TAGBRIDGE_(\w+)=(.*)", MANUAL, re.MULTILINE)
    printed = {name.lower(): value for name, value in exported}
    printed["api_key"] = KEY if request.param == "with a key" else None
    places = {"data_dir": folder / "data", "embedding_model": str(folder / "no-model")}
    with serving(Settings(tagger="sc-ct", **places, **printed), folder / "log") as client:
        client.key = printed["api_key"]
        yield client


@pytest.fixture(params=["keeps", "strips"])
def proxy(request, server, tmp_path):
    """A client of nginx. `proxy.stranger` is one that has no key and adds no prefix."""
    certificate, key = self_signed(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
    changes = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "archive.example.org": "localhost",
        "/etc/ssl/archive/fullchain.pem": certificate,
        "/etc/ssl/archive/key.pem": key,
        "127.0.0.1:8000": f"127.0.0.1:{server.base_url.port}{'/' * (request.param == 'strips')}",
    }
    for printed, here in changes.items():
        assert printed in site
        site = site.replace(printed, str(here))
    (tmp_path / "nginx.conf").write_text(_MAIN.format(site=site))
    nginx = subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])

    def listens():
        assert nginx.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    origin = f"https://localhost:{port}"
    trust = ssl.create_default_context(cafile=certificate)
    options = {"verify": trust, "timeout": PATIENCE, "trust_env": False}
    headers = {"Origin": origin} | ({"Authorization": f"Bearer {KEY}"} if server.key else {})
    try:
        eventually(listens, "nginx")
        with (
            httpx2.Client(base_url=origin + PREFIX, headers=headers, **options) as client,
            httpx2.Client(base_url=origin, **options) as stranger,
        ):
            client.origin, client.stranger, client.way = origin, stranger, request.param
            yield client
    finally:
        nginx.terminate()
        nginx.wait()


def test_uploads_links_and_redirects(proxy, server):
    collection, stranger = f"/v1/collections/{proxy.way}", proxy.stranger
    assert proxy.put(collection).status_code == 201
    # Past nginx's default limit of 1 MB.
    content = picture(size=(800, 600), format="BMP")
    ids = ["zoo/tiger.jpg", "雪 山/50% #1?+;.jpg", "a%2Fb"]
    for id in [*ids, "a//b"] if proxy.way == "keeps" else ids:
        content += b"\0"
        reply = proxy.post(f"{collection}/images", files={"file": content}, data={"id": id})
        assert reply.status_code == 201, reply.text
        location = reply.headers["Location"]
        assert location == f"{PREFIX}{collection}/images/{quote(id)}"
        image = proxy.get(proxy.origin + location).json()
        assert image["id"] == id
        assert proxy.get(f"{collection}/originals/{quote(id)}").content == content
        for url in (image["thumbnail_url"], image["preview_url"]):
            assert stranger.get(url).headers["Content-Type"].startswith("image/")
            assert stranger.get(url.partition("?")[0]).status_code == (401 if server.key else 200)
    assert stranger.get(location).status_code == (401 if server.key else 200)
    foreign = proxy.delete(location.removeprefix(PREFIX), headers={"Origin": "https://a.example"})
    assert foreign.status_code == (204 if server.key else 403)

    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("zipped.jpg", picture(5))
        files.writestr("filler.bin", os.urandom(2_000_000))
    reply = proxy.post(f"{collection}/imports", files={"file": ("a.zip", archive.getvalue())})
    finished(proxy, reply.json())
    assert "zipped.jpg" in proxy.get(f"{collection}/export?format=csv").text

    for start, end in ((PREFIX, f"{PREFIX}/"), (f"{PREFIX}/docs/", f"{PREFIX}/docs")):
        assert proxy.get(proxy.origin + start).headers["Location"] == proxy.origin + end
    assert proxy.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "needs chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


def test_the_page_and_the_reference(browser, proxy, server):
    upload(proxy, picture(), "tiger #1.jpg")
    root, image = f"{proxy.origin}{PREFIX}/", f"{C}/images/{quote('tiger #1.jpg')}"
    page = browser.new_page(ignore_https_errors=True)
    page.set_default_timeout(60_000)
    asked, failures = [], []
    page.on("request", lambda sent: asked.append(sent.url))
    page.on("response", lambda got: got.status in (403, 404) and failures.append(got.url))
    page.on("pageerror", failures.append)

    page.goto(root.rstrip("/"))
    if server.key:
        page.get_by_role("dialog").get_by_label("Key", exact=True).fill(KEY)
        page.keyboard.press("Enter")
    thumbnail = page.get_by_role("list", name="Results").locator("img")
    expect(thumbnail).to_have_js_property("naturalWidth", 96)
    thumbnail.click()
    page.get_by_role("combobox", name=re.compile("add a tag", re.IGNORECASE)).fill("Shere Khan")
    with page.expect_response(lambda got: got.request.method == "PATCH") as change:
        page.keyboard.press("Enter")
    assert change.value.status == 200
    assert "shere khan" in proxy.get(image).text.lower()

    page.goto(f"{root}docs")
    page.get_by_role("button", name="healthz").first.click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response(f"{root}healthz") as tried:
        page.get_by_role("button", name="Execute").click()
    assert tried.value.status == 200
    page.close()
    proxy.delete(image)
    assert failures == []
    assert [url for url in asked[1:] if not url.startswith((root, "data:", "blob:"))] == []
