import hashlib
import io
import json
from urllib.parse import quote

import pytest
from PIL import Image

from service import C, eventually, picture, running, upload
from tagbridge.services.ingest import content as ingest
from tagbridge.services.library.files import sweep


def tags(image, source):
    return [tag["tag"] for tag in image["tags"] if tag["source"] == source]


def stored_files(client):
    return sorted(client.app.state.context.storage.keys("collections/"))


def patch(client, id, expect=200, **body):
    reply = client.patch(f"{C}/images/{id}", json=body)
    assert reply.status_code == expect, reply.text
    return reply.json()


def test_an_upload_is_tagged_and_its_bytes_come_back(client):
    content = picture(size=(1600, 900), format="PNG")
    image = upload(client, content, tags=["Sunset", " old  town "], metadata='{"year": 1890}')

    assert image["id"] == hashlib.sha256(content).hexdigest()
    assert (image["status"], image["width"], image["height"]) == ("ready", 1600, 900)
    assert image["metadata"] == {"year": 1890}
    assert [tag["tag"] for tag in image["tags"][:2]] == ["Sunset", "old town"]
    machine = image["tags"][2:]
    confidences = [tag["confidence"] for tag in machine]
    assert machine and all(tag["model"].startswith("sc-ct@") for tag in machine)
    assert confidences == sorted(confidences, reverse=True)
    assert client.get(f"{C}/images/{image['id']}").json() == image

    original = client.get(f"{C}/originals/{image['id']}")
    assert (original.content, original.headers["content-type"]) == (content, "image/png")
    for url, size in ((image["thumbnail_url"], (400, 225)), (image["preview_url"], (1280, 720))):
        reply = client.get(url)
        assert Image.open(io.BytesIO(reply.content)).size == size
        assert client.get(url, headers={"If-None-Match": reply.headers["etag"]}).status_code == 304


def test_everything_survives_a_restart(settings):
    with running(settings) as client:
        image = upload(client, picture(), "a", tags=["boat"])
    with running(settings) as client:
        assert client.get(f"{C}/images/a").json() == image


def test_a_known_id_keeps_decisions_and_merges_metadata(client):
    first = upload(client, picture(1), "a", tags=["boat"], metadata='{"a": 1, "b": 1}')
    unwanted = tags(first, "machine")[0]
    patch(client, "a", reject_tags=[unwanted])

    same = upload(client, picture(1), "a", expect=200, tags=["Boats"], metadata='{"b": 2}')
    assert tags(same, "machine") == tags(first, "machine")[1:]

    green = picture(2, colour=(0, 160, 0))
    new = upload(client, green, "a", expect=200)
    assert (tags(new, "human"), new["rejected_tags"]) == (["boat"], [unwanted])
    assert (new["metadata"], new["created_at"]) == ({"a": 1, "b": 2}, first["created_at"])
    fresh = client.post("/v1/annotate", content=green).json()
    assert tags(new, "machine") == [
        t for t in tags(fresh, "machine") if t not in (unwanted, "boats")
    ]
    assert len(stored_files(client)) == 6, "the old bytes are kept for an undo"
    client.delete(f"{C}/images/a")
    assert stored_files(client) == []


def test_confirming_rejecting_and_removing(client):
    first, second, *rest = tags(upload(client, picture(), "a"), "machine")

    image = patch(client, "a", add_tags=[first.upper()], reject_tags=[second])
    assert (tags(image, "human"), tags(image, "machine")) == ([first.upper()], rest)
    assert image["rejected_tags"] == [second]

    image = patch(client, "a", remove_tags=[first, second])
    assert (tags(image, "human"), tags(image, "machine")) == ([], [first, second, *rest])
    assert "both" in patch(client, "a", 422, add_tags=["cats"], reject_tags=["Cat"])["detail"]


def test_category_and_metadata_change_only_when_named(client):
    upload(client, picture(), "a", category="ships", metadata='{"a": 1, "b": 2}')
    image = patch(client, "a", metadata={"a": None, "c": {"d": [1]}})
    assert (image["category"], image["metadata"]) == ("ships", {"b": 2, "c": {"d": [1]}})
    assert patch(client, "a", category=None)["category"] is None
    assert patch(client, "a", metadata={"b": 1})["metadata"]["b"] == 1
    assert patch(client, "a", metadata={"b": True})["metadata"]["b"] is True


@pytest.mark.parametrize(
    "id", ["a/b/c.jpg", "50% #1?.jpg", "Dänemark/猫", "a//b/", "/a", "x" * 512]
)
def test_any_id_is_reachable_by_its_url(client, id):
    image = upload(client, picture(), id)
    assert client.get(f"{C}/images/{quote(id)}").json()["id"] == id
    assert client.get(image["thumbnail_url"]).status_code == 200


def test_tags_stay_as_typed(client):
    typed = ["<script>", "=SUM(A1)", "a&b", "2019", "Da\u0308nemark", "猫", "_"]
    assert tags(upload(client, picture(), "a", tags=[*typed, "dänemark"]), "human") == typed


def test_a_bad_upload_names_its_cause_and_stores_nothing(client):
    good = picture()
    cases = [
        (b"", {}, (415, 422), "empty"),
        (b"just some text", {}, (415,), "image"),
        (picture(size=(900, 600))[:4000], {}, (422,), "cut"),
        (good, {"id": "a/../b"}, (422,), ".."),
        (good, {"id": "a\tb"}, (422,), "control"),
        (good, {"id": "x" * 513}, (422,), "512"),
        (good, {"tags": ["x" * 201]}, (422,), "MAX_TAG_CHARS"),
        (good, {"tags": ["a\0b"]}, (422,), "control"),
        (good, {"tags": [f"t{n}" for n in range(501)]}, (422,), "MAX_TAGS"),
        (good, {"metadata": "{broken"}, (422,), "JSON"),
        (good, {"metadata": "[1]"}, (422,), "object"),
        (good, {"metadata": '{"a": NaN}'}, (422,), "NaN"),
        (good, {"metadata": '{"a": "\\u0000"}'}, (422,), "not text"),
        (good, {"metadata": '{"a": "\\ud800"}'}, (422,), "not text"),
        (good, {"metadata": '{"a":' * 9 + "1" + "}" * 9}, (422,), "8 levels"),
        (good, {"metadata": '{"a":' + "[" * 25_000 + "]" * 25_000 + "}"}, (422,), "8 levels"),
        (good, {"metadata": json.dumps({"a": "x" * 70_000})}, (413,), "MAX_METADATA_BYTES"),
    ]
    for content, fields, statuses, cause in cases:
        reply = client.post(f"{C}/images", files={"file": ("x.jpg", content)}, data=fields)
        assert reply.status_code in statuses, (cause, reply.text)
        assert reply.headers["content-type"] == "application/problem+json"
        assert cause in reply.json()["detail"]
    assert "`file`" in client.post(f"{C}/images", data={"file": "x.jpg"}).json()["detail"]
    assert client.get(f"{C}/images").json()["total"] == 0
    assert stored_files(client) == []
    upload(client, good, metadata='{"a":' * 8 + '"\\\\u0000"' + "}" * 8)


@pytest.mark.parametrize("start_up_sweeps_meanwhile", [False, True])
def test_new_bytes_that_pass_a_merged_limit_leave_the_old_image(
    settings, monkeypatch, start_up_sweeps_meanwhile
):
    def sweep_then_put(context, *arguments):
        monkeypatch.undo()
        sweep(context)
        ingest._put_missing_files(context, *arguments)

    with running(settings, max_tags=2) as client:
        before = upload(client, picture(1), "a", tags=["one", "two"])
        files = stored_files(client)
        if start_up_sweeps_meanwhile:
            monkeypatch.setattr(ingest, "_put_missing_files", sweep_then_put)
        upload(client, picture(2), "a", expect=422, tags=["three"])
        assert client.get(f"{C}/images/a").json() == before
        assert stored_files(client) == files


def test_files_are_freed_with_their_last_image(client):
    for id in "ab":
        upload(client, picture(), id)
    assert client.delete(f"{C}/images/a").status_code == 204
    assert client.get(f"{C}/images/a").status_code == 404
    assert client.get(f"{C}/originals/b").content == picture()
    client.delete(f"{C}/images/b")
    assert stored_files(client) == []


def test_pages_cover_every_image_once(client):
    ids = ["B", "a", "b/1", "é", "猫"]
    for id in reversed(ids):
        upload(client, picture(), id)
    seen, cursor = [], ""
    while cursor is not None:
        page = client.get(f"{C}/images", params={"limit": 2, "cursor": cursor}).json()
        assert page["total"] == 5
        seen += [image["id"] for image in page["items"]]
        cursor = page["next_cursor"]
    assert seen == ids

    since = patch(client, "a", add_tags=["new"])["updated_at"]
    page = client.get(f"{C}/images", params={"updated_since": since}).json()
    assert ([image["id"] for image in page["items"]], page["total"]) == (["a"], 1)
    assert client.get(f"{C}/images", params={"cursor": "é"}).status_code == 422


def test_without_waiting_the_same_tags_arrive_later(client):
    waited = upload(client, picture(), "now")
    upload(client, picture(), "later", expect=202, params={"wait": False}, tags=["mine"])
    eventually(lambda: client.get(f"{C}/images/later").json()["status"] == "ready")
    image = client.get(f"{C}/images/later").json()
    assert (tags(image, "human"), tags(image, "machine")) == (["mine"], tags(waited, "machine"))


def test_documents(client):
    body = {"title": "Tigers", "text": "The tiger hunts deer in the forest.", "tags": ["Essay"]}
    reply = client.put(f"{C}/documents/notes/1", json=body)
    assert (reply.status_code, reply.json()["kind"]) == (201, "document")
    assert tags(reply.json(), "human") == ["Essay"]
    assert {"tiger", "deer", "forest"} <= set(tags(reply.json(), "machine"))
    assert client.get(f"{C}/images/notes/1").status_code == 404

    assert client.put(f"{C}/documents/notes/1", json={"text": "A boat."}).status_code == 200
    assert [tag["tag"] for tag in client.get(f"{C}/documents/notes/1").json()["tags"]] == ["boat"]
    assert client.put(f"{C}/documents/big", json={"text": "x " * 600_000}).status_code == 413
    assert client.put(f"{C}/documents/empty", json={}).status_code == 422
    assert client.delete(f"{C}/documents/notes/1").status_code == 204
    assert client.get(f"{C}/documents/notes/1").status_code == 404
