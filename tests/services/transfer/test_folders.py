"""Folders in and sidecars out, on the command line."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from archives import counts
from service import C, changed, environment, eventually, finished, picture, serving
from support import require
from tagbridge.cli import app
from tagbridge.db import catalogue
from tagbridge.errors import TagbridgeError
from tagbridge.formats.metadata.xmp import read_packet, write_sidecar
from tagbridge.formats.records import Record, TagRecord
from tagbridge.services.library import collections
from tagbridge.services.runtime.context import open_context


@pytest.fixture
def settings(sqlite_settings):
    return sqlite_settings


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / os.fsdecode(b"scans \xff")
    path.mkdir()
    return path


@pytest.fixture
def run(settings):
    """Runs a command in this process, which saves loading the models each time."""

    def run(*arguments, using=settings):
        arguments = [*map(str, arguments), "--json"]
        result = CliRunner().invoke(app, arguments, env=environment(using), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


def sidecar(*tags, **metadata):
    return write_sidecar(Record("", tuple(map(TagRecord, tags)), metadata=metadata), {}.get)


def images(client):
    return {item["id"]: item for item in client.get(f"{C}/images?limit=1000").json()["items"]}


def human(image):
    return [tag["tag"] for tag in image["tags"] if tag["source"] == "human"]


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.glob("*.jpg")}


def test_a_second_import_does_only_what_changed(run, client, folder, tmp_path):
    for name in "abcd":
        (folder / f"{name}.jpg").write_bytes(picture(ord(name)))
    (folder / "a.xmp").write_bytes(sidecar("boat", "typo", title="Old"))
    (folder / "broken.jpg").write_bytes(b"no picture")
    (folder / "d.xmp").write_bytes(b"<x:xmpmeta")
    originals = snapshot(folder)
    job = run("import", folder)
    assert (job["done"], job["failed"], job["total"]) == (4, 2, 6)
    assert sorted(error["item"] for error in job["errors"]) == ["broken.jpg", "d.xmp"]
    assert snapshot(folder) == originals
    before = images(client)

    job = run("import", folder)
    assert (job["result"]["images"]["unchanged"], job["failed"]) == (4, 2)
    assert images(client) == before

    client.patch(f"{C}/images/a.jpg", json={"remove_tags": ["typo"]})
    (folder / "a.xmp").write_bytes(sidecar("boat", "typo", "sail", title="New"))
    (folder / "b.jpg").write_bytes(picture(1, (50, 40)))
    (folder / "c.jpg").touch()
    (folder / "e.jpg").write_bytes(picture(2))
    assert run("import", folder)["result"]["images"] == counts(added=1, updated=2, unchanged=2)
    after = images(client)
    assert (human(after["a.jpg"]), after["a.jpg"]["metadata"]) == (
        ["boat", "sail"],
        {"title": "New"},
    )
    assert (after["b.jpg"]["width"], after["c.jpg"]) == (50, before["c.jpg"])

    moved = folder.rename(tmp_path / "moved")
    assert run("import", moved)["result"]["images"]["unchanged"] == 5
    assert client.get(f"{C}/originals/e.jpg").content == picture(2)


def test_an_import_without_a_catalogue_does_not_list_the_collection(run, folder, monkeypatch):
    monkeypatch.delattr(catalogue, "names")
    (folder / "a.jpg").write_bytes(picture(1))
    assert run("import", folder)["result"]["images"]["added"] == 1
    assert run("import", folder)["result"]["images"]["unchanged"] == 1


def test_the_data_folder_is_not_imported(run, settings, folder):
    inside = changed(settings, data_dir=folder / "data")
    (folder / "a.jpg").write_bytes(picture())
    run("import", folder, using=inside)
    job = run("import", folder, using=inside)
    assert (job["total"], job["result"]["ignored_files"]) == (1, 0)


def test_a_wrong_catalogue_stops_the_import_before_it_starts(run, client, folder):
    (folder / "a.jpg").write_bytes(picture())
    (table := folder / "list.csv").write_text("id,tags,keywords\na,x,y\n")
    with pytest.raises(TagbridgeError, match="--tags-column"):
        run("import", folder, "--catalogue", table)
    assert images(client) == {}
    run("import", folder, "--catalogue", table, "--tags-column", "keywords")
    assert human(images(client)["a.jpg"]) == ["y"]


def test_sidecars_go_beside_the_originals_and_come_back(run, client, folder):
    require(shutil.which("exiftool"), "needs ExifTool")
    latin = os.fsdecode(b"caf\xe9")
    for seed, name in enumerate(["a", "b", latin]):
        (folder / f"{name}.jpg").write_bytes(picture(seed))
    (folder / "b.jpg.xmp").write_bytes(sidecar("theirs"))
    subprocess.run(
        ["exiftool", "-q", "-overwrite_original", "-Rating=3", folder / "b.jpg.xmp"], check=True
    )
    originals = snapshot(folder)
    run("import", folder)
    client.patch(f"{C}/images/a.jpg", json={"add_tags": ["a&b"], "metadata": {"Title": "Dawn"}})
    before = images(client)

    run("export", "--format", "xmp", "--output", folder)
    assert sorted(path.name for path in folder.glob("*.xmp")) == [
        "a.xmp",
        "b.jpg.xmp",
        f"{latin}.xmp",
    ]
    assert snapshot(folder) == originals
    [fields] = json.loads(subprocess.check_output(["exiftool", "-json", folder / "b.jpg.xmp"]))
    assert (fields["Rating"], fields["Subject"]) == (3, [t["tag"] for t in before["b.jpg"]["tags"]])

    assert run("import", folder)["result"]["images"]["unchanged"] == 3
    assert images(client) == before
    subprocess.run(["exiftool", "-q", "-Subject+=added later", folder / "a.xmp"], check=True)
    run("import", folder, "--collection", "fresh")
    fresh = client.get("/v1/collections/fresh/images").json()["items"]
    assert [human(image) for image in fresh] == [["a&b", "added later"], ["theirs"], []]


def test_a_damaged_sidecar_is_never_overwritten(run, folder):
    for name in "ab":
        (folder / f"{name}.jpg").write_bytes(picture())
    run("import", folder)
    (folder / "a.xmp").write_bytes(b"<half")
    with pytest.raises(TagbridgeError, match="could not be written"):
        run("export", "--format", "xmp", "--output", folder)
    assert (folder / "a.xmp").read_bytes() == b"<half"
    assert read_packet((folder / "b.xmp").read_bytes()).keywords


def test_a_killed_import_is_taken_up_by_the_server(settings, folder, tmp_path):
    count = 64
    for seed in range(count):
        (folder / os.fsdecode(b"%d caf\xe9 #?.jpg" % seed)).write_bytes(picture(seed))
    command = [sys.executable, "-m", "tagbridge", "import", folder]
    with (
        open_context(settings) as context,
        subprocess.Popen(command, env=environment(settings)) as process,
    ):
        default = collections.get(context, "default")
        try:
            eventually(lambda: collections.describe(context, default).counts.images)
        finally:
            process.kill()
        process.wait()
        survivors = collections.describe(context, default).counts.images
    assert survivors < count
    with serving(settings, tmp_path / "log", folder) as client:
        [job] = client.get("/v1/jobs").json()["items"]
        result = finished(client, job)["result"]["images"]
        assert result == counts(added=count - survivors, unchanged=survivors)
        assert client.get(images(client)["7 caf%E9 #?.jpg"]["thumbnail_url"]).status_code == 200
        stored = images(client).values()
        assert [image["status"] for image in stored if image["tags"]] == ["ready"] * count
