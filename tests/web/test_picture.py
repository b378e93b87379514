"""One picture's screen."""

import json
import re

import pytest
from playwright.sync_api import expect

from service import picture, upload
from web.browsing import (
    OFFLINE,
    button,
    click_twice,
    expect_accessible,
    link,
    notice,
    titles,
    visit,
)
from web.stock import COLOURS, tags_of

MARKUP = '<img src=x onerror="document.title=1"><b>a&b</b>'


@pytest.fixture
def opened(page, server, own):
    """A picture on the screen. Gives its path in the API, and its machine tags."""
    name, path = own
    metadata = json.dumps({"Title": "Sea", "Year": 1890})
    upload(server, picture(colour=COLOURS["ocean"]), "a.jpg", collection=path, metadata=metadata)
    visit(page, collection=name, image="a.jpg")
    return f"{path}/images/a.jpg", tags_of(server, f"{path}/images/a.jpg", "machine")


def test_tags_are_corrected_by_click_and_by_key(page, server, own):
    name, path = own
    upload(server, picture(colour=COLOURS["ocean"]), "a/b.jpg", collection=path)
    image = f"{path}/images/a/b.jpg"
    first, second, *_ = tags_of(server, image, "machine")
    visit(page, collection=name, image="a/b.jpg")

    button(page, f"Reject {second}").click()
    expect(button(page, f"Restore {second}")).to_be_visible()
    page.keyboard.press("k")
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
    # The results show its thumbnail until they have loaded again.
    page.refusals.add(404)
    button(page, "Delete…").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("heading", name="This collection is empty")).to_be_visible()


def test_a_double_click_decides_one_tag_and_can_be_undone_later(page, server, opened):
    image, (first, *others) = opened
    gone = expect(button(page, f"Restore {first}")).to_be_visible
    click_twice(page, button(page, f"Reject {first}"), gone)
    assert server.get(image).json()["rejected_tags"] == [first]
    assert tags_of(server, image, "machine") == others

    link(page, "Collection").click()
    button(notice(page), "Undo").click()
    expect(notice(page)).to_contain_text("Undone")
    assert tags_of(server, image, "machine") == [first, *others]


def test_keys_decide_only_the_tag_that_has_the_focus(page, server, opened):
    image, (_, second, *_) = opened
    box = page.get_by_role("combobox", name="Add a tag")
    page.keyboard.type("yn")
    box.fill("heron")
    button(page, "Add").click()
    expect(button(page, "Remove heron")).to_be_visible()
    page.keyboard.type("sunny")
    expect(box).to_have_value("sunny")

    button(page, f"Confirm {second}").focus()
    page.keyboard.press("n")
    expect(button(page, f"Restore {second}")).to_be_visible()
    assert tags_of(server, image, "human") == ["heron"]
    assert server.get(image).json()["rejected_tags"] == [second]
    page.keyboard.press("u")
    expect(page.locator("li:focus").get_by_label(f"Reject {second}")).to_be_visible()
    page.reload()
    expect(box).to_have_value("sunny")


def test_the_results_follow_a_rejection(page, server, own):
    name, path = own
    for id in "ab":
        upload(server, picture(colour=COLOURS["ocean"]), id, collection=path)
    tag = tags_of(server, f"{path}/images/a", "machine")[0]
    visit(page, collection=name, tag=tag, sort="created_at")
    link(page, "a").click()
    expect(page.get_by_role("region", name="Duplicates").locator(".title")).to_have_text(["b"])
    button(page, f"Reject {tag}").click()
    expect(button(page, f"Restore {tag}")).to_be_visible()
    expect(link(page, "Next picture")).to_be_visible()
    page.go_back()
    expect(titles(page)).to_have_text(["b"])


def test_fields_are_edited_with_their_origin_and_history(page, server, opened):
    image, _ = opened
    details = page.get_by_role("region", name="Details")
    expect(details).to_contain_text("From the upload.")
    button(page, "Edit fields…").click()
    page.get_by_label("Year").fill("1891")
    page.get_by_label("New field").fill("Room")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a name and a value")
    expect_accessible(page)
    page.get_by_label("Its value").fill("4")
    page.get_by_label("New field").fill("title")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a field “Title” already")
    page.get_by_label("New field").fill("Room")
    expect(page.get_by_role("alert")).to_be_empty()
    page.keyboard.press("Escape")
    button(page, "Edit fields…").click()
    button(page, "Save").click()
    expect(details).to_contain_text(re.compile("From a person, unless noted.*Seafrom the upload"))
    assert server.get(image).json()["metadata"] == {"Title": "Sea", "Year": 1891, "Room": "4"}

    page.get_by_text("History", exact=True).click()
    change = page.get_by_role("list", name="Changes").get_by_role("listitem").first
    expect(change).to_contain_text(re.compile("admin.*Year: 1890 → 1891"))
    button(change, "Undo").click()
    expect(details).to_contain_text("1890")


def test_an_error_goes_with_its_cause_and_the_text_stays(page, server, opened):
    page.refusals |= {422, OFFLINE}
    box = page.get_by_role("combobox", name="Add a tag")
    box.fill("x" * 300)
    box.press("Enter")
    expect(notice(page)).to_contain_text("200")
    expect(box).to_have_value("x" * 300)
    link(page, "Collection").click()
    expect(notice(page)).to_be_empty()
    page.go_back()

    box.fill("heron")
    page.context.set_offline(True)
    box.press("Enter")
    expect(notice(page)).to_contain_text("The server did not answer")
    page.context.set_offline(False)
    expect(notice(page)).to_contain_text("The server answers again")
    box.press("Enter")
    expect(notice(page)).to_contain_text("Added heron.")


def test_the_caption_names_the_artist_and_not_who_made_the_file(page, server, own):
    name, path = own
    metadata = {"creator": "Photo studio", "Artist Display Name": "Titian", "Object Date": "1550s"}
    upload(server, picture(), collection=path, metadata=json.dumps(metadata))
    visit(page, collection=name)
    expect(page.locator(".byline")).to_have_text("Titian, 1550s")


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
