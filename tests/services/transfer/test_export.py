"""An export drops no keyword, and one that breaks off does not look complete."""

import csv
import io
import json
import re
import resource
import shlex
import shutil
import subprocess
import zipfile

import pytest
from typer.testing import CliRunner

from photos import bag, dng, exiftool, exiv2, imported, packet, saved, scene, with_iptc
from service import C, environment, picture, upload
from support import ROOT
from tagbridge.cli import app
from tagbridge.errors import NotFoundError, TagbridgeError
from tagbridge.formats.metadata import read_embedded
from tagbridge.formats.metadata.xmp import read_packet
from tagbridge.services.library import collections
from tagbridge.services.library.presenter import Links
from tagbridge.services.runtime.context import open_context
from tagbridge.services.transfer import exporting

PARIS = bag("dc:subject", "Paris", "Smith, Ann") + bag(
    "lr:hierarchicalSubject", "Places|France|Paris", "darktable|exported"
)


@pytest.fixture
def run(sqlite_settings, tmp_path, monkeypatch):
    """Runs a command in this process, in the folder above `scans`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(
            app, [*arguments, "--json"], env=environment(sqlite_settings), catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def scans(tmp_path):
    (path := tmp_path / "scans").mkdir()
    return path


pytestmark = pytest.mark.slow
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def photo(body, seed=0):
    return saved(scene(96 + seed), "JPEG", xmp=packet(body))


def sidecar(*keywords):
    return packet(bag("dc:subject", *keywords))


def export(run, folder="scans", *options):
    return run("export", "--format", "xmp", "--output", folder, *options)


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*.xmp"))


@pytest.mark.parametrize("source", ["both", "human", "machine"])
def test_the_commands_of_the_manual_keep_every_keyword(run, scans, source):
    (scans / "sub").mkdir()
    (scans / "a.jpg").write_bytes(with_iptc(photo(PARIS), (25, b"old")))
    (scans / "a.tif").write_bytes(saved(scene(), "TIFF"))
    (scans / "sub" / "b.jpg").write_bytes(photo(bag("digiKam:TagsList", "Boats/yawl"), 1))
    (scans / "sub" / "b.xmp").write_bytes(sidecar("theirs"))
    run("import", "scans", "--collection", "paintings")
    exiftool(
        "-overwrite_original", "-HierarchicalSubject+=Sky|cloud", scans / "a.jpg", scans / "a.tif"
    )
    (scans / "late.jpg").write_bytes(late := photo(PARIS, 2))
    (scans / "late.jpg.xmp").write_bytes(sidecar("other"))

    manual = (ROOT / "docs" / "export.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    commands = [shlex.split(line) for block in blocks for line in block.splitlines()]
    assert [command[0] for command in commands] == [*["tagbridge"] * 3, "exiftool", "rm"]
    for program, *arguments in commands:
        if program == "tagbridge":
            run(*arguments, "--source", source, "--min-confidence", "0")
        else:
            subprocess.run([program, *arguments], check=True, capture_output=True)

    sky, paris = ("Sky", "cloud"), ("Places", "France", "Paris")
    for name, beside, tags, paths in (
        ("a.jpg", "a.jpg.xmp", {"Paris", "Smith, Ann", "old", "cloud"}, {paris, sky}),
        ("a.tif", "a.tif.xmp", {"cloud"}, {sky}),
        ("sub/b.jpg", "sub/b.xmp", {"yawl", "theirs"}, {("Boats", "yawl")}),
    ):
        assert (set((said := read_embedded(scans / name)).tags), set(said.paths)) == (tags, paths)
        if (scans / beside).exists() or name != "a.tif":
            said = imported((scans / beside).read_bytes())
            assert (set(said.tags), set(said.paths)) == (tags, paths)
    hierarchies = exiv2(scans / "a.jpg", "Xmp.lr.hierarchicalSubject")
    assert "darktable|exported" in hierarchies
    assert ("Tagbridge|" in hierarchies) == (source != "human")
    assert (scans / "late.jpg").read_bytes() == late


@on_sqlite
def test_a_removed_tag_leaves_the_sidecar_and_stays_away(run, client, scans):
    (scans / "a.jpg").write_bytes(photo(PARIS))
    (scans / "a.xmp").write_bytes(packet(bag("digiKam:TagsList", "Yawls", "pier")))
    run("import", "scans")
    client.patch(f"{C}/images/a.jpg", json={"add_tags": ["ketch"]})
    export(run)
    assert "ketch" in read_packet((scans / "a.xmp").read_bytes()).keywords
    client.patch(f"{C}/images/a.jpg", json={"remove_tags": ["ketch", "yawls", "Paris"]})
    export(run)
    written = read_packet((scans / "a.xmp").read_bytes())
    assert not re.search("ketch|Yawls|Paris", " ".join([*written.keywords, *written.paths]))
    assert "Yawls" not in exiv2(scans / "a.xmp", "Xmp.digiKam.TagsList")
    for name in ("default", "fresh"):
        run("import", "scans", "--collection", name)
        tags = client.get(f"/v1/collections/{name}/images/a.jpg").json()["tags"]
        assert {tag["tag"] for tag in tags if tag["source"] == "human"} == {"pier", "Smith, Ann"}


def test_sidecar_names_and_a_second_export_that_touches_nothing(run, scans):
    for seed, name in enumerate(["a.jpg", "b.jpg"]):
        (scans / name).write_bytes(picture(seed))
    (scans / "b.xmp").write_bytes(sidecar("theirs"))
    run("import", "scans")
    export(run, "scans", "--sidecar-names", "full")
    assert names(scans) == ["a.jpg.xmp", "b.xmp"]
    before = [path.stat().st_ino for path in sorted(scans.iterdir())]
    export(run, "scans", "--sidecar-names", "stem")
    assert [path.stat().st_ino for path in sorted(scans.iterdir())] == before
    export(run, "stems", "--sidecar-names", "stem")
    assert names(scans.parent / "stems") == ["a.xmp", "b.xmp"]


@on_sqlite
def test_a_raw_file_and_its_jpeg_keep_their_tags_apart(run, client, scans):
    (scans / "a.dng").write_bytes(dng(scene()))
    (scans / "a.jpg").write_bytes(picture())
    (scans / "a.xmp").write_bytes(packet(bag("dc:subject", "both"), 'xmp:Rating="3"'))
    run("import", "scans")
    client.patch(f"{C}/images/a.dng", json={"add_tags": ["negative"]})
    export(run)
    assert names(scans) == ["a.jpg.xmp", "a.xmp"]
    raw, jpeg = (imported((scans / name).read_bytes()) for name in ("a.xmp", "a.jpg.xmp"))
    assert (raw.tags, jpeg.tags, jpeg.metadata) == (("both", "negative"), ("both",), {"rating": 3})


def test_a_picture_that_has_gone_gets_no_sidecar_and_no_folder(run, scans):
    (scans / "old").mkdir()
    for seed, name in enumerate(["a.jpg", "old/b.jpg"]):
        (scans / name).write_bytes(picture(seed))
    run("import", "scans")
    shutil.rmtree(scans / "old")
    assert [note["item"] for note in export(run)["skipped"]] == ["old/b.jpg"]
    assert sorted(path.name for path in scans.iterdir()) == ["a.jpg", "a.xmp"]

    run("import", "scans")  # Marks it as missing, which holds for every destination.
    for destination in ("elsewhere", "sidecars.zip"):
        assert [note["item"] for note in export(run, destination)["skipped"]] == ["old/b.jpg"]
    assert names(scans.parent / "elsewhere") == ["a.xmp"]
    with zipfile.ZipFile(scans.parent / "sidecars.zip") as archive:
        assert archive.namelist() == ["a.xmp", "not-exported.txt"]
        assert archive.read("not-exported.txt").startswith(b"old/b.jpg: Its file is missing")


def test_a_sidecar_never_lands_beside_another_picture_of_the_same_name(run, scans):
    (card := scans.parent / "card").mkdir()
    for seed, (folder, keyword) in enumerate([(scans, "first"), (card, "second")]):
        (folder / "a.jpg").write_bytes(picture(seed))
        (folder / "a.xmp").write_bytes(sidecar(keyword))
        run("import", folder.name)
    for folder, keyword in [(card, "second"), (scans, "first")]:
        assert len(export(run, folder.name)["skipped"]) == 1
        assert names(folder) == ["a.xmp"]
        written = (folder / "a.xmp").read_bytes()
        assert read_packet(written).marked
        assert imported(written).tags == (keyword,)


def test_a_table_and_sidecars_of_uploads_over_http(client):
    upload(client, photo(PARIS), "a.jpg", metadata=json.dumps({"Year": 1901}))
    upload(client, picture(), "b.jpg", metadata=json.dumps({"Medium": "ink"}))
    reply = client.get(f"{C}/export", params={"format": "table"})
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert [[row[key] for key in ("id", "tags", "Year", "Medium")] for row in rows] == [
        ["a.jpg", 'Paris|"Smith, Ann"', "1901", ""],
        ["b.jpg", "", "", "ink"],
    ]
    params = {"format": "xmp", "source": "machine", "sidecar_names": "full"}
    with zipfile.ZipFile(io.BytesIO(client.get(f"{C}/export", params=params).content)) as archive:
        assert archive.namelist() == ["a.jpg.xmp", "b.jpg.xmp"]
        assert imported(archive.read("a.jpg.xmp")).paths == (("Places", "France", "Paris"),)


def test_a_file_that_cannot_be_finished_leaves_the_earlier_one(tmp_path):
    (path := tmp_path / "tags.jsonl").write_bytes(b"earlier")
    path.chmod(0o600)
    (link := tmp_path / "latest").symlink_to(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        for destination in (link, tmp_path / "new.jsonl"):
            with pytest.raises(TagbridgeError, match="File too large"):
                exporting.write_file(destination, [bytes(2**19)] * 3)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (sorted(tmp_path.iterdir()), path.read_bytes()) == ([link, path], b"earlier")
    exporting.write_file(link, [b"later"])
    assert (link.is_symlink(), path.read_bytes(), path.stat().st_mode & 0o777) == (
        True,
        b"later",
        0o600,
    )


@pytest.mark.parametrize("format", ["csv", "table", "jsonl", "xmp"])
def test_an_export_whose_collection_is_deleted_breaks_off(client, settings, format, monkeypatch):
    monkeypatch.setattr(exporting.streams, "_PIECE_BYTES", 1)
    upload(client, picture(), "a.jpg")
    with open_context(settings) as context:
        presenter = collections.presenter(context, collections.get(context, "default"), Links())
        pieces = exporting.stream(context, presenter, format, exporting.Selection())
        assert next(pieces)
        client.delete(C)
        with pytest.raises(NotFoundError, match="deleted during its export"):
            list(pieces)
