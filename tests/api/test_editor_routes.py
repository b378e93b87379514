"""What an editing front end needs: renaming, undo of its own change, and things in brief."""

import io
import json
import zipfile

from service import C, cli, finished, picture, running, upload


def test_a_renamed_collection_keeps_everything(client):
    upload(client, picture(), "a.jpg", tags=["heron"])
    assert client.get(f"{C}/search", params={"q": "heron"}).json()["total"] == 1
    client.put("/v1/collections/taken")
    assert client.post(f"{C}/rename", json={"name": "taken"}).status_code == 409
    assert client.post(f"{C}/rename", json={"name": "x/vocabulary"}).status_code == 422

    assert client.post(f"{C}/rename", json={"name": "birds"}).json()["name"] == "birds"
    (found,) = client.get("/v1/collections/birds/search", params={"q": "heron"}).json()["results"]
    assert client.get(found["thumbnail_url"]).status_code == 200
    assert client.get(C).json()["counts"]["images"] == 0


def test_the_command_renames(sqlite_settings):
    assert json.loads(cli(sqlite_settings, "rename", "birds", "--json").stdout)["name"] == "birds"


def test_a_change_names_the_event_that_undoes_it(client):
    def send():
        return client.post(f"{C}/images", files={"file": picture()}, data={"id": "a"})

    added = send()
    assert "X-Event-ID" not in send().headers
    edited = client.patch(f"{C}/images/a", json={"add_tags": ["heron"]})
    client.patch(f"{C}/images/a", json={"add_tags": ["stork"]})
    assert "X-Event-ID" not in client.patch(f"{C}/images/a", json={}).headers

    client.post(f"{C}/history/{edited.headers['X-Event-ID']}/undo")
    tags = client.get(f"{C}/images/a").json()["tags"]
    assert [tag["tag"] for tag in tags if tag["source"] == "human"] == ["stork"]
    assert client.get(f"{C}/history").json()["items"][-1]["id"] == added.headers["X-Event-ID"]


def test_a_zip_is_read_as_a_folder_and_reported_in_brief(client):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("1.jpg", picture())
        archive.writestr("list.csv", "id,title\n1.jpg,Harbour\n")
        archive.writestr("notes.pdf", "%PDF")
    sent = {"files": {"file": ("scans", packed.getvalue())}, "data": {"as_folder": True}}
    job = finished(client, client.post(f"{C}/imports", **sent).json())
    assert client.get(f"{C}/images/1.jpg").json()["metadata"] == {}

    report = f"/v1/jobs/{job['id']}/report?format=json&limit=1"
    (skipped,) = client.get(report).json()["items"]
    assert (skipped["outcome"], skipped["count"], len(skipped["lines"])) == ("skipped", 2, 1)
    assert client.get(report).json()["undoable"]
    finished(client, client.post(f"/v1/jobs/{job['id']}/undo").json())
    assert not client.get(report).json()["undoable"]


def test_one_images_duplicates(client):
    for id, seed in {"a": 1, "b": 1, "c": 2, "d": 2, "e": 3}.items():
        upload(client, picture(seed), id)

    def groups(id):
        return [group["ids"] for group in client.get(f"{C}/duplicates?id={id}").json()["items"]]

    assert (groups("d"), groups("e")) == ([["c", "d"]], [])
    assert client.get(f"{C}/duplicates?id=absent").status_code == 404


def test_the_vocabulary_is_read_a_page_at_a_time(client):
    terms = [
        {"tag": "sandhill crane"},
        {"tag": "heron", "labels": {"de": ["Reiher"]}},
        {"tag": "crane", "synonyms": ["Grus"]},
    ]
    saved = client.put(f"{C}/vocabulary", json={"terms": terms, "blocked": ["sky", "crane fly"]})

    def page(**query):
        reply = client.get(f"{C}/vocabulary/terms", params=query)
        assert (reply.headers["ETag"], reply.json()["total"]) == (saved.headers["ETag"], 3)
        return [term["tag"] for term in reply.json()["terms"]], reply.json()["blocked"]

    assert page(limit=1, offset=1) == (["heron"], ["sky", "crane fly"])
    assert page(contains="Crane") == (["crane", "sandhill crane"], ["crane fly"])
    assert (page(contains="reih")[0], page(contains="grus")[0]) == (["heron"], ["crane"])


def test_images_are_outdated_until_they_are_retagged(sqlite_settings, tmp_path):
    with running(sqlite_settings, embedding_model=str(tmp_path / "no-model")) as client:
        upload(client, picture())
        switched = client.put(C, json={"tagger": "siglip"}).json()
        client.delete(f"/v1/jobs/{switched['job']['id']}")
        assert client.get(C).json()["outdated"] == 1
        finished(client, client.put(C, json={"tagger": "sc-ct"}).json()["job"])
        assert client.get(C).json()["outdated"] == 0


def test_an_explained_category_says_what_it_is(sqlite_settings):
    with running(sqlite_settings) as client:

        def best():
            url = "/v1/annotate?explain=true&collection=default"
            return client.post(url, content=picture()).json()["categories"][0]["tags"]

        first, *others = best()
        finished(client, client.patch(f"{C}/vocabulary", json={"block": [first]}).json())
        assert others and best() == others
