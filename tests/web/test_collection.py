"""The collection's own screens."""

import csv
import io
import re

from playwright.sync_api import expect

from service import eventually, picture, upload
from web.browsing import (
    button,
    expect_accessible,
    heading,
    link,
    notice,
    titles,
    visit,
)
from web.stock import EACH, fill, tags_of


def test_export_downloads_every_picture(page):
    visit(page, view="collection")
    expect_accessible(page)
    with page.expect_download() as download:
        button(page, "Export").click()
    assert download.value.suggested_filename == "default.csv"
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert len({row["id"] for row in rows}) == 2 * EACH


def test_a_name_that_is_a_route_or_is_taken_changes_nothing(page, server, own):
    name, path = own
    server.put(f"{path}/vocabulary", json={"terms": [{"tag": "crane"}]})
    visit(page, collection=name, view="collection")
    button(page, "New collection…").click()
    for typed, cause in [
        (f"{name}/vocabulary", "Use letters"),
        (name, "already"),
        ("..", "Use letters"),
    ]:
        page.get_by_label("Name").fill(typed)
        button(page, "Create").click()
        expect(page.get_by_role("alert")).to_contain_text(cause)
    assert len(server.get(f"{path}/vocabulary").json()["terms"]) == 1


def test_the_counts_follow_an_import_and_history_and_duplicates_show_it(page, server, own):
    name, path = own
    visit(page, collection=name, view="collection")
    pictures = page.locator(".figures dd").first
    expect(pictures).to_have_text("0")
    fill(server, path, {"a.jpg": picture(), "b.jpg": picture()})
    expect(pictures).to_have_text("2")
    link(page, "Duplicates").click()
    expect(page.locator(".tile .title")).to_have_text(["a.jpg", "b.jpg"])
    expect_accessible(page)
    link(page, "History").click()
    expect(page.locator(".events li")).to_have_text([re.compile("Added [ab].jpg")] * 2)
    expect_accessible(page)

    link(page, "Overview").click()
    page.get_by_text("Importing: stock.zip").click()
    button(page, "Undo this import").click()
    expect(pictures).to_have_text("0")
    expect(page.get_by_text("Importing: stock.zip · undone")).to_be_visible()


def test_a_collection_is_untagged_renamed_and_deleted(page, server, own):
    name, path = own
    page.refusals.add(404)
    upload(server, picture(), "a", collection=path)
    visit(page, collection=name, view="collection")
    button(page, "Remove machine tags…").click()
    button(page, "Remove").click()
    expect(notice(page)).to_contain_text("Removed")
    assert not tags_of(server, f"{path}/images/a", "machine")
    button(page, "Retag").click()
    eventually(lambda: tags_of(server, f"{path}/images/a", "machine"))

    button(page, "Rename…").click()
    page.get_by_role("textbox", name="Name").fill("renamed")
    button(page, "Rename").click()
    expect(heading(page)).to_have_text("renamed")
    assert server.get("/v1/collections/renamed/images/a").status_code == 200

    button(page, "Delete…").click()
    button(page, "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("type its name")
    page.get_by_label("to confirm").fill("renamed")
    button(page, "Delete").click()
    expect(titles(page)).to_have_count(2 * EACH)
    expect(page.get_by_role("option", name="renamed")).to_have_count(0)
    visit(page, collection="renamed")
    expect(page.get_by_text("There is no collection named “renamed”.")).to_be_visible()
