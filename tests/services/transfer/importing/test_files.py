"""Folders and zips that change between imports."""

import os
import shutil
import time

import pytest

from archives import Archive, counts, jpeg, xmp, zipped
from service import C, eventually, picture, upload
from tagbridge.formats.listing import File
from tagbridge.services.ingest import content
from tagbridge.services.transfer.importing import reading, sources, watching
from tagbridge.services.transfer.importing.progress import Progress


def test_another_picture_at_a_taken_id_gets_its_own(living, tmp_path):
    upload(living.client, picture(1), "a.jpg", tags=["harbour"])
    job = living.send(zipped({"a.jpg": picture(2), "c.csv": b"file,tags\na.jpg,zip\n"}), "b.zip")
    assert job["result"]["images"] == counts(added=1)
    assert "'a~2.jpg'" in living.report(job)[0][2]
    living.write({"a.jpg": picture(3)})
    assert living.run()["result"]["images"] == counts(added=1)
    assert living.run(sync=True)["result"]["images"] == counts(unchanged=1)
    ids = ["a.jpg", "a~2.jpg", "a~3.jpg"]
    assert [living.original(id) for id in ids] == [picture(1), picture(2), picture(3)]
    assert [living.tags(id) for id in ids] == [["harbour"], ["zip"], []]
    assert {living.image(id)["file_name"] for id in ids[1:]} == {"a.jpg"}


def test_a_new_scan_replaces_the_picture_and_undo_brings_its_original_back(living):
    upload(living.client, picture(1, (300, 200)), "a.jpg", tags=["harbour"])
    before = living.state()
    job = living.send(zipped({"a.jpg": picture(1, (600, 400))}), "scans.zip")
    assert job["result"]["images"] == counts(updated=1)
    assert (living.image("a.jpg")["width"], living.tags("a.jpg")) == (600, ["harbour"])
    living.undo(job)
    assert (living.state(), living.original("a.jpg")) == (before, picture(1, (300, 200)))


def test_a_renamed_folder_keeps_everything_and_no_file_is_read(living, monkeypatch):
    living.write({"old/a.jpg": jpeg(1, "boat"), "old/b.jpg": picture(2), "old/b.xmp": xmp("gull")})
    living.run()
    living.patch("old/a.jpg", add_tags=["mine"], reject_tags=["cat"], metadata={"Title": "Dawn"})
    before = living.image("old/a.jpg")
    living.move("old", "new")
    with monkeypatch.context() as patch:
        patch.delattr(File, "open")
        patch.delattr(content, "analyse")
        job = living.run(sync=True)
    assert job["result"]["images"] == counts(moved=2)
    assert living.report(job)[0] == ("new/a.jpg", "moved", "It was 'old/a.jpg'.")
    after = living.image("old/a.jpg")
    assert (after["id"], list(living.images())) == ("new/a.jpg", ["new/a.jpg", "new/b.jpg"])
    assert all(after[key] == before[key] for key in ("tags", "rejected_tags", "metadata"))
    assert living.original("new/a.jpg") == jpeg(1, "boat")

    living.write({"old/a.jpg": picture(3)})
    living.run()
    assert living.tags("old/a.jpg") == [], "another picture has taken the old id"


@pytest.mark.parametrize(
    ("renames", "expected"),
    [
        ([("1", "x"), ("2", "1"), ("x", "2")], {"1": "two", "2": "one", "3": "three"}),
        ([("3", "4"), ("2", "3"), ("1", "2")], {"2": "one", "3": "two", "4": "three"}),
        ([("2", "1"), ("3", "2")], {"1": "two", "2": "three", "1~2": "one"}),
    ],
    ids=["swap", "shift", "renumber after a deletion"],
)
def test_tags_follow_files_that_take_each_others_names(living, monkeypatch, renames, expected):
    living.write({f"{n}.jpg": picture(n) for n in (1, 2, 3)})
    living.run()
    for n, word in enumerate(["one", "two", "three"], 1):
        living.patch(f"{n}.jpg", add_tags=[word])
    before = living.state()
    for old, new in renames:
        living.move(f"{old}.jpg", f"{new}.jpg")
    monkeypatch.delattr(content, "analyse")
    job = living.run()
    assert {id[:-4]: living.tags(id)[0] for id in living.images()} == expected
    assert living.run()["result"]["images"]["moved"] == 0
    assert living.undo(job)["result"]["kept"] == 0
    assert living.state() == before


def test_a_retouched_file_keeps_its_picture_beside_a_backup_copy(living):
    living.write({"a.jpg": picture(1, (300, 200))})
    living.run()
    living.patch("a.jpg", add_tags=["mine"])
    living.move("a.jpg", "backup.jpg")
    living.write({"a.jpg": picture(1, (450, 300))})
    assert living.run()["result"]["images"] == counts(added=1, updated=1, duplicates=1)
    assert (living.tags("a.jpg"), living.tags("backup.jpg")) == (["mine"], [])


def test_a_renamed_source_is_still_the_same_source(living, tmp_path):
    living.write({"a.jpg": jpeg(1, "boat"), "b.jpg": picture(2), "c.jpg": picture(3)})
    living.run()
    living.folder = living.folder.rename(tmp_path / "elsewhere")
    (living.folder / "c.jpg").unlink()
    assert living.run(sync=True)["result"]["images"] == counts(unchanged=2, removed=1)
    assert living.image("a.jpg")["tags"][0]["origins"] == [str(living.folder)]


def test_a_file_that_moves_to_another_source_is_followed(living, tmp_path):
    living.write({"a.jpg": picture(1), "b.jpg": picture(2)})
    living.run()
    living.patch("a.jpg", add_tags=["mine"])
    (other := tmp_path / "other").mkdir()
    (living.folder / "a.jpg").rename(other / "z.jpg")
    assert living.run(other)["result"]["images"] == counts(moved=1)
    assert living.run(sync=True)["result"]["images"] == counts(unchanged=1)
    assert living.tags("z.jpg") == ["mine"]


def test_a_gone_file_is_marked_then_removed_by_a_sync_and_undo_restores_it(living):
    living.write({"a.jpg": picture(1), "b.jpg": picture(2)})
    living.run()
    living.patch("a.jpg", add_tags=["mine"])
    (living.folder / "a.jpg").unlink()
    job = living.run()
    assert job["result"]["images"] == counts(unchanged=1, missing=1)
    assert (living.outcomes(job), living.image("a.jpg")["missing"]) == (
        [("a.jpg", "missing")],
        True,
    )
    before = living.state()
    job = living.run(sync=True)
    assert (job["result"]["images"]["removed"], list(living.images())) == (1, ["b.jpg"])
    living.undo(job)
    assert living.state() == before
    assert living.client.get(before["a.jpg"]["preview_url"]).status_code == 200
    found = living.client.get(f"{C}/search?q=mine").json()["results"]
    assert [result["id"] for result in found] == ["a.jpg"]
    living.write({"a.jpg": picture(1)})
    living.run()
    assert not living.image("a.jpg")["missing"]


def test_a_sync_keeps_a_picture_that_another_source_holds(living):
    upload(living.client, picture(1), "a.jpg")
    living.write({"a.jpg": picture(1), "a.xmp": xmp("boat"), "b.jpg": picture(2)})
    living.run()
    for name in ("a.jpg", "a.xmp"):
        (living.folder / name).unlink()
    assert living.run(sync=True)["result"]["images"] == counts(unchanged=1)
    assert (living.tags("a.jpg"), living.original("a.jpg")) == ([], picture(1))


def test_an_empty_folder_never_empties_a_collection(living):
    living.write({"a.jpg": picture(1)})
    living.run()
    before = living.images()
    (living.folder / "a.jpg").unlink()
    for files in ({}, {"stranger.jpg": picture(2)}):
        living.write(files)
        assert "refused" in living.run(sync=True, status="failed")["error"]
    shutil.rmtree(living.folder)
    assert "cannot be read" in living.run(sync=True, status="failed")["error"]
    assert living.images() == before


def test_a_sync_takes_nothing_unreadable_for_gone(living, tmp_path, monkeypatch):
    names = ["link.jpg", "cut.jpg", "locked/a.jpg", "beside.jpg"]
    living.write({name: picture(seed) for seed, name in enumerate(names)})
    living.write({"beside.xmp": xmp("boat")})
    living.run()
    before = living.images()
    (living.folder / "link.jpg").unlink()
    (living.folder / "link.jpg").symlink_to(tmp_path / "unmounted")
    living.write({"cut.jpg": picture(1)[:300], "beside.xmp": b"<x:xmpmeta"})
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    job = living.run(sync=True)
    assert sorted(error["item"] for error in job["errors"]) == [
        *("beside.xmp", "cut.jpg", "link.jpg", "locked")
    ]
    assert living.images() == before


def test_keywords_are_withdrawn_only_by_a_sync(living):
    living.write({"a.jpg": jpeg(1, "boat"), "a.xmp": xmp("gull", "typo", dc_title="Old")})
    living.run()
    living.write({"a.xmp": xmp("gull")})
    for _ in range(2):
        job = living.run()
        assert job["result"]["no_longer_stated"] == {"tags": 1, "fields": 1}
        assert living.outcomes(job) == [("a.jpg", "no longer stated")] * 2
    assert living.tags("a.jpg") == ["boat", "gull", "typo"]
    assert living.run(sync=True)["result"]["withdrawn"] == {"tags": 1, "fields": 1}
    assert (living.tags("a.jpg"), living.image("a.jpg")["metadata"]) == (["boat", "gull"], {})
    living.run(sync=True, keywords=False)
    assert living.tags("a.jpg") == []
    living.run()
    assert living.tags("a.jpg") == ["boat", "gull"]


def test_the_report_names_all_that_was_not_simply_added(living):
    files = {"a.jpg": picture(1, (300, 200)), "b.jpg": picture(1, (300, 200))}
    files |= {"small.jpg": picture(1, (240, 160)), "long.jpg": jpeg(2, "boat", "x" * 201)}
    files |= {"=x.pdf": b"%PDF", "y.mp4": b"film", ".hidden": b"", "cut.jpg": picture(3)[:300]}
    files |= {"c.csv": b"file,tags\na.jpg,cat\nz.jpg,dog\n"}
    dry = living.send(zipped(files), "all.zip", dry_run=True)
    assert living.images() == {}
    job = living.send(zipped(files), "all.zip")
    assert job["result"]["images"] == counts(added=4, duplicates=2)
    assert living.outcomes(job) == [
        *(("'=x.pdf", "skipped"), (".hidden", "skipped"), ("b.jpg", "duplicate")),
        *(("cut.jpg", "failed"), ("long.jpg", "left out"), ("small.jpg", "duplicate")),
        *(("y.mp4", "skipped"), ("z.jpg", "waiting")),
    ]
    assert (dry["result"], living.report(dry)) == (job["result"], living.report(job))
    assert living.tags("long.jpg") == ["boat"]


def test_the_watcher_follows_changes_and_waits_for_a_copy_to_end(living, monkeypatch):
    whole, path = picture(1, (400, 300)), living.folder / "slow.jpg"
    pieces = [whole[at : at + 2000] for at in range(0, len(whole), 2000)]

    def copy_on(_):
        """Takes the place of the pause in which an import sees whether files still grow."""
        if pieces:
            with path.open("ab") as stream:
                stream.write(pieces.pop(0))

    monkeypatch.setattr(sources, "sleep", copy_on)
    watcher = watching.Watcher(living.context, "default", living.folder)
    watcher.start()
    try:
        copy_on(None)
        eventually(living.images)
        living.move("slow.jpg", "done.jpg")
        eventually(lambda: list(living.images()) == ["done.jpg"])
    finally:
        watcher.stop()
    jobs = living.client.get("/v1/jobs").json()["items"]
    assert [job["failed"] for job in jobs] == [0] * len(jobs)
    assert ("slow.jpg", "skipped") in living.outcomes(jobs[-1])
    assert living.original("done.jpg") == whole


def test_a_move_made_by_copying_and_then_deleting_keeps_peoples_edits(living):
    living.write({"old/a.jpg": picture(1), "b.jpg": picture(2)})
    living.run()
    living.patch("old/a.jpg", add_tags=["mine"], metadata={"Title": "Dawn", "Room": "1"})
    living.write({"new/a.jpg": picture(1)})
    living.run()
    living.patch("new/a.jpg", metadata={"Room": "2"})
    shutil.rmtree(living.folder / "old")
    assert ("old/a.jpg", "inherited") in living.outcomes(living.run(sync=True))
    assert living.tags("new/a.jpg") == ["mine"]
    assert living.image("new/a.jpg")["metadata"] == {"Title": "Dawn", "Room": "2"}


def test_an_unmounted_disk_keeps_its_claim_on_a_picture_that_was_copied(living, tmp_path):
    living.write({"a.jpg": picture(1)})
    living.run()
    living.patch("a.jpg", add_tags=["mine"])
    away = living.folder.rename(tmp_path / "away")
    other = Archive(living.client, tmp_path / "other")
    other.write({"pick.jpg": picture(1), "b.jpg": picture(2)})
    other.run()
    assert living.original("a.jpg") == picture(1)
    away.rename(living.folder)
    living.run()
    (other.folder / "pick.jpg").unlink()
    other.run(sync=True)
    assert (living.tags("a.jpg"), living.original("a.jpg")) == (["mine"], picture(1))


def test_a_stranger_does_not_replace_a_picture_that_another_source_holds(living, tmp_path):
    other = Archive(living.client, tmp_path / "other")
    for archive in (living, other):
        archive.write({"a.jpg": picture(1, (300, 200)), f"{archive.folder.name}.jpg": picture(5)})
        archive.run()
    living.patch("a.jpg", add_tags=["mine"])
    other.write({"a.jpg": picture(2)})
    other.run(sync=True)
    assert [living.original(id) for id in ("a.jpg", "a~2.jpg")] == [
        picture(1, (300, 200)),
        picture(2),
    ]
    assert (living.tags("a.jpg"), living.tags("a~2.jpg")) == (["mine"], [])


def test_an_older_scan_comes_back_when_the_newer_one_is_withdrawn(living, tmp_path):
    other = Archive(living.client, tmp_path / "other")
    for archive, size in ((living, (300, 200)), (other, (600, 400))):
        archive.write({"a.jpg": picture(1, size), f"{archive.folder.name}.jpg": picture(5)})
        archive.run()
    (other.folder / "a.jpg").unlink()
    other.run(sync=True)
    living.run()
    assert living.original("a.jpg") == picture(1, (300, 200))


def test_a_chain_of_renames_that_is_interrupted_strands_no_picture(living, monkeypatch):
    living.write({f"{n}.jpg": picture(n) for n in range(1, 6)})
    living.run()
    for n in range(5, 0, -1):
        living.patch(f"{n}.jpg", add_tags=[f"was {n}"])
        living.move(f"{n}.jpg", f"{n + 1}.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(reading, "_QUICK_BATCH", 2)
        patch.setattr(Progress, "pictures_done", lambda _, count: 1 / (count - 1))
        living.run(status="failed")
    living.run(sync=True)
    assert {id: living.tags(id) for id in living.images()} == {
        f"{n + 1}.jpg": [f"was {n}"] for n in range(1, 6)
    }


def test_a_renamed_file_that_cannot_be_read_is_not_gone(living, monkeypatch):
    living.write({"a.jpg": picture(1), "b.jpg": picture(2)})
    living.run()
    living.move("a.jpg", "z.jpg")

    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(File, "open", refuse)
    monkeypatch.setattr(content, "analyse", refuse)
    assert living.outcomes(living.run(sync=True)) == [("z.jpg", "failed")]


def test_a_leftover_sidecar_does_not_tag_a_namesake(living):
    living.write({"x/1.jpg": picture(1), "x/1.xmp": xmp("dog"), "1.jpg": picture(2)})
    living.run()
    (living.folder / "x/1.jpg").unlink()
    for _ in range(2):
        living.run(sync=True)
    assert living.tags("1.jpg") == []


def test_a_dry_run_sees_the_copy_of_a_changed_file(living):
    living.write({"a.jpg": picture(1)})
    living.run()
    living.write({"a.jpg": picture(2), "b.jpg": picture(2)})
    expected = counts(added=1, updated=1, duplicates=1)
    assert [living.run(dry_run=dry)["result"]["images"] for dry in (True, False)] == [expected] * 2


@pytest.mark.slow
def test_the_watcher_follows_a_folder_that_is_deleted_and_restored(living, monkeypatch):
    monkeypatch.setattr(sources, "_SETTLE_SECONDS", 0)
    living.run()
    watcher = watching.Watcher(living.context, "default", living.folder)
    watcher.start()
    try:
        for name in ("a.jpg", "b.jpg"):
            living.write({name: picture(ord(name[0]))})
            eventually(lambda name=name: name in living.images())
            shutil.rmtree(living.folder)
            time.sleep(0.5)
    finally:
        watcher.stop()
