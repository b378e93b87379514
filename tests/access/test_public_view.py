import json
import random
from datetime import UTC, datetime

import pytest

from archives import Archive, jpeg
from service import C, finished, picture, running, upload
from tagbridge.db.views import View

READ = {"Authorization": "Bearer read-key"}
NOBODY = {"Authorization": ""}
PUBLIC = '{"status": "public"}'


@pytest.fixture
def owner(settings):
    with running(settings, api_key="admin-key", read_api_key="read-key") as client:
        client.headers["Authorization"] = "Bearer admin-key"
        yield client


def publish(client, **public):
    return client.put(C, json={"public": public}).raise_for_status().json()


def set_status(client, id, status):
    client.patch(f"{C}/images/{id}", json={"metadata": {"status": status}}).raise_for_status()


def listed(client, headers=READ, **params):
    reply = client.get(f"{C}/images", params={"deleted": True, **params}, headers=headers).json()
    assert reply["total"] == len(reply["items"])
    return [("-" if one.get("deleted") else "") + one["id"] for one in reply["items"]]


def test_hidden_fields_cover_their_parts_in_any_case():
    view = View(hidden_fields=("Donor", "maker.phone"))
    metadata = {"DONOR": {"name": "x"}, "donors": 0, "donor.town": "y", "empty": {}}
    metadata["maker"] = [{"Phone": 1, "name": "Ito"}, {"phone": 2}, None]
    assert view.without_hidden(metadata) == {
        "donors": 0,
        "empty": {},
        "maker": [{"name": "Ito"}, None],
    }


def test_with_a_list_of_shown_fields_a_new_column_stays_private(owner):
    fields = {"Title": "Dawn", "maker": [{"name": "Ito", "phone": 7}, "Abe"], "notes": {}}
    fields["size"] = {"height": 3, "price": 9}
    position = jpeg(1, exif_GPSLatitude="48,51.0N", exif_GPSLongitude="2,21.0E")
    upload(owner, position, "a", metadata=json.dumps(fields))
    shown = ["title", "maker.name", "size", "latitude", "titel"]
    (misspelt,) = publish(owner, shown_fields=shown, hidden_fields=["size.price"])["warnings"]
    assert "'titel'" in misspelt
    later = {"file": ("rows.csv", "id,Donor address,category\na,Quigley Lane,loans\n")}
    finished(owner, owner.post(f"{C}/imports?id_column=id", files=later).json())

    def get(path, headers=READ, **params):
        return owner.get(f"{C}/{path}", params=params, headers=headers).json()

    seen = get("images/a")
    assert (seen["category"], seen["file_name"]) == (None, None)
    assert seen["metadata"].pop("latitude") == pytest.approx(48.85)
    assert seen["metadata"] == {"Title": "Dawn", "maker": [{"name": "Ito"}], "size": {"height": 3}}
    keys = [one["key"] for one in get("fields")["items"]]
    assert keys == ["latitude", "maker.name", "size.height", "Title"]
    for asked in ({"q": "Quigley"}, {"q": "Quigly"}, {"q": "Abe"}, {"has": "donor address"}):
        assert [get("search", who, **asked)["total"] for who in ({}, READ)] == [1, 0], asked
    assert get("search", q="dawn ito")["total"] == 1
    publish(owner, shown_fields=[])
    assert get("images/a")["metadata"] == {}


def test_settings_change_one_by_one_and_a_misspelt_key_is_named(owner):
    upload(
        owner,
        jpeg(1, exif_GPSLatitude="48,51.0N", exif_GPSLongitude="2,21.0E"),
        "a",
        metadata=PUBLIC,
    )

    def fields():
        return set(owner.get(f"{C}/images/a", headers=READ).json()["metadata"])

    publish(owner, filter=["status=public"])
    assert publish(owner, open=True)["public"]["filter"] == ["status=public"]
    assert fields() == {"status"}
    misspelt, position = publish(owner, hidden_fields=["staus", "status"])["warnings"]
    assert ("'staus'" in misspelt, "GPS" in position) == (True, True)
    assert fields() == {"latitude", "longitude"}
    assert "public" not in owner.get(C, headers=READ).json()
    assert owner.put(C, json={"public": {"filter": ["status"]}}).status_code == 422
    publish(owner, filter=["staus=public"])
    assert owner.get(C, headers=READ).json()["counts"]["images"] == 0
    assert owner.put(C, json={"public": None}).json()["public"]["open"] is False
    assert fields() == {"status"}


def test_a_picture_url_ends_when_the_picture_is_hidden(owner):
    upload(owner, picture(), "a", metadata=PUBLIC)
    publish(owner, filter=["status=public"])
    urls = [owner.get(f"{C}/images/a", headers=h).json()["thumbnail_url"] for h in (READ, {})]
    assert [owner.get(url, headers=NOBODY).status_code for url in urls] == [200, 200]
    set_status(owner, "a", "embargo")
    assert [owner.get(url, headers=NOBODY).status_code for url in urls] == [404, 404]
    publish(owner, open=True)
    own = owner.get(owner.get(f"{C}/images/a").json()["thumbnail_url"], headers=NOBODY)
    assert (own.status_code, own.headers["cache-control"]) == (200, "private, no-cache")


def test_a_mirror_hears_only_of_ids_that_it_could_see(owner, tmp_path):
    archive = Archive(owner, tmp_path / "scans")
    archive.write({"a.jpg": picture(1), "b.jpg": picture(2), "secret.jpg": picture(3)})
    archive.run()
    set_status(owner, "a.jpg", "public")
    set_status(owner, "b.jpg", "public")
    assert len(listed(owner, {"X-View": "public"})) == 3  # A preview is no mirror.
    publish(owner, filter=["status=public"])
    assert listed(owner) == ["a.jpg", "b.jpg"]

    since = datetime.now(UTC).isoformat()
    archive.move("secret.jpg", "c.jpg")
    archive.move("a.jpg", "d.jpg")
    archive.run()
    set_status(owner, "c.jpg", "public")
    set_status(owner, "b.jpg", "embargo")
    assert listed(owner, updated_since=since) == ["-a.jpg", "-b.jpg", "c.jpg", "d.jpg"]
    former = [owner.get(f"{C}/images/{id}", headers=READ) for id in ("a.jpg", "secret.jpg")]
    assert [reply.status_code for reply in former] == [200, 404]

    key = owner.post("/v1/keys", json={"name": "later", "role": "read"}).json()["key"]
    publish(owner, open=True)
    for newcomer in (NOBODY, {"Authorization": f"Bearer {key}"}):
        assert listed(owner, newcomer) == ["c.jpg", "d.jpg"]


def test_a_mirror_and_the_index_follow_any_changes(owner):
    """After each random step, a mirror, a fresh list and search all hold the same."""
    choose, mirror, since, ever = random.Random(3).choice, {}, None, set()
    filters = [[], ["status=public"], ["status!=embargo"], ["status=draft"]]
    for step in range(45):
        id, status = choose("abcde"), choose(["public", "embargo", "draft"])
        exists = owner.get(f"{C}/images/{id}").is_success
        match choose(["edit", "edit", "edit", "filter", "fields", "delete"]):
            case "filter":
                publish(owner, filter=choose(filters))
            case "fields":
                publish(
                    owner, hidden_fields=choose([[], ["note"]]), min_confidence=choose([0, 0.3])
                )
            case "delete":
                owner.delete(f"{C}/images/{id}")
            case _ if exists:
                set_status(owner, id, status)
            case _:
                fields = json.dumps({"status": status, "note": step})
                upload(owner, picture(step), id, tags=[f"only {id}", "all"], metadata=fields)

        started = datetime.now(UTC).isoformat()
        params = {"deleted": True} | ({"updated_since": since} if since else {})
        for item in owner.get(f"{C}/images", params=params, headers=READ).json()["items"]:
            if item.get("deleted"):
                assert item["id"] in ever
                mirror.pop(item["id"], None)
            else:
                mirror[item["id"]] = item["metadata"], item["tags"]
        since, ever = started, ever | mirror.keys()
        for route, name in (("images", "items"), ("search", "results")):
            found = owner.get(f"{C}/{route}", headers=READ).json()[name]
            assert {one["id"]: (one["metadata"], one["tags"]) for one in found} == mirror, step
        counts = owner.get(f"{C}/tags?limit=1000", headers=READ).json()["items"]
        carried = sorted(tag["tag"] for _, tags in mirror.values() for tag in tags)
        assert sorted(tag for one in counts for tag in [one["tag"]] * one["count"]) == carried
    assert len(ever) == 5


def test_tags_are_counted_from_a_confidence(owner):
    tags = upload(owner, picture(), "a", tags=["boat"])["tags"]
    bar = tags[2]["confidence"]
    counted = owner.get(f"{C}/tags", params={"min_confidence": bar}).json()["items"]
    assert {one["tag"] for one in counted} == {t["tag"] for t in tags if t["confidence"] >= bar}
    assert len(counted) < len(tags)
    owner.patch(f"{C}/images/a", json={"reject_tags": ["cat"]})
    publish(owner, min_confidence=bar)
    assert owner.get(f"{C}/tags", headers=READ).json()["items"] == counted
    assert owner.get(f"{C}/images/a", headers=READ).json()["rejected_tags"] == []


@pytest.mark.slow
def test_a_trained_model_keeps_the_words_of_hidden_pictures_to_itself(sqlite_settings):
    with running(sqlite_settings, api_key="admin-key", read_api_key="read-key") as owner:
        owner.headers["Authorization"] = "Bearer admin-key"
        for seed in range(24):
            word, colour = ("okapi", (220, 20, 20)) if seed % 2 else ("moss", (20, 200, 20))
            metadata = PUBLIC if word == "moss" else "{}"
            upload(
                owner, picture(seed, colour=colour), tags=[word], category=word, metadata=metadata
            )
        finished(owner, owner.post(f"{C}/train", json={"tagger": "sc-ct"}).json())
        owner.delete(f"{C}/machine-tags").raise_for_status()
        publish(owner, filter=["status=public"])
        red = {"file": picture(99, colour=(220, 20, 20))}
        for method, path, files in [
            ("GET", C, None),
            ("GET", "/v1/concepts/giraffe?collection=default", None),
            ("POST", "/v1/annotate?collection=default", red),
            ("POST", f"{C}/search", red),
        ]:
            assert "okapi" in owner.request(method, path, files=files).text, path
            seen = owner.request(method, path, files=files, headers=READ).raise_for_status()
            assert "okapi" not in seen.text, path
