"""What a user does to a page, and what is checked on every view."""

import base64
import time
from urllib.parse import urlencode

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

KEY, READ_KEY = "full-secret", "read-secret"
PATIENCE_MS = 60_000
OFFLINE = "offline"
"""In `page.refusals`, it allows requests that get no answer."""

_SEND_FILES = """([kind, files]) => {
    const data = new DataTransfer();
    for (const [name, content] of files) {
        data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    }
    const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
    document.body.dispatchEvent(new Kind(kind, options));
}"""
_VIOLATIONS = "axe.run({ resultTypes: ['violations'] }).then((found) => found.violations)"


def visit(page, path="/", key=KEY, **state):
    """Opens the page as someone who has entered the key before."""
    if key:
        page.add_init_script(f"sessionStorage['tagbridge key /'] ??= {key!r}")
    page.goto(f"{path}?{urlencode(state, doseq=True)}")
    expect(page.get_by_role("heading", level=1)).to_be_attached()


def send_files(page, kind, files):
    """`kind` is `drop` or `paste`; `files` maps names to bytes."""
    encoded = [[name, base64.b64encode(data).decode()] for name, data in files.items()]
    page.evaluate(_SEND_FILES, [kind, encoded])


def choose_files(page, label, files):
    with page.expect_file_chooser() as chooser:
        button(page, label).click()
    kind = "application/octet-stream"
    chooser.value.set_files([{"name": n, "mimeType": kind, "buffer": b} for n, b in files.items()])


def choose_folder(page, folder):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(folder)


def click_twice(page, target, between):
    """A double click, between whose halves `between` waits until the page has changed.

    The clicks carry their own time stamps, so that a busy machine cannot stretch the gap.
    """
    target.scroll_into_view_if_needed()
    box, devtools, start = target.bounding_box(), page.context.new_cdp_session(page), time.time()
    place = {"x": box["x"] + 18, "y": box["y"] + box["height"] / 2, "button": "left"}
    for after in (0, 0.15, 0.3):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "clickCount": 1, "timestamp": start + after}
            devtools.send("Input.dispatchMouseEvent", event | place)
        between()
    page.wait_for_timeout(700)


def drag(page, target, left, top, right, bottom):
    """The sides are shares of the target."""
    box = target.bounding_box()
    page.mouse.move(box["x"] + left * box["width"], box["y"] + top * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + right * box["width"], box["y"] + bottom * box["height"], steps=3)
    page.mouse.up()


def heading(page):
    return page.get_by_role("heading", level=1)


def notice(page):
    return page.locator("#notices")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def titles(page):
    return page.get_by_role("list", name="Results").locator(".title")


def try_route(page, operation):
    """Opens a route's form in the API reference."""
    section = page.locator(f".opblock[id$='-{operation}']")
    section.locator(".opblock-summary-control").click()
    button(section, "Try it out").click()
    return section


def expect_loaded(picture):
    expect(picture).to_have_js_property("complete", True)
    expect(picture).not_to_have_js_property("naturalWidth", 0)


def expect_accessible(page):
    """No serious axe-core finding, wide and light or narrow and dark, and no sideways scrolling."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    for scheme, width in (("dark", 360), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 720})
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        found = [
            (violation["id"], [node["html"] for node in violation["nodes"][:3]])
            for violation in page.evaluate(_VIOLATIONS)
            if violation["impact"] in ("serious", "critical")
        ]
        assert not found, f"{scheme}: {found}"
        assert page.evaluate("document.documentElement.scrollWidth") <= width
