"""What a user does to a page, and what is checked on every view."""

import base64
from urllib.parse import urlencode

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

KEY, READ_KEY = "full-secret", "read-secret"
PATIENCE_MS = 60_000

_SEND_FILES = """([kind, files]) => {
    const data = new DataTransfer();
    for (const [name, content] of files) {
        data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    }
    const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
    document.body.dispatchEvent(new Kind(kind, options));
}"""


def visit(page, path="/", key=KEY, **state):
    """Opens the page as someone who has entered the key before."""
    page.add_init_script(f"sessionStorage['tagbridge key /'] ??= {key!r}")
    page.goto(f"{path}?{urlencode(state)}")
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
    for scheme, width in (("dark", 360), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 720})
        found = [
            (violation["id"], [node["html"] for node in violation["nodes"][:3]])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
        assert not found, f"{scheme}: {found}"
        assert page.evaluate("document.documentElement.scrollWidth") <= width
