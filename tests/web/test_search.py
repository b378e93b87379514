"""The search screen."""

import json
import re

import pytest
from playwright.sync_api import expect

from service import picture, upload
from web.browsing import (
    button,
    expect_accessible,
    expect_loaded,
    link,
    notice,
    send_files,
    titles,
    visit,
)
from web.stock import COLOURS, EACH, new_key, zipped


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

    button(page, "Filters").click()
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


def test_back_restores_the_box_and_the_menus(page):
    visit(page, q="tiger", bag="human")
    box, order = page.get_by_role("combobox", name="Search"), page.get_by_label("Order")
    button(page, "Filters").click()
    order.select_option(label="Added last")
    page.get_by_label("Using").select_option("machine")
    box.fill("ocean")
    box.press("Enter")
    box.fill("half typed")
    page.go_back()
    expect(box).to_have_value("tiger")
    box.fill("half typed")
    page.go_back()
    expect(box).to_have_value("tiger")
    expect(page.get_by_label("Using")).to_have_value("human")
    page.go_back()
    expect(order).to_have_value("")
    expect(titles(page)).to_have_text([re.compile("tiger")] * EACH)


def test_a_new_question_has_the_cut_off_and_spelling_again(page):
    visit(page, q="xylophone", cutoff="off", spelling="off", bag="human")
    box = page.get_by_role("combobox", name="Search")
    box.fill("paintre")
    box.press("Enter")
    expect(page).to_have_url(re.compile(r"\?bag=human&q=paintre$"))
    expect(page.get_by_text("Showing results for painter.")).to_be_visible()
    link(page, "Search for “paintre” instead").click()
    expect(page.get_by_role("heading", name="Nothing matches “paintre”")).to_be_visible()


def test_fields_give_an_order_a_range_facets_and_groups(page):
    visit(page)
    expect(page.get_by_role("option", name="Oldest first")).to_be_attached()
    page.get_by_label("Order").select_option(label="Oldest first")
    expect(titles(page).first).to_have_text("ocean 7")
    button(page, "Filters").click()
    dates, artists = (page.get_by_role("group", name=key, exact=True) for key in ("Date", "Artist"))
    dates.get_by_label("To").fill("1803")
    for wrong, cause in {"banana": "Type a date", "1900": "Swap them"}.items():
        dates.get_by_label("From").fill(wrong)
        button(dates, "Apply").click()
        expect(dates.get_by_role("alert")).to_contain_text(cause)
    dates.get_by_label("From").fill("1777")
    button(dates, "Apply").click()
    expect(titles(page)).to_have_text(["tiger 6", "ocean 5", "tiger 5"])
    link(artists, "painter 1 2").click()
    expect(titles(page)).to_have_text(["ocean 5", "tiger 5"])
    expect_accessible(page)
    link(artists, "painter 0 1").click()
    expect(titles(page)).to_have_text(["tiger 6"])

    link(page, "Search").click()
    expect(dates.get_by_label("From")).to_have_value("")
    page.get_by_label("Group by").select_option("Artist")
    expect(page.get_by_text("2 groups")).to_be_visible()
    page.get_by_role("link", name=re.compile(f"{EACH} in this group.*painter 1")).click()
    expect(titles(page)).to_have_text([re.compile("[1357]$")] * EACH)


def test_a_reason_names_the_field_and_is_not_cut_off(page, server, own):
    name, path = own
    note = "Bought at the harbour of Honfleur from the widow of the lighthouse keeper"
    upload(
        server, picture(size=(40, 80)), collection=path, metadata=json.dumps({"Provenance": note})
    )
    visit(page, collection=name, q="honfleur")
    why = page.locator(".why")
    expect(why).to_contain_text(re.compile("Provenance: .*harbour of Honfleur from"))
    expect(why.locator("mark")).to_have_text("Honfleur")
    assert why.evaluate(
        "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 1"
    )


def test_the_first_result_is_a_few_keys_from_the_box(page):
    visit(page)
    box, first = page.get_by_role("combobox", name="Search"), page.locator(".tile a").first
    expect(first).to_be_visible()
    box.press("Tab")
    page.keyboard.press("Enter")
    expect(first).to_be_focused()

    box.focus()
    for _ in range(6):
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("toolbar").get_by_role("link").nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(first).to_be_focused()


def test_facets_and_metadata_narrow_the_results(page):
    visit(page, bag="human")
    link(page, f"ocean {EACH}").click()
    expect(titles(page)).to_have_text([re.compile("ocean")] * EACH)
    titles(page).first.click()
    link(page, "painter 0").click()
    expect(titles(page)).to_have_text([re.compile("[0246]$")] * EACH)
    link(page, "Remove Artist: painter 0").click()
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
    files = {f"{index:02}.jpg": picture(index, size=(48, 32)) for index in range(70)}
    visit(page, collection=name, view="add")
    send_files(page, "drop", {"scans.zip": zipped(files | {"cut.jpg": picture()[:400]})})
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


def test_min_confidence_in_the_url_reaches_the_search(page):
    with page.expect_request(re.compile(r"/v1/.*/search\?.*min_confidence=0.8")):
        visit(page, min_confidence="0.8")
    link(page, "Remove Machine tags from 0.8").click()
    expect(page).not_to_have_url(re.compile("min_confidence"))


def test_an_expired_picture_url_is_renewed(page):
    def age(route):
        route.fulfill(body=re.sub(r"expires=\d+", "expires=1", route.fetch().text()))

    page.refusals.add(401)
    page.route(re.compile(r"/v1/.*/search"), age)
    visit(page)
    expect_loaded(page.locator(".tile img").first)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_selected_results_and_a_whole_search_are_edited_and_undone(page, server, own):
    name, path = own
    for seed in range(4):
        upload(server, picture(seed), f"{seed}.jpg", collection=path, tags=["harbor"] * (seed < 3))

    def carrying(tag):
        found = server.get(
            f"{path}/search", params={"tag": tag, "bag": "human", "sort": "created_at"}
        )
        return [result["id"] for result in found.json()["results"] if tag in str(result["tags"])]

    def edit(change, *texts):
        button(page, "Edit…").click()
        page.get_by_label("Change").select_option(label=change)
        for box, text in zip(page.locator("dialog input").all(), texts, strict=True):
            box.fill(text)
        expect_accessible(page)
        button(page, "Apply").click()

    visit(page, collection=name, tag="harbor", bag="human")
    button(page, "Select").click()
    page.get_by_label("Select 0.jpg").check()
    link(page, "2.jpg").click()
    edit("Add a tag", "on loan")
    expect(notice(page)).to_contain_text("Changed 2 of 2 pictures.")
    assert carrying("on loan") == ["0.jpg", "2.jpg"]

    button(page, "Select all 3").click()
    edit("Rename a human tag", "harbor", "xebec")
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    assert carrying("xebec") == ["0.jpg", "1.jpg", "2.jpg"]
    button(notice(page), "Undo").click()
    expect(titles(page)).to_have_count(3)
    link(page, "Collection").click()
    jobs = ["Undoing: rename harbor to xebec", "Editing: rename harbor to xebec"]
    expect(page.locator(".jobs summary strong")).to_have_text([*jobs, "Editing: add on loan"])
    for role in ("read", "review"):
        key = {"Authorization": f"Bearer {new_key(server, name, role)}"}
        assert "xebec" not in server.get(f"/v1/jobs?collection={name}", headers=key).text


def test_a_document_is_written_found_and_deleted(page, own):
    name, _ = own
    visit(page, collection=name, view="add")
    button(page, "Write a document…").click()
    page.get_by_label("Id").fill("notes/1")
    page.get_by_label("Text").fill("The tiger hunts alone.")
    page.reload()
    button(page, "Write a document…").click()
    page.refusals.add(404)
    button(page, "Save").click()
    expect(notice(page)).to_contain_text("Saved")
    visit(page, collection=name, scope="documents", q="hunts")
    expect(page.locator(".why mark")).to_have_text("hunts")
    expect_accessible(page)
    button(page, "Delete…").click()
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="This collection is empty")).to_be_visible()
