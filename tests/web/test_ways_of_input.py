"""The page by keyboard alone, and by a finger on a phone."""

import re

from playwright.sync_api import expect

from service import picture, upload
from web.browsing import button, heading, link, notice, titles, visit
from web.stock import tags_of

MOST_TABS = 80


def press(page, control, key="Enter"):
    """Reaches the control with Tab, and uses it."""
    expect(control).to_be_visible()
    for _ in range(MOST_TABS):
        if control.evaluate("e => e === document.activeElement"):
            assert control.evaluate("e => e.matches(':focus-visible')")
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def test_a_tag_is_rejected_in_bulk_and_a_field_is_added_by_keyboard(page, server, own):
    name, path = own
    upload(server, picture(), "a", collection=path)
    tag = tags_of(server, f"{path}/images/a", "machine")[0]
    visit(page, collection=name)
    press(page, button(page, "Select"))
    press(page, page.get_by_label("Select a", exact=True), "Space")
    press(page, button(page, "Edit…"))
    press(page, page.get_by_label("Change"), "ArrowDown")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{tag}\n")
    expect(notice(page)).to_contain_text("Changed 1 of 1 picture.")
    assert server.get(f"{path}/images/a").json()["rejected_tags"] == [tag]

    press(page, button(page, "Stop selecting"))
    press(page, link(page, "a"))
    press(page, button(page, "Edit fields…"))
    press(page, page.get_by_label("New field"), "R")
    page.keyboard.press("Tab")
    page.keyboard.type("4\n")
    expect(page.get_by_role("region", name="Details")).to_contain_text("R4")
    expect(button(page, "Edit fields…")).to_be_focused()
    page.keyboard.press("Escape")
    expect(link(page, "a")).to_be_focused()


def test_a_finger_opens_a_picture_and_draws_a_detail(browser, server):
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    with browser.new_context(base_url=str(server.base_url), **phone) as context:
        page = context.new_page()
        visit(page, sort="Title")
        for section in page.get_by_role("navigation", name="Sections").get_by_role("link").all():
            expect(section).to_be_in_viewport(ratio=1)
        titles(page).first.tap()
        expect(heading(page)).to_have_text("ocean 0")
        button(page, "Search a detail…").tap()
        box = page.locator("dialog img").bounding_box()
        devtools = context.new_cdp_session(page)
        for kind, shares in [("Start", [0.1]), ("Move", [0.3]), ("Move", [0.6]), ("End", [])]:
            points = [
                {"x": box["x"] + share * box["width"], "y": box["y"] + share * box["height"]}
                for share in shares
            ]
            devtools.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
            page.wait_for_timeout(150)  # A flick would swallow the next tap.
        expect(page.get_by_label("Right")).to_have_value("0.6")
        button(page.get_by_role("dialog"), "Search").tap()
        expect(page).to_have_url(re.compile(r"region=0\.(1|09)"))
