"""A real server with a key, real Chromium, and a page that fails its test on a console error."""

import re
import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect, sync_playwright

from service import C, serving
from support import require
from tagbridge.settings import Settings
from web.browsing import KEY, OFFLINE, PATIENCE_MS, READ_KEY
from web.stock import stock

_UNUSED_FEATURES = (
    # Each window would start processes for these, which costs more than most tests do.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
    # This list replaces Playwright's own, so it repeats those that would use the network.
    *("AutofillServerCommunication", "DialMediaRouteProvider", "HttpsUpgrades", "MediaRouter"),
    *("OptimizationHints", "Translate"),
    "PaintHolding",  # It drops input just after a page has loaded.
)
_QUIET = ["--disable-gpu", "--disable-quic", f"--disable-features={','.join(_UNUSED_FEATURES)}"]


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "needs chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """It has no embedding model, so that it starts quickly and `siglip` is really unavailable.

    Tests only read its `default`. Those that write take `own`.
    """
    folder = tmp_path_factory.mktemp("web")
    settings = Settings(
        data_dir=folder / "data",
        tagger="sc-ct",
        embedding_model=str(folder / "no-model"),
        api_key=KEY,
        read_api_key=READ_KEY,
    )
    with serving(settings, folder / "server.log") as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        stock(client, C)
        yield client


@pytest.fixture
def own(server, request):
    """A new collection's name and path."""
    name = request.node.name[-60:]
    path = f"/v1/collections/{name}"
    assert server.put(path).status_code == 201
    return name, path


@pytest.fixture
def page(browser, server):
    """A test lists in `page.refusals` each error status that it means to provoke."""
    context = browser.new_context(base_url=str(server.base_url), reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.refusals = set()
    errors, hosts = [], Counter()
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
    page.on("request", lambda sent: hosts.update(re.findall(r"^https?://([^:/]+)", sent.url)))
    yield page
    context.close()
    # Chromium logs every error status by itself.
    meant = tuple(f"responded with a status of {status}" for status in page.refusals)
    meant += ("net::ERR_",) * (OFFLINE in page.refusals)
    assert [error for error in errors if not any(text in error for text in meant)] == []
    assert set(hosts) == {"127.0.0.1"}
