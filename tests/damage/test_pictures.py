"""A picture's lost files are made again, repaired by its bytes, or named."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from archives import zipped
from harm import HARMS, cut, flip, remove
from service import C, changed, cli, finished, picture, running, upload
from tagbridge.db import signatures
from tagbridge.errors import StorageUnavailableError
from tagbridge.services.library import collections, files, images
from tagbridge.services.transfer import backups
from tagbridge.storage import verifying
from tagbridge.storage.folder import FolderStorage

RENDITIONS = ("original", "preview", "thumbnail")
LARGE = picture(size=(1400, 500))


def served(client, id):
    return [client.get(f"{C}/{rendition}s/{id}").content for rendition in RENDITIONS]


def quietly(done, total):
    pass


@pytest.mark.parametrize("in_place", [False, True])
def test_previews_and_thumbnails_are_made_again(client, living, stored, in_place):
    if in_place:
        living.write({"a.jpg": LARGE})
        living.run()
    else:
        upload(client, LARGE, "a.jpg")
    paths = [stored(LARGE, rendition) for rendition in RENDITIONS[1:]]
    good, on_disk = served(client, "a.jpg"), [path.read_bytes() for path in paths]
    for harm in HARMS:
        for path in paths:
            harm(path)
        assert served(client, "a.jpg") == good
        assert [path.read_bytes() for path in paths] == on_disk


def test_one_picture_s_thumbnail_does_not_pass_for_another_s(client, stored):
    for seed in (0, 1):
        upload(client, picture(seed), str(seed))
    good = served(client, "0")
    stored(picture(0), "thumbnail").write_bytes(stored(picture(1), "thumbnail").read_bytes())
    assert served(client, "0") == good


def test_without_an_original_a_thumbnail_comes_from_the_preview(client, stored):
    upload(client, LARGE, "a", keep_original="false")

    def thumbnail():
        return np.asarray(Image.open(io.BytesIO(served(client, "a")[2])), float)

    good = thumbnail()
    flip(stored(LARGE, "thumbnail"))
    assert np.abs(thumbnail() - good).mean() < 2
    flip(stored(LARGE, "preview"))
    assert "preview of 'a' is damaged" in client.get(f"{C}/previews/a").json()["detail"]


def test_an_edited_original_gives_no_preview(client, living, stored):
    living.write({"a.jpg": picture(0)})
    living.run()
    living.write({"a.jpg": picture(1)})
    remove(stored(picture(0), "preview"))
    assert client.get(f"{C}/previews/a.jpg").status_code == 404


def test_a_repair_does_not_bring_back_a_deleted_picture_s_file(client, stored):
    upload(client, picture(), "a")
    context = client.app.state.context
    item = images.find(context, collections.get(context, "default"), "a")
    client.delete(f"{C}/images/a")
    files.remake(context, item, "preview", io.BytesIO(picture()))
    assert not stored(picture(), "preview").exists()


@pytest.mark.parametrize("way", ["upload", "same zip", "another zip", "folder"])
def test_the_same_bytes_repair_a_picture(client, living, stored, way):
    content = picture()
    archive = zipped({"a.jpg": content})
    living.send(archive, "a.zip")
    paths = [stored(content, rendition) for rendition in RENDITIONS]
    good = [path.read_bytes() for path in paths]
    for number, harm in enumerate(HARMS):
        for path in paths:
            harm(path)
        with living.context.database.write() as connection:
            signatures.store(connection, 1, 1, signatures.UNREADABLE)
        refused = client.get(f"{C}/originals/a.jpg")
        assert (refused.status_code, "'a.jpg'" in refused.json()["detail"]) == (404, True)
        if way == "upload":
            upload(client, content, "a.jpg", expect=200)
        elif way == "folder":
            living.write({f"{number}/a.jpg": content})
            living.run(living.folder / str(number))
        else:
            living.send(archive, "a.zip" if way == "same zip" else f"{number}.zip")
        assert [path.read_bytes() for path in paths] == good
        assert client.get(f"{C}/duplicates").json()["warnings"] == []


@pytest.mark.slow
def test_jobs_name_a_lost_picture_and_go_on(client, stored):
    for seed in range(22):
        word, colour = (("red", (220, 30, 30)), ("blue", (30, 30, 220)))[seed % 2]
        upload(client, picture(seed, colour=colour), str(seed), tags=word, category=word)
    upload(client, picture(50), "lost", tags="red", category="red")
    for rendition in RENDITIONS:
        cut(stored(picture(50), rendition))
    for route, body in [("train", {"activate": False}), ("train", {}), ("retag", None)]:
        reply = client.post(
            f"{C}/{route}", json=None if body is None else {"tagger": "sc-ct", **body}
        )
        job = finished(client, reply.json())
        assert (job["failed"], [error["item"] for error in job["errors"]]) == (1, ["lost"])
    assert client.get(C).json()["versions"][0]["training_data"].startswith("22 images")


def test_a_backup_names_what_is_damaged_and_leaves_it_out(
    client, sqlite_settings, stored, tmp_path
):
    for seed in (0, 1):
        upload(client, picture(seed), f"{seed}.jpg")
    flip(stored(picture(0), "original"))
    flip(stored(picture(1), "preview"))
    report = json.loads(cli(sqlite_settings, "backup", tmp_path / "b", "--json", expect=1).stdout)
    named = ["default: original of 0.jpg", "default: preview of 1.jpg"]
    assert (report["missing"], report["damaged"], report["files"]) == (named, named, 4)
    assert not stored(picture(0), "original", tmp_path / "b").exists()


def test_a_restore_keeps_the_sound_copy_of_each_file(client, sqlite_settings, stored, tmp_path):
    backup, target = tmp_path / "backup", tmp_path / "target"
    for seed in range(3):
        upload(client, picture(seed), str(seed))
    backups.backup(sqlite_settings, backup, quietly)
    # An interrupted restore has left two files behind.
    for seed in (0, 1):
        stored(picture(seed), "original", target).parent.mkdir(parents=True, exist_ok=True)
        stored(picture(seed), "original", target).write_bytes(picture(seed))
    for seed, folder in [(0, backup), (1, target), (2, backup)]:
        flip(stored(picture(seed), "original", folder))
    restored = changed(sqlite_settings, data_dir=target)
    assert backups.restore(restored, backup, quietly).damaged == ["default: original of 2"]
    with running(restored) as other:
        assert [other.get(f"{C}/originals/{n}").content for n in (0, 1)] == [picture(0), picture(1)]


def test_a_backup_stops_if_its_disk_changes_what_is_written(
    client, sqlite_settings, tmp_path, monkeypatch
):
    upload(client, picture(), "a")
    put = FolderStorage.put
    monkeypatch.setattr(FolderStorage, "put", lambda self, key, _: put(self, key, b"other"))
    with pytest.raises(StorageUnavailableError, match="of a differs"):
        backups.backup(sqlite_settings, tmp_path / "backup", quietly)


def test_a_damaged_cache_entry_is_derived_and_kept_again(tmp_path):
    storage, made = FolderStorage(tmp_path), []

    def read():
        return verifying.read_or_derive(storage, "key", lambda: made.append(1) or b"value" * 20)

    read()
    for number, harm in enumerate(HARMS):
        harm(tmp_path / "key")
        assert (read(), read(), len(made)) == (b"value" * 20, b"value" * 20, number + 2)
