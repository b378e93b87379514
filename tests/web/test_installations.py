"""The page on servers of other kinds: without a key, on PostgreSQL, with the embedding model."""

import json
import re
import socket
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect

from databases import installation
from service import C, eventually, finished, picture, serving, upload
from support import dataset
from tagbridge.api import create_app
from tagbridge.settings import Settings
from web.browsing import (
    button,
    drag,
    expect_accessible,
    expect_loaded,
    heading,
    link,
    notice,
    send_files,
    titles,
    try_route,
    visit,
)
from web.stock import zipped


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

            page.goto(f"{root}/?view=keys")
            page.get_by_label("Name").fill("owner")
            page.refusals.add(401)
            button(page, "Create the key").click()
            expect(page.get_by_label("The new key")).to_be_visible()
            link(page, "Search").click()
            expect_loaded(page.locator(".tile img"))
        finally:
            page.close()
            outer.should_exit = True
            thread.join()
            app.state.background.stop()
            app.state.context.database.close()


def test_it_works_on_postgresql(page, tmp_path):
    with (
        installation("postgresql", tmp_path / "data") as settings,
        serving(settings, tmp_path / "server.log") as server,
    ):
        visit(page, str(server.base_url), key=None, view="add")
        catalogue = b"id,Title,Year,Tags\n1.jpg,Harbour,1901,boat\n2.jpg,Field,1850,cow\n"
        files = {"1.jpg": picture(1), "2.jpg": picture(2), "list.csv": catalogue}
        send_files(page, "drop", {"scans.zip": zipped(files)})
        link(page, "See the newest pictures").click()
        expect(page.get_by_role("option", name="Oldest first")).to_be_attached()
        page.get_by_label("Order").select_option(label="Oldest first")
        expect(titles(page)).to_have_text(["Field", "Harbour"])
        page.get_by_role("combobox", name="Search").fill("harbour")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Title: Harbour").click()
        button(page, "Remove boat").click()
        button(notice(page), "Undo").click()
        expect(page.get_by_role("region", name="Human tags")).to_contain_text("from scans.zip")
        page.close()


@pytest.fixture(scope="module")
def seeing(browser, tmp_path_factory):
    """A server with the embedding model, which alone can tell where things are."""
    photos, folder = dataset("corel1k") / "images", tmp_path_factory.mktemp("seeing")
    with serving(Settings(data_dir=folder / "data"), folder / "server.log") as server:
        for number in (16, 300, 700, 701):
            upload(server, (photos / f"{number}.jpg").read_bytes(), str(number))
        yield server


def outlined(scope):
    """The outline's sides, as shares of its picture."""
    outline = scope.locator(".outline")
    expect(outline).to_be_visible()
    inner, outer = outline.bounding_box(), scope.locator("img").bounding_box()
    left, top = (
        (inner["x"] - outer["x"]) / outer["width"],
        (inner["y"] - outer["y"]) / outer["height"],
    )
    sides = [
        left,
        top,
        left + inner["width"] / outer["width"],
        top + inner["height"] / outer["height"],
    ]
    return pytest.approx(sides, abs=0.02)


def test_tags_and_matches_are_outlined_and_a_detail_is_searched(seeing, page):
    tag = next(tag for tag in seeing.get(f"{C}/images/700").json()["tags"] if tag["box"])
    visit(page, str(seeing.base_url), key=None, image="700")
    mat = page.locator(".mat")
    button(page, f"Confirm {tag['tag']}").hover()
    assert tag["box"] == outlined(mat)
    heading(page).hover()
    expect(mat.locator(".outline")).to_have_count(0)
    button(page, f"Confirm {tag['tag']}").focus()
    assert tag["box"] == outlined(mat)
    page.set_viewport_size({"width": 360, "height": 720})
    assert tag["box"] == outlined(page.locator(".peek"))
    page.set_viewport_size({"width": 1280, "height": 720})

    drag(page, mat.locator("img"), 0.2, 0.25, 0.8, 0.75)
    expect(page).to_have_url(re.compile("like=700&region="))
    region = parse_qs(urlsplit(page.url).query)["region"][0]
    assert json.loads(f"[{region}]") == pytest.approx([0.2, 0.25, 0.8, 0.75], abs=0.01)
    best = seeing.get(f"{C}/search", params={"like": "700", "region": region}).json()["results"][0]
    expect(titles(page).first).to_have_text(best["id"])
    assert best["box"] == outlined(page.locator(".tile").first)

    drag(page, page.locator(".tile img").first, 0.1, 0.1, 0.6, 0.9)
    expect(page).to_have_url(re.compile(f"like={best['id']}&region=0.[01]"))
    button(page, "Choose a detail…").click()
    expect_accessible(page)
    page.get_by_label("Left").press("Home")
    button(page.get_by_role("dialog"), "Search").click()
    expect(page).to_have_url(re.compile("region=0%2C"))


def test_a_sensitive_question_is_marked(seeing, page):
    path = "/v1/collections/people"
    seeing.put(path)
    finished(
        seeing,
        seeing.put(
            f"{path}/vocabulary", json={"terms": [{"tag": "Indigenous people"}, {"tag": "man"}]}
        ).json(),
    )
    upload(seeing, seeing.get(f"{C}/originals/16").content, collection=path)
    questions = seeing.get(f"{path}/review").json()["items"]
    assert {q["tag"]["tag"]: q["sensitive"] for q in questions} == {
        "Indigenous people": True,
        "man": False,
    }
    visit(page, str(seeing.base_url), key=None, collection="people", view="review")
    for question in questions:
        expect(page.locator(".question strong")).to_have_text(question["tag"]["tag"])
        expect(page.get_by_text("Sensitive", exact=True)).to_have_count(int(question["sensitive"]))
        if box := question["tag"]["box"]:
            assert box == outlined(page.locator(".mat"))
        page.keyboard.press("s")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
