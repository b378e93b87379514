"""History, undo, bulk edits and the feed of changes."""

from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

from sqlalchemy import update

from archives import jpeg, xmp, zipped
from service import C, finished, picture, upload
from tagbridge.db import tables
from tagbridge.db.types import now
from tagbridge.services.library.history import undoing
from tagbridge.services.transfer import backups


def undo(living, event, expect=200):
    reply = living.client.post(f"{C}/history/{event['id']}/undo")
    assert reply.status_code == expect, reply.text
    return reply.json()


def edit(living, **body):
    reply = living.client.post(f"{C}/edits", json=body)
    assert reply.status_code == 202, reply.text
    return finished(living.client, reply.json())


def test_one_edit_is_shown_undone_and_redone(living):
    upload(living.client, picture(), "a", tags=["cat", "dog"], metadata='{"year": 1, "room": 2}')
    start = living.state()
    for _ in range(2):
        living.patch("a", remove_tags=["cat"], metadata={"year": 5})
    edited = living.state()
    event, added = living.history(id="a")
    assert (event["actor"], event["action"], event["item"], event["job"]) == (
        "api",
        "edit",
        "a",
        None,
    )
    assert event["before"] == {"tags": ["cat", "dog"], "metadata": {"year": 1}}
    assert event["after"] == {"tags": ["dog"], "metadata": {"year": 5}}
    assert (added["action"], added["before"]) == ("add", None)

    undoing = undo(living, event)
    assert living.state() == start
    assert "already" in undo(living, event, 409)["detail"]
    undo(living, undoing)
    assert living.state() == edited
    undo(living, {"id": "999"}, 404)


def test_undoing_an_older_edit_leaves_later_ones(living):
    upload(living.client, picture(), "a")
    living.patch("a", add_tags=["cat"], metadata={"Title": "First"})
    living.patch("a", metadata={"Title": "Second"})
    living.patch("a", add_tags=["dog"], metadata={"Title": "Third"})
    _, second, first, _ = living.history()
    assert "later change" in undo(living, second, 409)["detail"]
    undo(living, first)
    assert (living.tags("a"), living.image("a")["metadata"]) == (["dog"], {"Title": "Third"})


def test_undoing_an_import_keeps_the_pictures_that_people_edited(living):
    files = {"a.jpg": picture(1), "b.jpg": picture(2), "c.csv": b"file,tags\na.jpg,x\nz.jpg,y\n"}
    job = living.send(zipped(files), "all.zip")
    living.patch("a.jpg", add_tags=["mine"])
    undone = living.undo(job)
    assert (list(living.images()), living.tags("a.jpg")) == (["a.jpg"], ["mine"])
    assert (living.outcomes(undone), living.original("a.jpg")) == ([("a.jpg", "kept")], picture(1))
    assert living.client.post(f"/v1/jobs/{job['id']}/undo").status_code == 409
    upload(living.client, picture(3), "z.jpg")
    assert living.tags("z.jpg") == []
    living.undo(undone)
    assert (living.tags("a.jpg"), living.original("b.jpg")) == (["mine", "x"], picture(2))


def test_after_thirty_days_or_a_delete_nothing_can_be_undone_and_files_are_freed(living, tmp_path):
    def files():
        return len(list(living.context.storage.keys("collections/")))

    upload(living.client, picture(1), "a")
    upload(living.client, picture(2), "a", expect=200)
    assert backups.backup(living.context.settings, tmp_path / "backup", lambda *_: None).files == 6
    with living.context.database.write() as connection:
        connection.execute(update(tables.history).values(at=now() - timedelta(days=31)))
    assert "30 days" in undo(living, living.history()[0], 409)["detail"]
    undoing.expire(living.context, 1)
    assert files() == 3
    living.patch("a", add_tags=["cat"])
    living.client.delete(f"{C}/images/a")
    deleted, edited, *_ = living.history(id="a")
    assert (deleted["action"], files()) == ("delete", 0)
    assert all("final" in undo(living, event, 409)["detail"] for event in (deleted, edited))


def test_history_pages_cover_every_event_once(living):
    upload(living.client, picture(), "a")
    for number in range(4):
        living.patch("a", metadata={"n": number})
    seen, cursor = [], ""
    while cursor is not None:
        page = living.client.get(f"{C}/history", params={"limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + page["items"], page["next_cursor"]
    assert (seen, len(seen)) == (living.history(), 5)


def test_a_bulk_edit_and_a_rename_are_jobs_that_can_be_undone(living):
    for id in "abc":
        upload(living.client, picture(), id, metadata=f'{{"room": "{id}"}}')
    table = "id,tags\na,harbor\nb,harbor|gull\n"
    living.send(table)
    start = living.state()
    renamed = edit(living, search={}, rename_tag={"from": "Harbors", "to": "harbour"})
    living.send(table)
    assert [living.tags(id) for id in "abc"] == [["harbour"], ["gull", "harbour"], []]
    assert renamed["result"] == {"selected": 3, "changed": 2}
    living.undo(renamed)
    assert living.state() == start

    edit(living, search={"filter": "room=c"}, add_tags=["boat"])
    job = edit(living, ids=["a", "absent"], category="ports")
    assert (living.tags("c"), living.tags("b")) == (["boat"], ["gull", "harbor"])
    assert (living.image("a")["category"], living.outcomes(job)) == (
        "ports",
        [("absent", "failed")],
    )


def test_an_edit_that_selects_nothing_reaches_nothing(client):
    searches = [{}, {"q": "\u00a0\r"}, {"tag": [""]}, {"qq": "cat"}, {"sort": "year"}]
    selections = [{}, {"ids": []}, {"ids": ["a"], "search": {}}, *({"search": s} for s in searches)]
    for selection in selections:
        reply = client.post(f"{C}/edits", json={"add_tags": ["oops"], **selection})
        assert reply.status_code == 422, selection


def test_a_mirror_can_follow_edits_moves_and_deletions(living):
    living.write({f"{name}.jpg": picture(ord(name)) for name in "abcde"})
    living.run()
    mirror, since = living.images(), now().isoformat()
    living.patch("a.jpg", add_tags=["cat"])
    living.client.delete(f"{C}/images/b.jpg")
    for name in "bc":
        (living.folder / f"{name}.jpg").unlink()
    living.move("d.jpg", "z.jpg")
    living.run(sync=True)
    changes, cursor = [], ""
    while cursor is not None:
        query = {"updated_since": since, "deleted": True, "limit": 2, "cursor": cursor}
        page = living.client.get(f"{C}/images", params=query).json()
        changes, cursor = changes + page["items"], page["next_cursor"]
    assert (len(changes), page["total"], changes[1]) == (5, 5, {"id": "b.jpg", "deleted": True})
    mirror |= {change["id"]: change for change in changes}
    assert {id: one for id, one in mirror.items() if "deleted" not in one} == living.images()


def test_undoing_an_edit_leaves_a_later_move_alone(living):
    living.write({"old/a.jpg": picture(1)})
    living.run()
    living.patch("old/a.jpg", add_tags=["cat"])
    living.move("old", "new")
    living.run()
    undo(living, living.history()[1])
    assert (living.tags("new/a.jpg"), living.original("new/a.jpg")) == ([], picture(1))
    reply = living.client.delete(f"{C}/images/old/a.jpg")
    assert (reply.status_code, list(living.images())) == (404, ["new/a.jpg"])


def test_undoing_replacements_out_of_order_loses_no_original(living):
    jobs = [living.send(zipped({"a.jpg": picture(seed)}), "z.zip") for seed in range(3)]
    assert "Undo that first" in living.report(living.undo(jobs[1]))[0][2]
    for job in (jobs[2], jobs[1]):
        living.undo(job)
    assert living.original("a.jpg") == picture(0)


def test_undo_restores_a_zips_sidecar_and_waiting_rows(living):
    living.send(zipped({"a.jpg": picture(), "a.xmp": xmp("boat")}), "z.zip")
    before = living.client.get(f"{C}/export?format=xmp").content
    living.undo(living.send(zipped({"a.jpg": picture(), "a.xmp": xmp("wrong")}), "z.zip"))
    after = living.client.get(f"{C}/export?format=xmp").content
    assert ZipFile(BytesIO(after)).read("a.xmp") == ZipFile(BytesIO(before)).read("a.xmp")

    living.undo(living.undo(living.send("file,tags\nlater.jpg,cat\n")))
    upload(living.client, picture(), "later.jpg")
    assert living.tags("later.jpg") == ["cat"]


def test_a_tag_confirmed_after_a_bulk_edit_survives_its_undo(living):
    for id in "ab":
        upload(living.client, picture(), id)
    job = edit(living, ids=["a", "b"], add_tags=["loan"])
    living.patch("a", add_tags=["loan"])
    living.undo(job)
    assert (living.tags("a"), living.tags("b")) == (["loan"], [])


def test_an_upload_names_its_values_that_lose(living):
    upload(living.client, picture(), "a", tags=["dog"])
    living.patch("a", remove_tags=["dog"], category="mine")
    assert upload(living.client, picture(), "a", expect=200, tags=["dog"], category="x")[
        "warnings"
    ] == [
        "The upload's tag 'dog' was removed by a person.",
        "The upload's 'category', 'x', loses to a person's edit.",
    ]


def test_two_renames_can_be_undone_in_the_wrong_order(living):
    living.write({"a.jpg": jpeg(1, "Paris", paths=["Places|France|Paris"])})
    living.run()
    first = edit(living, search={}, rename_tag={"from": "Paris", "to": "Lutetia"})
    second = edit(living, search={}, rename_tag={"from": "Lutetia", "to": "Parigi"})
    living.patch("a.jpg", add_tags=["other"])
    assert living.client.get(f"{C}/search?q=France&ranker=words").json()["total"] == 1
    assert living.report(living.undo(first)) == [
        ("a.jpg", "kept", "A later change to the tag 'lutetia' stays.")
    ]
    living.undo(second)
    living.undo(first)
    assert living.tags("a.jpg") == ["Paris", "other"]


def test_undoing_a_sync_after_the_file_has_returned_makes_no_copy(living):
    living.write({"a.jpg": picture(1), "b.jpg": picture(2)})
    living.run()
    living.patch("a.jpg", add_tags=["mine"])
    (living.folder / "a.jpg").unlink()
    sync = living.run(sync=True)
    living.write({"a.jpg": picture(1)})
    living.run()
    living.undo(sync)
    assert {id: living.tags(id) for id in living.images()} == {"a.jpg": ["mine"], "b.jpg": []}
