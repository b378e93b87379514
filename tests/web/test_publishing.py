"""Keys, roles and the public view."""

import json
import re

from playwright.sync_api import expect

from service import picture, upload
from web.browsing import (
    KEY,
    READ_KEY,
    button,
    expect_accessible,
    expect_loaded,
    heading,
    link,
    notice,
    titles,
    visit,
)
from web.stock import new_key, tags_of


def enter(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def sections(page):
    return page.get_by_role("navigation", name="Sections").get_by_role("link")


def test_the_key_is_asked_for_and_a_wrong_one_does_not_replace_it(page):
    page.refusals.add(401)
    page.goto("/")
    expect(page.get_by_role("dialog", name="This server needs a key")).to_be_visible()
    expect_accessible(page)
    enter(page, "wröng ✓")
    expect(page.get_by_text("That key is wrong")).to_be_visible()
    enter(page, READ_KEY)
    expect_loaded(page.locator(".tile img").first)

    page.goto("/?view=add")
    button(page, "Use another key").click()
    enter(page, "wrong")
    expect(page.get_by_text("That key is wrong")).to_be_visible()
    page.goto("/")
    titles(page).first.click()
    expect(page.get_by_role("region", name="Human tags")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Search a detail…"])

    link(page, "Collection").click()
    button(page, "Use another key").click()
    enter(page, KEY)
    expect(button(page, "Export")).to_be_visible()
    page.go_back()
    with page.expect_download() as download:
        button(page, "Download original").click()
    assert download.value.path().read_bytes().startswith(b"\xff\xd8")

    link(page, "Collection").click()
    button(page, "Forget the key").click()
    expect(page.get_by_role("dialog", name="This server needs a key")).to_be_visible()


def test_a_key_is_made_and_a_reviewer_sees_only_its_controls(page, server, own):
    name, path = own
    upload(server, picture(), "a", collection=path, tags=["heron"])
    visit(page, collection=name, view="keys")
    page.get_by_label("Name").fill("volunteer")
    page.get_by_label("Role").select_option("review")
    button(page, "Create the key").click()
    key = page.get_by_label("The new key").input_value()
    expect_accessible(page)

    other = page.context.new_page()
    visit(other, key=key)
    expect(sections(other)).to_have_text(["Search", "Teach", "Compare", "Collection"])
    titles(other).first.click()
    tag = tags_of(server, f"{path}/images/a", "machine")[0]
    button(other, f"Reject {tag}").click()
    button(notice(other), "Undo").click()
    expect(button(other, f"Reject {tag}")).to_be_visible()
    expect(
        other.get_by_role("button", name=re.compile("Remove|Delete|Edit|Download"))
    ).to_have_count(0)
    other.close()

    page.get_by_role("button", name="Revoke volunteer").click()
    button(page, "Revoke").click()
    expect(page.get_by_role("cell", name="volunteer", exact=True)).to_have_count(0)
    assert server.get(path, headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_a_write_key_cannot_publish_or_delete(page, server, own):
    visit(page, key=new_key(server, own[0], "write"), collection=own[0], view="collection")
    expect(sections(page)).to_have_text(["Search", "Add", "Teach", "Compare", "Collection"])
    expect(button(page, "Retag")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Rename|Delete|New"))).to_have_count(0)


def test_the_public_view_is_set_previewed_and_opened(page, server, own):
    name, path = own
    for seed, status in enumerate(["public", "private"]):
        metadata = json.dumps({"Title": f"{status} one", "Status": status, "Donor": "Ames"})
        upload(server, picture(seed), status, collection=path, metadata=metadata)

    def expect_public(seen):
        expect(sections(seen)).to_have_text(["Search", "Collection"])
        expect(titles(seen)).to_have_text(["public one"])
        expect_loaded(seen.locator(".tile img"))
        titles(seen).click()
        expect(seen.get_by_role("region", name="Details")).to_contain_text("Status")
        expect(seen.get_by_role("main")).not_to_contain_text(re.compile("Ames|dear|private|Edit"))

    visit(page, collection=name, view="publish")
    page.get_by_label("Show only pictures").fill("Stauts!=private")
    page.get_by_label("from this confidence on").fill("80%")
    expect(link(page, "Preview as a visitor")).to_be_hidden()
    button(page, "Save").click()
    expect(page.get_by_text("'Stauts', which no picture has")).to_be_visible()
    expect(page.get_by_label("from this confidence on")).to_have_value("0.8")
    page.get_by_label("Show only pictures").fill("Status=public")
    page.get_by_text("Hidden fields:").click()
    page.get_by_label("Donor").check()
    page.get_by_label("added later").check()
    page.get_by_label("Open: anyone").check()
    expect_accessible(page)
    try:
        button(page, "Save").click()
        expect(page.get_by_text("Anyone sees 1 of 2 pictures.")).to_be_visible()
        later = {"metadata": {"Price": "dear"}}
        server.patch(f"{path}/images/public", json=later).raise_for_status()
        link(page, "Preview as a visitor").click()
        expect_public(page)
        link(page, "Leave the preview").click()
        expect(heading(page)).to_have_text("Public view")

        visitor = page.context.new_page()
        visit(visitor, key=None)
        expect_public(visitor)
    finally:
        # While a collection is open, the server does not ask the other tests for a key.
        server.delete(path)
