"""The guide's example page, served from another origin than its open collection."""

import csv
import io
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from databases import installation
from service import C, changed, finished, picture, serving, upload
from support import ROOT

KEY = "the-owner-of-the-collection"
MARKUP = "<img src=x onerror=alert(1)> & <b>bold</b>"
PATIENCE_MS = 60_000
COLUMNS = (
    "file",
    "Title",
    "Artist Display Name",
    "Object Date",
    "Medium",
    "tags",
    "status",
    "donor",
)
ROWS = [
    (
        "0.jpg",
        "Harbour at dusk",
        "Johannes Vermeer",
        "ca. 1660",
        "Oil",
        "Boats",
        "public",
        "Quigley",
    ),
    ("1.jpg", "Harbour wall", "Anna Boch", "1852–55", "Ink|Chalk", "Boats", "public", ""),
    ("2.jpg", "Harbour lights", "Anna Boch", "1920s", "Oil", "Night", "public", ""),
    ("3.jpg", "Harbour secret", "Hidden Hand", "1853", "Oil", "Boats", "embargoed", ""),
    ("4.jpg", MARKUP, MARKUP, "1900", "Gouache", "", "public", ""),
    *((f"{n}.jpg", f"Study {n}", "", "1700", "Pencil", "", "public", "") for n in range(5, 24)),
]


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """The addresses of the page and of Tagbridge."""
    folder, table = tmp_path_factory.mktemp("website"), io.StringIO()
    csv.writer(table).writerows([COLUMNS, *ROWS])
    with (
        installation("sqlite", folder / "data") as settings,
        serving(changed(settings, api_key=KEY), folder / "log") as owner,
    ):
        owner.headers["Authorization"] = f"Bearer {KEY}"
        for number, row in enumerate(ROWS):
            upload(owner, picture(number), row[0])
        finished(
            owner, owner.post(f"{C}/imports", files={"file": ("a.csv", table.getvalue())}).json()
        )
        view = {"filter": ["status=public"], "hidden_fields": ["donor"], "min_confidence": 1}
        owner.put(C, json={"public": view | {"open": True}}).raise_for_status()

        page = (ROOT / "examples" / "website" / "index.html").read_text()
        (folder / "site").mkdir()
        (folder / "site" / "index.html").write_text(
            page.replace("http://localhost:8000", str(owner.base_url))
        )
        handler = partial(SimpleHTTPRequestHandler, directory=folder / "site")
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
            threading.Thread(target=files.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{files.server_port}", str(owner.base_url)
            files.shutdown()


@pytest.fixture
def visitor(browser, site):
    expect.set_options(timeout=PATIENCE_MS)
    with browser.new_context(base_url=site[0], viewport={"width": 900, "height": 500}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults, origins = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda sent: origins.update(re.findall(r"^https?://[^/]+", sent.url)))
        page.goto("/")
        counts(page, 23)
        yield page
    assert faults == []
    assert origins == set(site)


def counts(page, number):
    expect(page.locator("#count")).to_have_text(re.compile(f"^{number} pictures?$"))


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def titles(page):
    return page.locator("#results a")


def test_a_visitor_searches_narrows_and_goes_back(visitor):
    search(visitor, "harbour")
    counts(visitor, 3)
    visitor.wait_for_function("document.querySelector('#results img').naturalWidth > 0")
    visitor.get_by_role("link", name="Anna Boch 2").click()
    counts(visitor, 2)
    expect(visitor.locator("#count")).to_be_focused()
    visitor.get_by_label("From year").fill("1854")
    visitor.get_by_label("To year").fill("1900")
    visitor.get_by_role("button", name="Search").click()
    expect(titles(visitor)).to_have_text(["Harbour wall"])
    assert Axe().run(visitor).response["violations"] == []

    visitor.reload()
    expect(titles(visitor)).to_have_text(["Harbour wall"])
    visitor.go_back()
    counts(visitor, 2)
    expect(visitor.get_by_label("From year")).to_have_value("")
    visitor.get_by_role("link", name="Johannes Vermeer 1").click()
    expect(titles(visitor)).to_have_text(["Harbour at dusk"])
    visitor.get_by_role("link", name="Johannes Vermeer remove").click()
    counts(visitor, 3)
    visitor.get_by_role("link", name="Boats 2").click()
    counts(visitor, 2)


def test_a_misspelling_is_corrected_unless_the_visitor_insists(visitor):
    search(visitor, "vermer")
    expect(visitor.get_by_role("status")).to_contain_text("Showing results for vermeer")
    expect(titles(visitor)).to_have_text(["Harbour at dusk"])
    visitor.get_by_role("link", name="vermer", exact=True).click()
    counts(visitor, 0)
    search(visitor, "goauche")
    expect(visitor.locator("#results")).to_contain_text("Medium: Gouache")


def test_pages_hold_every_public_picture_once_and_back_returns_to_the_place(visitor):
    first = titles(visitor).all_inner_texts()
    following = visitor.get_by_role("link", name="Next")
    following.scroll_into_view_if_needed()
    top = visitor.evaluate("scrollY")
    assert top > 0
    following.click()
    expect(titles(visitor)).to_have_count(3)
    public = [row[1] for row in ROWS if "public" in row]
    assert sorted(first + titles(visitor).all_inner_texts()) == sorted(public)
    visitor.go_back()
    expect(titles(visitor)).to_have_text(first)
    visitor.wait_for_function(f"scrollY === {top}")


def test_text_stays_text_and_what_is_hidden_is_not_found(visitor):
    search(visitor, MARKUP)
    expect(titles(visitor)).to_have_text([MARKUP])
    visitor.locator("#facets").get_by_role("link", name=MARKUP).click()
    expect(visitor.locator("[aria-current]")).to_contain_text(MARKUP)
    counts(visitor, 1)
    assert visitor.locator("b, img[src=x]").count() == 0
    for hidden in ("secret", "quigley"):
        visitor.goto(f"/?q={hidden}")
        counts(visitor, 0)


def test_a_failure_is_explained_and_can_be_retried(visitor):
    visitor.route("**/search?*", lambda route: route.abort(), times=1)
    search(visitor, "harbour")
    expect(visitor.get_by_role("status")).to_contain_text("cannot be reached")
    visitor.get_by_role("link", name="Try again").click()
    counts(visitor, 3)
    visitor.goto("/?filter=nonsense")
    expect(visitor.get_by_role("status")).to_contain_text("'nonsense'")
