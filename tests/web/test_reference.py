"""The API reference at /docs."""

import json
import re
import subprocess

from playwright.sync_api import expect

from service import eventually, picture
from web.browsing import (
    KEY,
    button,
    expect_accessible,
    try_route,
    visit,
)
from web.stock import COLOURS, EACH


def authorize(page):
    button(page, "Authorize").click()
    page.locator(".auth-container input").fill(KEY)
    button(page, "Apply credentials").click()
    button(page, "Close").last.click()


def execute(section, status, folder=None):
    """Sends the request from the page, and then by the command that it shows. Gives that reply."""
    button(section, "Execute").click()
    expect(section.locator(".live-responses-table .response .response-col_status")).to_have_text(
        status
    )
    command = section.locator(".curl-command pre").inner_text()
    made = subprocess.run(command, shell=True, capture_output=True, check=True, cwd=folder)
    return json.loads(made.stdout)


def test_the_reference_lists_every_route_and_its_commands_work(page, server):
    paths = server.get("/openapi.json").json()["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    server.put("/v1/collections/notes")
    page.goto("/docs")
    expect(page.locator(".opblock")).to_have_count(len(routes))
    methods = page.locator(".opblock-summary-method").all_inner_texts()
    shown = [path.get_attribute("data-path") for path in page.locator("[data-path]").all()]
    assert sorted(map(" ".join, zip(methods, shown, strict=True))) == sorted(routes)

    authorize(page)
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


def test_a_search_and_an_upload_work_as_the_forms_offer_them(page, own, tmp_path):
    (file := tmp_path / "a b.jpg").write_bytes(picture(3, colour=COLOURS["tiger"]))
    page.goto("/docs")
    authorize(page)
    section = try_route(page, "search_by_query")
    section.get_by_placeholder("name", exact=True).fill("default")
    section.get_by_placeholder("q", exact=True).fill("tiger")
    assert execute(section, "200")["total"] >= EACH

    section = try_route(page, "search_by_body")
    section.get_by_placeholder("name", exact=True).fill("default")
    assert execute(section, "200")["total"] >= EACH
    section.get_by_label("Request content type").select_option("multipart/form-data")
    section.locator("input[type=file]").set_input_files(file)
    assert execute(section, "200", tmp_path)["total"] > 0

    section = try_route(page, "upload_image")
    section.get_by_placeholder("name", exact=True).fill(own[0])
    section.locator("input[type=file]").set_input_files(file)
    stored = execute(section, "201", tmp_path)
    assert (stored["file_name"], stored["metadata"], stored["category"]) == (file.name, {}, None)
    assert all(tag["source"] == "machine" for tag in stored["tags"])
    assert len(stored["id"]) == 64


def test_the_reference_is_accessible_and_follows_dark_mode(page):
    page.goto("/docs")
    try_route(page, "upload_image")
    expect_accessible(page)
    ground = "getComputedStyle(document.documentElement).backgroundColor"
    page.emulate_media(color_scheme="dark")
    eventually(lambda: re.fullmatch(r"rgb\(\d\d, \d\d, \d\d\)", page.evaluate(ground)))


def test_the_reference_does_not_loosen_the_policy_of_the_page(server):
    page, reference = (server.get(at).headers["Content-Security-Policy"] for at in ("/", "/docs"))
    assert {"script-src 'self'", "trusted-types 'none'"} <= set(page.split("; "))
    assert {"default-src 'none'", "connect-src 'self'"} <= set(reference.split("; "))
    assert "unsafe" not in page + reference
