"""Adding pictures, folders, zips and catalogues."""

import csv
import io
import re

from playwright.sync_api import expect

from service import cli, eventually, picture, upload
from web.browsing import (
    OFFLINE,
    button,
    choose_files,
    choose_folder,
    expect_accessible,
    expect_loaded,
    link,
    notice,
    send_files,
    titles,
    visit,
)
from web.stock import tags_of, zipped

SIDECAR = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:subject><rdf:Bag><rdf:li>heron</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def folder_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def contents(server, path):
    ids = [image["id"] for image in server.get(f"{path}/images").json()["items"]]
    return {id: tags_of(server, f"{path}/images/{id}", "human") for id in ids}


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
    expect(page.get_by_text("1 new picture added, 1 updated, 1 left out.")).to_be_visible()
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
    expect(page.get_by_text("0 new pictures added, 1 there already, 2 failed.")).to_be_visible()
    cause = upload(server, b"no picture", expect=415)["detail"]
    expect(page.get_by_role("listitem").filter(has_text="x.jpg")).to_contain_text(cause)
    expect_accessible(page)

    button(page, "Keep both").click()
    expect(page.get_by_text("1 new picture added, 1 there already, 1 failed.")).to_be_visible()
    assert server.get(f"{path}/originals/a.jpg").content == first
    assert server.get(f"{path}/originals/a (2).jpg").content == second
    choose_files(page, "Choose files", {"same.jpg": second})
    button(page, "Replace it").click()
    expect(page.get_by_text("1 new picture added, 1 updated, 1 there already")).to_be_visible()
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


def test_a_folder_is_imported_as_the_command_does_it(page, server, own, tmp_path, sqlite_settings):
    name, path = own
    files = {
        "1.jpg": picture(1),
        "1.xmp": SIDECAR,
        "Küste/2.jpg": picture(2),
        "$RECYCLE.BIN/3.jpg": picture(3),
        "@eaDir/1.jpg/thumb.jpg": picture(4),
        "list.csv": b"id,tags\n2.jpg,coast\n",
    }
    folder, report = folder_of(tmp_path / "scans", files), tmp_path / "report.csv"
    cli(sqlite_settings, "import", folder, "--report", report)
    visit(page, collection=name, view="add")
    choose_folder(page, folder)
    expect(page.get_by_text("2 new pictures added")).to_be_visible()
    assert contents(server, path) == {"1.jpg": ["heron"], "Küste/2.jpg": []}
    rows = csv.DictReader(io.StringIO(report.read_text("utf-8-sig")))
    # The report guards a name such as @eaDir against spreadsheets.
    left_out = [row["item"].removeprefix("'") for row in rows]
    assert len(left_out) == 3
    expect(page.locator(".lines strong")).to_have_text(left_out)
    expect_accessible(page)

    button(page, "Read list.csv as a catalogue").click()
    expect(page.get_by_text("1 row matched")).to_be_visible()
    assert contents(server, path)["Küste/2.jpg"] == ["coast"]
    assert server.get(f"{path}/images/Küste/2.jpg").json()["tags"][0]["origins"] == ["list.csv"]
    expect(button(page, "Read list.csv as a catalogue")).to_be_hidden()


def test_single_pictures_take_their_sidecars(page, server, own):
    name, path = own
    visit(page, collection=name, view="add")
    send_files(page, "drop", {"1.jpg": picture(), "1.xmp": SIDECAR})
    expect(page.get_by_text("1 new picture added.")).to_be_visible()
    assert contents(server, path) == {"1.jpg": ["heron"]}


def test_a_sync_is_shown_before_it_is_done_and_can_be_undone(page, server, own, tmp_path):
    name, path = own
    folder = folder_of(tmp_path / "scans", {"1.jpg": picture(1), "2.jpg": picture(2)})
    visit(page, collection=name, view="add")
    choose_folder(page, folder)
    expect(page.get_by_text("2 new pictures added")).to_be_visible()
    (folder / "2.jpg").unlink()
    page.get_by_text("Sync and other options").click()
    page.get_by_label("Sync: also remove").check()
    choose_folder(page, folder)
    row = page.locator(".uploads > li").first
    expect(row).to_contain_text(re.compile("Nothing has changed yet.*1 picture removed.*2.jpg"))
    assert set(contents(server, path)) == {"1.jpg", "2.jpg"}

    button(row, "Sync").click()
    expect(button(row, "Download the report")).to_be_visible()
    expect(row).not_to_contain_text("Nothing has changed yet")
    expect(page.get_by_text("2 new pictures added, 1 removed")).to_be_visible()
    eventually(lambda: set(contents(server, path)) == {"1.jpg"})
    button(row, "Undo this import").click()
    expect(row).to_contain_text("Undone.")
    assert set(contents(server, path)) == {"1.jpg", "2.jpg"}


def test_copies_and_other_files_are_named(page, server, own):
    name, path = own
    upload(server, picture(1), "first.jpg", collection=path)
    visit(page, collection=name, view="add")
    packed = zipped({"new.jpg": picture(2), "again.jpg": picture(1), "notes.pdf": b"%PDF-1.4"})
    send_files(page, "drop", {"copy.jpg": picture(1), "more.zip": packed})
    expect(
        page.get_by_text("1 new picture added, 2 copies of a stored one, 1 left out.")
    ).to_be_visible()
    expect(page.get_by_text("Stored, but it is a copy of first.jpg.")).to_be_visible()
    expect(page.locator(".lines strong")).to_have_text(["notes.pdf", "again.jpg"])
    button(page, "Undo 1 upload").click()
    expect(notice(page)).to_contain_text("Undone.")
    assert set(contents(server, path)) == {"first.jpg", "new.jpg", "again.jpg"}


def test_an_import_outlives_a_lost_connection(page, own):
    page.refusals.add(OFFLINE)
    visit(page, collection=own[0], view="add")
    page.route("**/v1/jobs**", lambda route: route.abort())
    with page.expect_event("requestfailed", lambda request: "/v1/jobs/" in request.url):
        send_files(page, "drop", {"scans.zip": zipped({"1.jpg": picture()})})
    expect(notice(page)).to_contain_text("Trying again")
    page.unroute_all(behavior="wait")
    expect(page.get_by_text("1 new picture added.")).to_be_visible()
    expect(notice(page)).to_be_empty()
