"""What a Windows machine can do differently, imitated on any system."""

import mimetypes
import re

from service import cli, picture, running, upload


def test_the_page_has_its_types_whatever_the_registry_says(sqlite_settings, monkeypatch):
    types = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
    mimetypes.guess_type("so that the system's table is read")
    for suffix in (*types, "html"):
        monkeypatch.setitem(mimetypes.types_map, f".{suffix}", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    with running(sqlite_settings) as client:
        for page in map(client.get, ("/", "/docs")):
            assert page.headers["Content-Type"] == "text/html; charset=utf-8"
            files = re.findall(r'"(static/[^"]+\.(\w+))"', page.text)
            assert {suffix for _, suffix in files} == set(types)
            for path, suffix in files:
                assert client.get(path).headers["Content-Type"].split(";")[0] == types[suffix]


def test_a_command_escapes_the_letters_that_its_output_lacks(sqlite_settings, monkeypatch):
    with running(sqlite_settings) as client:
        upload(client, picture(), "雪山.jpg", tags=["雪山"])
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert r"\u96ea\u5c71.jpg" in cli(sqlite_settings, "search", "雪山").stdout
