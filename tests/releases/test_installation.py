"""What users stored with a release opens whole today, after every migration, on both databases.

Each test compares today's answers with those that the release itself gave.
"""

import hashlib
import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from releases.stored import RELEASES, load_into_postgresql, unpack
from service import C, changed, environment, eventually, finished, picture, running, upload
from tagbridge import cli
from tagbridge.services.tagging import missing_cells

LISTING = f"{C}/images?limit=1000"


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    return unpack(request.param, tmp_path / "release")


@pytest.fixture
def empty(settings, tmp_path):
    """An empty installation. Nothing stored may need the embedding model in order to be read."""
    return changed(settings, embedding_model=str(tmp_path / "no-model"))


@pytest.fixture
def upgraded(release, empty):
    """Settings under which the next start finds the release's installation and migrates it."""
    if empty.database_url:
        load_into_postgresql(release.home / "data", empty)
    return changed(empty, data_dir=release.home / "data")


def command(settings, *arguments):
    result = CliRunner().invoke(
        cli.app, [*map(str, arguments), "--json"], env=environment(settings), catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def cut_to(old, new):
    """The new answer without the fields that were added since the old one."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(cut_to, old, new), *new[len(old) :]]
    return new


def assert_whole(client, answers):
    for path, old in answers["replies"].items():
        assert cut_to(old, client.get(path).json()) == old, path
    for path, digest in answers["files"].items():
        assert hashlib.sha256(client.get(path).content).hexdigest() == digest, path
    assert_searches(client, answers, "default")


def assert_searches(client, answers, collection):
    searches = [each for each in answers["searches"] if each["collection"] == collection]
    assert searches
    for search in searches:
        reply = client.get(f"/v1/collections/{collection}/search", params=search["query"]).json()
        assert {result["id"] for result in reply["results"]} == set(search["ids"]), search["query"]


def assert_same_tags(new, old, tolerance):
    assert new["tagger"] == old["tagger"]
    assert {(tag["tag"], tag["model"]): tag["confidence"] for tag in new["tags"]} == pytest.approx(
        {(tag["tag"], tag["model"]): tag["confidence"] for tag in old["tags"]}, abs=tolerance
    )


def assert_model_works(client, release, collection, tolerance):
    probe = (release.home / "probe.jpg").read_bytes()
    reply = client.post(f"/v1/annotate?collection={collection}&limit=3", content=probe)
    assert_same_tags(reply.json(), release.answers["annotations"][collection], tolerance)


def human_tags(image):
    return {tag["tag"] for tag in image["tags"] if tag["source"] == "human"}


def decisions(listing):
    """What people have said about each image."""
    return {
        image["id"]: {
            "tags": human_tags(image),
            **{field: image[field] for field in ("rejected_tags", "category", "metadata")},
        }
        for image in listing["items"]
    }


def machine_tags(listing):
    """Of the images that have any."""
    tags = {
        image["id"]: [
            (tag["tag"], tag["confidence"], tag["model"])
            for tag in image["tags"]
            if tag["source"] == "machine"
        ]
        for image in listing["items"]
    }
    return {id: own for id, own in tags.items() if own}


def test_only_added_fields_are_tolerated():
    old = {"id": "a", "tags": [{"tag": "moss"}]}
    assert cut_to(old, {"id": "a", "new": 1, "tags": [{"tag": "moss", "box": None}]}) == old
    for tags in ([], [{}], [{"tag": "fern"}], [{"tag": "moss"}, {"tag": "fern"}], None):
        assert cut_to(old, {"id": "a", "tags": tags}) != old
    assert cut_to(old, {"tags": old["tags"]}) != old


def test_the_installation_opens_whole_and_goes_on_working(release, upgraded):
    started = datetime.now(UTC)
    with running(upgraded) as client:
        assert_whole(client, release.answers)
        assert_indexed_anew(client)
        for collection in ("default", "scans"):
            assert_model_works(client, release, collection, tolerance=0.01)

        job = finished(client, {"id": release.answers["unfinished_job"]})
        assert datetime.fromisoformat(job["finished_at"]) > started
        resumed = client.get("/v1/collections/unfinished/images?limit=1000").json()
        whole = decisions(release.answers["replies"]["/v1/collections/scans/images?limit=1000"])
        assert cut_to(whole, decisions(resumed)) == whole

        late = upload(client, (release.home / "probe.jpg").read_bytes(), "late.jpg")
        assert (human_tags(late), late["metadata"]["year"]) == ({"latecomer"}, "1920")


def assert_indexed_anew(client):
    """Names, folders, accents, slips and facets, though nobody has asked for a new index."""
    for query, ids in [
        ("q=ete", ["Küste/été 1.jpg"]),
        ("q=untagged.png&bag=human", ["untagged.png"]),
        ('q="atelier sud"', ["ember/1.jpg", "lagoon/1.jpg"]),
        ("q=ateleir without sud", ["moss/1.jpg"]),
        ("filter=year=1900..1909&folder=moss", ["moss/1.jpg"]),
    ]:
        reply = client.get(f"{C}/search?ranker=words&{query}").json()
        assert sorted(result["id"] for result in reply["results"]) == ids, query
    makers = client.get(f"{C}/search?facets=maker").json()["facets"]["metadata"]["maker"]
    assert makers == [{"value": "Atelier Süd", "count": 2}, {"value": "Atelier Nord", "count": 1}]


@pytest.mark.slow
def test_importing_the_same_folder_again_keeps_every_decision(release, upgraded):
    before = decisions(release.answers["replies"][LISTING])
    assert "draft" not in before["ember/0.jpg"]["tags"], "a person removed this sidecar keyword"
    result = command(upgraded, "import", release.home / "photos")["result"]
    assert result["images"]["added"] == 0
    with running(upgraded) as client:
        after = decisions(client.get(LISTING).json())
    assert after.keys() == before.keys() and cut_to(before, after) == before


@pytest.mark.slow
def test_the_learned_model_and_the_stored_vectors_are_used(
    release, upgraded, settings, monkeypatch
):
    # That job gives the pictures boxes, and so changes `updated_at` at some moment after the start.
    monkeypatch.setattr(missing_cells, "start", lambda *_: None)
    with running(upgraded, embedding_model=settings.embedding_model) as client:
        # The 8-bit embedding differs a little from one kind of processor to another.
        assert_model_works(client, release, "taught", tolerance=0.1)
        assert_searches(client, release.answers, "taught")
        assert_whole(client, release.answers)


@pytest.mark.slow
def test_gaining_cells_changes_only_the_time_of_the_last_change(release, upgraded, settings):
    path = "/v1/collections/plain/images?limit=1000"
    old = release.answers["replies"][path]["items"]
    with running(upgraded, embedding_model=settings.embedding_model) as client:

        def boxed():
            images = client.get(path).json()["items"]
            return all(any(tag["box"] for tag in image["tags"]) for image in images) and images

        new = cut_to(old, eventually(boxed, "boxes"))
    for before, after in zip(old, new, strict=True):
        assert after["updated_at"] > before["updated_at"]
        assert after == {**before, "updated_at": after["updated_at"]}


@pytest.mark.slow
def test_the_backup_is_restored_whole(release, empty):
    assert command(empty, "restore", release.home / "backup")["missing"] == []
    with running(empty) as client:
        assert_whole(client, release.answers)
        assert_model_works(client, release, "default", tolerance=0.01)


def test_the_trained_bundle_tags_as_it_did(release, sqlite_settings):
    bundled = changed(sqlite_settings, model_dir=release.home / "bundle")
    (tagged,) = command(bundled, "tag", release.home / "probe.jpg", "--limit", 3)
    assert_same_tags(tagged, release.answers["bundle"], tolerance=0.01)


@pytest.mark.parametrize("export", ["tags.csv", "tags.jsonl", "xmp.zip"])
@pytest.mark.slow
def test_the_exports_are_imported(release, empty, export):
    listing = release.answers["replies"][LISTING]
    with running(empty) as client:
        for number, image in enumerate(listing["items"]):
            upload(client, picture(number), image["id"])
        file = {"file": (export, (release.home / "exports" / export).read_bytes())}
        assert finished(client, client.post(f"{C}/imports", files=file).json())["errors"] == []
        now = client.get(LISTING).json()
        note = client.get(f"{C}/documents/notes/tigers").json()

    before, after = decisions(listing), decisions(now)
    if export == "xmp.zip":
        # Sidecars hold no category, and of the metadata only the title and the description.
        for said in before.values():
            del said["category"]
            said["metadata"] = {k: v for k, v in said["metadata"].items() if k == "title"}
        # The first release left a keyword in an existing sidecar after a person had removed it.
        after["ember/0.jpg"]["tags"].discard("draft")
    else:
        exported = machine_tags(listing)
        assert exported and cut_to(exported, machine_tags(now)) == exported
    assert cut_to(before, after) == before
    if export == "tags.jsonl":
        old = release.answers["replies"][f"{C}/documents/notes/tigers"]
        assert (note["text"], human_tags(note)) == (old["text"], human_tags(old))
