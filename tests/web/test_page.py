"""The web page and the API reference, in Chromium against the real server."""

import csv
import io
import json
import re
import socket
import subprocess
import threading
import time
import zipfile

import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect

from service import C, eventually, picture, upload
from tagbridge.api import create_app
from web.browsing import (
    KEY,
    READ_KEY,
    button,
    choose_files,
    expect_accessible,
    expect_loaded,
    link,
    send_files,
    titles,
    try_route,
    visit,
)

COLOURS = {"tiger": (230, 130, 20), "ocean": (20, 60, 210)}
EACH = 8
MARKUP = '<img src=x onerror="document.title=1"><b>a&b</b>'


def stock(server, collection):
    """Orange tigers and blue oceans, titled `tiger 0` and so on."""
    for tag, colour in COLOURS.items():
        for seed in range(EACH):
            metadata = json.dumps({"Title": f"{tag} {seed}", "Artist": f"painter {seed % 2}"})
            content, id = picture(seed, colour=colour), f"{tag}/{seed} #?.jpg"
            upload(server, content, id, collection=collection, tags=[tag], metadata=metadata)


@pytest.fixture(scope="module", autouse=True)
def stocked(server):
    """Tests only read `default`. Those that write take `own`."""
    stock(server, C)


@pytest.fixture
def own(server, request):
    """A new collection's name and path."""
    name = request.node.name[-60:]
    path = f"/v1/collections/{name}"
    assert server.put(path).status_code == 201
    return name, path


def tags_of(server, path, source):
    return [tag["tag"] for tag in server.get(path).json()["tags"] if tag["source"] == source]


def test_words_are_completed_explained_and_kept_in_the_url(page):
    visit(page)
    expect(titles(page)).to_have_count(2 * EACH)
    box = page.get_by_role("combobox", name="Search")
    box.fill("tig")
    expect(page.get_by_role("option", name="tiger")).to_be_visible()
    expect_accessible(page)
    box.press("ArrowDown")
    box.press("Enter")
    expect(page).to_have_url(re.compile(r"\?q=tiger$"))

    page.get_by_label("Using").select_option("human")
    expect(titles(page)).to_have_text([re.compile("tiger")] * EACH)
    box.fill("feline")
    box.press("Enter")
    expect(page.locator(".why").first).to_contain_text("feline → tiger")
    page.reload()
    expect(page.locator(".why")).to_have_count(EACH)

    box.fill("xylophone")
    box.press("Enter")
    link(page, "Show the closest anyway").click()
    expect(titles(page)).to_have_count(2 * EACH)
    for _ in range(3):
        page.go_back()
    expect(box).to_have_value("tiger")


def test_facets_and_metadata_narrow_the_results(page):
    visit(page, bag="human")
    link(page, f"ocean {EACH}").click()
    expect(titles(page)).to_have_text([re.compile("ocean")] * EACH)
    titles(page).first.click()
    link(page, "painter 0").click()
    expect(titles(page)).to_have_text([re.compile("[0246]$")] * EACH)
    link(page, "Remove Artist=painter 0").click()
    expect(titles(page)).to_have_count(2 * EACH)


@pytest.mark.parametrize(("way", "tag"), [("drop", "ocean"), ("paste", "tiger")])
def test_a_picture_finds_its_like(page, way, tag):
    visit(page, ranker="irm")
    expect(titles(page)).to_have_count(2 * EACH)
    send_files(page, way, {"example.jpg": picture(3, colour=COLOURS[tag])})
    expect(link(page, "Remove Like example.jpg")).to_be_visible()
    expect(titles(page).first).to_have_text(f"{tag} 3")
    page.reload()
    expect(page.get_by_role("heading", name="Choose the picture again")).to_be_visible()


def test_results_load_on_scrolling_and_keep_their_place(page, server, own):
    name, path = own
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for index in range(70):
            archive.writestr(f"{index:02}.jpg", picture(size=(48, 32)))
        archive.writestr("cut.jpg", picture()[:400])
    visit(page, collection=name, view="add")
    send_files(page, "drop", {"scans.zip": packed.getvalue()})
    expect(page.get_by_text("70 pictures added")).to_be_visible()
    expect(page.locator(".errors li")).to_have_text([re.compile(r"cut\.jpg \w+")])
    assert server.get(path).json()["counts"]["images"] == 70
    link(page, "Collection").click()
    expect(page.locator(".jobs")).to_contain_text("cut.jpg")

    link(page, "Search").click()
    expect(titles(page)).to_have_count(60)
    titles(page).last.scroll_into_view_if_needed()
    expect(titles(page)).to_have_count(70)
    *_, before, last = titles(page).all_inner_texts()
    titles(page).last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(last)
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("heading", level=1)).to_have_text(before)
    page.go_back()
    expect(link(page, before)).to_be_focused()
    expect(link(page, before)).to_be_in_viewport()


def test_a_new_collection_takes_pictures_and_their_catalogue(page, server):
    visit(page)
    page.get_by_role("combobox", name="Collection").select_option(label="New collection…")
    page.get_by_label("Name").fill("no spaces")
    page.refusals.add(422)
    button(page, "Create").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot name a collection")
    page.get_by_label("Name").fill("Gemälde")
    button(page, "Create").click()
    expect(page.get_by_role("heading", name="Add pictures")).to_be_visible()
    link(page, "Search").click()
    expect(page.get_by_role("heading", name="This collection is empty")).to_be_visible()
    expect_accessible(page)

    catalogue = b"No,Title,Tags\n17,Harbour,boat|sea\n18,Absent,sky\n"
    send_files(page, "drop", {"list.csv": catalogue, "17.jpg": picture(), ".DS_Store": b"x"})
    expect(page.get_by_text("1 row matched · 1 row waiting for a picture")).to_be_visible()
    expect(page.get_by_text("2 files added.")).to_be_visible()
    assert tags_of(server, "/v1/collections/Gemälde/images/17.jpg", "human") == ["boat", "sea"]
    link(page, "See the newest pictures").click()
    expect(titles(page)).to_have_text(["Harbour"])
    expect_loaded(page.locator(".tile img"))


def test_a_failed_upload_names_its_cause_and_loses_nothing(page, server, own):
    name, path = own
    first, second = picture(1), picture(2)
    upload(server, first, "a.jpg", collection=path)
    upload(server, first, "same.jpg", collection=path)
    page.refusals |= {409, 415}
    visit(page, collection=name, view="add")
    choose_files(page, "Choose files", {"a.jpg": second, "same.jpg": first, "x.jpg": b"no picture"})
    expect(page.get_by_text("1 file added, 2 failed.")).to_be_visible()
    cause = upload(server, b"no picture", expect=415)["detail"]
    expect(page.get_by_role("listitem").filter(has_text="x.jpg")).to_contain_text(cause)
    expect_accessible(page)

    button(page, "Keep both").click()
    expect(page.get_by_text("2 files added, 1 failed.")).to_be_visible()
    assert server.get(f"{path}/originals/a.jpg").content == first
    assert server.get(f"{path}/originals/a (2).jpg").content == second
    choose_files(page, "Choose files", {"same.jpg": second})
    button(page, "Replace it").click()
    expect(page.get_by_text("3 files added, 1 failed.")).to_be_visible()
    assert server.get(f"{path}/originals/same.jpg").content == second


def test_pictures_are_stored_while_the_model_is_missing(page, server, own):
    name, path = own
    server.put(path, json={"tagger": "siglip"})
    page.refusals.add(503)
    visit(page, collection=name, view="add")
    send_files(page, "drop", {"early.jpg": picture()})
    expect(page.get_by_text("Stored, and waiting to be tagged")).to_be_visible()
    expect(page.get_by_text("Tagging has to wait.")).to_be_visible()

    def downloading(route):
        models = route.fetch().json()
        models["items"][0]["download"] = {"done": 300_000_000, "total": 1_500_000_000}
        route.fulfill(json=models)

    page.route("**/v1/models*", downloading)
    expect(page.get_by_text("300 of 1,500 MB")).to_be_visible()
    bar = page.get_by_role("progressbar", name="Downloading the model")
    expect(bar).to_have_js_property("position", 0.2)
    page.unroute_all(behavior="wait")
    server.delete(path)


def test_tags_are_corrected_by_click_and_by_key(page, server, own):
    name, path = own
    upload(server, picture(colour=COLOURS["ocean"]), "a/b.jpg", collection=path)
    image = f"{path}/images/a/b.jpg"
    first, second, *_ = tags_of(server, image, "machine")
    visit(page, collection=name, image="a/b.jpg")

    button(page, f"Reject {second}").click()
    expect(button(page, f"Restore {second}")).to_be_visible()
    page.keyboard.press("y")
    human = page.get_by_role("region", name="Human tags")
    expect(link(human, first)).to_be_visible()
    page.keyboard.press("a")
    page.keyboard.type("lynx\n")
    expect(human.get_by_role("listitem").last).to_contain_text("wildcat")
    assert tags_of(server, image, "human") == [first, "lynx"]
    assert server.get(image).json()["rejected_tags"] == [second]
    expect_accessible(page)

    button(page, f"Restore {second}").click()
    expect(button(page, f"Confirm {second}")).to_be_visible()
    button(page, "Remove lynx").click()
    expect(human.get_by_role("listitem")).to_have_count(1)
    button(page, "Delete…").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("heading", name="This collection is empty")).to_be_visible()


def test_markup_stays_text(page, server, own):
    name, path = own
    metadata = json.dumps({"title": MARKUP, MARKUP: MARKUP, "link": "javascript:alert(1)"})
    upload(server, picture(), MARKUP, collection=path, metadata=metadata)
    visit(page, collection=name, image=MARKUP)
    page.get_by_role("combobox", name="Add a tag").fill(MARKUP)
    button(page, "Add").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator("a[href^=javascript]")).to_have_count(0)
    link(page.get_by_role("region", name="Human tags"), MARKUP).click()
    expect(titles(page)).to_have_text([MARKUP])
    page.get_by_role("combobox", name="Search").fill("<im")
    expect(page.get_by_role("listbox")).to_contain_text(MARKUP)
    expect(page.locator("b, img[src=x]")).to_have_count(0)

    refused = "() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } }"
    other = page.context.new_page()
    other.goto("/")
    assert other.evaluate(refused) == "TypeError"


def test_reviewing_and_training(page, server, own):
    name, path = own
    page.refusals.add(422)
    visit(page, collection=name, view="train")
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("needs at least")

    stock(server, path)
    queue = server.get(f"{path}/review", params={"limit": 30}).json()["items"]
    link(page, "Review").click()
    for index, key in [(0, "y"), (1, "y"), (2, "u"), (1, "n"), (2, "s"), (3, "x")]:
        expect(page.locator(".question strong")).to_have_text(queue[index]["tag"]["tag"])
        title = queue[index]["image"]["metadata"]["Title"]
        expect(page.get_by_role("img", name=title)).to_be_visible()
        page.keyboard.press(key)
    expect(page.get_by_text("2 answers so far")).to_be_visible()
    now = {image["id"]: image for image in server.get(f"{path}/images").json()["items"]}
    asked = [(item["image"]["id"], item["tag"]["tag"]) for item in queue[:3]]
    sources = [{t["tag"]: t["source"] for t in now[id]["tags"]}.get(tag) for id, tag in asked]
    assert sources == ["human", None, "machine"]
    expect_accessible(page)

    link(page, "Train on them").click()
    button(page, "Train").click()
    quality = page.get_by_role("group", name="Quality by word")
    expect(quality).to_be_visible()
    (version,) = server.get(path).json()["versions"]
    words = [word["tag"] for word in version["quality"]["words"]]
    assert version["active"] and set(words) & set(COLOURS)
    expect(quality.get_by_role("link")).to_have_text(words)
    expect_accessible(page)
    button(page, "Use sc-ct built in").click()
    expect(quality).to_be_hidden()
    assert server.get(path).json()["model_version"] is None


def test_a_double_click_answers_one_question(page, server, own):
    name, path = own
    stock(server, path)
    visit(page, collection=name, view="review")
    box = button(page, "Yes").bounding_box()
    devtools = page.context.new_cdp_session(page)
    place = {"x": box["x"] + 20, "y": box["y"] + box["height"] / 2, "button": "left"}
    start = time.time()

    def click(after_ms):
        """With its own time stamp, so that a busy machine cannot stretch the gap."""
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "clickCount": 1, "timestamp": start + after_ms / 1000}
            devtools.send("Input.dispatchMouseEvent", event | place)

    click(0)
    expect(page.get_by_text("1 answer so far")).to_be_visible()
    click(150)
    click(300)
    page.wait_for_timeout(700)
    expect(page.get_by_text("1 answer so far")).to_be_visible()
    button(page, "Yes").click()
    expect(page.get_by_text("2 answers so far")).to_be_visible()


def test_min_confidence_in_the_url_reaches_the_search(page):
    with page.expect_request(re.compile(r"/v1/.*/search\?.*min_confidence=0.8")):
        visit(page, min_confidence="0.8")
    link(page, "Remove Machine tags from 0.8").click()
    expect(page).not_to_have_url(re.compile("min_confidence"))


def test_the_vocabulary_is_edited_and_loaded(page, server, own):
    name, path = own
    visit(page, collection=name, view="vocabulary")
    button(page, "Add a term").click()
    for text in ("crane", "Kranich; grue, cendrée", "bird"):
        page.keyboard.insert_text(text)
        page.keyboard.press("Tab")
    page.get_by_label("Blocked words").fill("sky\n\n wall ")
    link(page, "Search").click()
    page.go_back()
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    expect_accessible(page)
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    saved = server.get(f"{path}/vocabulary").json()
    (term,) = saved["terms"]
    assert (term["tag"], term["parent"], saved["blocked"]) == ("crane", "bird", ["sky", "wall"])
    assert term["synonyms"] == ["Kranich", "grue, cendrée"]

    choose_files(page, "Load a file…", {"words.txt": b"heron\nstork\n"})
    button(page, "Replace").click()
    expect(page.get_by_text("2 terms")).to_be_visible()


def test_the_vocabulary_editor_keeps_every_field_and_others_edits(page, server, own):
    name, path = own
    url = f"{path}/vocabulary"
    crane = {"tag": "crane", "parents": ["bird", "omen"], "labels": {"de": ["Kranich", "Grus"]}}
    server.put(url, json={"terms": [{**crane, "assign": "never"}], "strict": True})
    before = server.get(url).json()
    visit(page, collection=name, view="vocabulary")
    page.get_by_label("What it looks like").fill("tall")
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    before["terms"][0]["description"] = "tall"
    assert server.get(url).json() == before

    page.get_by_label("Broader terms").fill("omen")
    page.get_by_label("Other languages").fill("de: Kranich; fr: grue")
    page.get_by_label("Machine tag", exact=True).select_option("review")
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    (term,) = server.get(url).json()["terms"]
    assert (term["parents"], term["assign"]) == (["omen"], "review")
    assert term["labels"] == {"de": ["Kranich"], "fr": ["grue"]}

    server.patch(url, json={"add": [{"tag": "heron"}]})
    page.refusals.add(412)
    page.get_by_label("Strict").uncheck()
    button(page, "Save and retag").click()
    expect(page.get_by_text("has changed since you read it")).to_be_visible()
    assert len(server.get(url).json()["terms"]) == 2


def test_taggers_are_compared_with_the_read_key(page):
    visit(page, key=READ_KEY, view="compare")
    page.get_by_role("link", name="ocean 1").click()
    classical = page.get_by_role("region", name="sc-ct")
    classical.locator("summary").last.click()
    expect(classical.locator("details[open]")).to_contain_text("sc log likelihood")
    expect_loaded(page.get_by_alt_text("divided into regions"))
    expect(page.get_by_role("region", name="bhmmm").locator("summary").first).to_contain_text("%")
    expect(page.get_by_role("region", name="learned")).to_contain_text("Not trained")
    expect_accessible(page)


def test_export_downloads_every_picture(page):
    visit(page, view="collection")
    expect_accessible(page)
    with page.expect_download() as download:
        button(page, "Export").click()
    assert download.value.suggested_filename == "default.csv"
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert len({row["id"] for row in rows}) == 2 * EACH


def test_the_key_is_asked_for_and_a_better_one_when_needed(page):
    page.refusals |= {401, 403}

    def enter(key):
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")

    page.goto("/")
    expect(page.get_by_role("dialog", name="This server needs a key")).to_be_visible()
    expect_accessible(page)
    enter("wröng ✓")
    expect(page.get_by_text("That key is wrong")).to_be_visible()
    enter(READ_KEY)
    expect_loaded(page.locator(".tile img").first)

    page.reload()
    titles(page).first.click()
    button(page, "Download original").click()
    button(page.get_by_role("dialog", name="This needs the full key"), "Cancel").click()
    expect(page.get_by_text("The read key may only")).to_be_visible()
    button(page, "Download original").click()
    with page.expect_download() as download:
        enter(KEY)
    assert download.value.path().read_bytes().startswith(b"\xff\xd8")

    link(page, "Collection").click()
    button(page, "Forget the key").click()
    expect(page.get_by_role("dialog", name="This server needs a key")).to_be_visible()


def test_an_expired_picture_url_is_renewed(page):
    def age(route):
        route.fulfill(body=re.sub(r"expires=\d+", "expires=1", route.fetch().text()))

    page.refusals.add(401)
    page.route(re.compile(r"/v1/.*/search"), age)
    visit(page)
    expect_loaded(page.locator(".tile img").first)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_reference_lists_every_route_and_its_commands_work(page, server):
    paths = server.get("/openapi.json").json()["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    server.put("/v1/collections/notes")
    page.goto("/docs")
    expect(page.locator(".opblock")).to_have_count(len(routes))
    methods = page.locator(".opblock-summary-method").all_inner_texts()
    shown = [path.get_attribute("data-path") for path in page.locator("[data-path]").all()]
    assert sorted(map(" ".join, zip(methods, shown, strict=True))) == sorted(routes)

    button(page, "Authorize").click()
    page.locator(".auth-container input").fill(KEY)
    button(page, "Apply credentials").click()
    button(page, "Close").last.click()
    section = try_route(page, "put_document")
    section.get_by_placeholder("name", exact=True).fill("notes")
    section.get_by_placeholder("id", exact=True).fill("first")
    section.locator("textarea").fill('{"title": "It\'s $(here)", "text": "A tiger."}')
    button(section, "Execute").click()
    expect(section.locator(".live-responses-table")).to_contain_text(re.compile("201.*It's", re.S))
    command = section.locator(".curl-command pre").inner_text()
    made = subprocess.run(command, shell=True, capture_output=True, check=True)
    assert json.loads(made.stdout)["title"] == "It's $(here)"

    visit(page, collection="notes", scope="documents", q="tiger")
    expect(page.get_by_role("heading", name="It's $(here)")).to_be_visible()


def test_the_reference_does_not_loosen_the_policy_of_the_page(server):
    page, reference = (server.get(at).headers["Content-Security-Policy"] for at in ("/", "/docs"))
    assert {"script-src 'self'", "trusted-types 'none'"} <= set(page.split("; "))
    assert {"default-src 'none'", "connect-src 'self'"} <= set(reference.split("; "))
    assert "unsafe" not in page + reference


def test_it_works_without_a_key_under_a_prefix(page, sqlite_settings):
    host = FastAPI()
    host.mount("/pictures", app := create_app(sqlite_settings))
    outer = uvicorn.Server(uvicorn.Config(host, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        root = f"http://127.0.0.1:{listener.getsockname()[1]}/pictures"
        thread = threading.Thread(target=outer.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: outer.started)
            page.goto(root)
            expect(page.get_by_role("heading", name="This collection is empty")).to_be_visible()
            send_files(page, "drop", {"a.jpg": picture()})
            link(page, "See the newest pictures").click()
            expect_loaded(page.locator(".tile img"))
            link(page, "Collection").click()
            link(page, "API reference").click()
            section = try_route(page, "list_collections")
            button(section, "Execute").click()
            expect(section.locator(".request-url")).to_contain_text(f"{root}/v1/collections")
            expect(section.locator(".live-responses-table")).to_contain_text('"default"')
        finally:
            page.close()
            outer.should_exit = True
            thread.join()
            app.state.background.stop()
            app.state.context.database.close()
