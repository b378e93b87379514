"""Zips and catalogues in, exports out, over HTTP."""

import csv
import io
import json
import zipfile
from urllib.parse import quote

import pytest

from archives import counts
from service import C, finished, picture, running, upload
from tagbridge.formats.archives import write_archive
from tagbridge.formats.metadata.xmp import read_packet

SIDECAR = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"><dc:subject>harbour</dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
COPY = "/v1/collections/copy"


def zipped(files):
    return b"".join(write_archive(files.items()))


def send(client, content, collection=C, **fields):
    return client.post(f"{collection}/imports", files={"file": ("upload", content)}, data=fields)


def imported(client, content, collection=C, **fields):
    reply = send(client, content, collection, **fields)
    assert reply.status_code == 202, reply.text
    job = finished(client, reply.json())
    assert job["done"] + job["failed"] == job["total"]
    return job


def image(client, id, collection=C):
    return client.get(f"{collection}/images/{quote(id)}").json()


def tags(client, id, source="human", collection=C):
    return [tag["tag"] for tag in image(client, id, collection)["tags"] if tag["source"] == source]


def export(client, format, collection=C, **params):
    reply = client.get(f"{collection}/export", params={"format": format, **params})
    assert reply.status_code == 200, reply.text
    return reply.content


def stored_uploads(settings):
    return list(settings.data_dir.glob("files/collections/*/imports/*"))


def test_a_zip_with_pictures_sidecars_a_catalogue_and_clutter(client, settings):
    odd = "sub/été #1?50%.jpg"
    files = {
        "a.jpg": picture(1),
        "a.xmp": SIDECAR,
        odd: picture(2),
        "cut.jpg": picture(3)[:400],
        "../out.jpg": picture(4),
        "__MACOSX/._a.jpg": b"junk",
        "notes.txt": b"notes",
        "objects.csv": "Ref;Title;Keywords\na;Dawn;boat|Dänemark\nlater;Dusk;mill\n".encode(
            "cp1252"
        ),
        "stray.csv": b"",
    }
    job = imported(client, zipped(files))
    assert sorted(error["item"] for error in job["errors"]) == [
        "../out.jpg",
        "cut.jpg",
        "stray.csv",
    ]
    assert job["result"] == {
        "images": counts(added=2),
        "withdrawn": {"tags": 0, "fields": 0},
        "no_longer_stated": {"tags": 0, "fields": 0},
        "rows": {"matched": 1, "waiting": 1},
        "described": 0,
        "documents": 0,
        "catalogues": [{"name": "objects.csv", "id_column": "Ref", "tags_column": "Keywords"}],
        "ignored_files": 1,
    }
    assert tags(client, "a.jpg") == ["boat", "Dänemark", "harbour"]
    assert image(client, "a.jpg")["metadata"] == {"Title": "Dawn", "rating": 4}
    assert tags(client, odd, "machine")
    assert client.get(f"{C}/originals/{quote(odd)}").content == files[odd]
    assert stored_uploads(settings) == []

    again = imported(client, zipped({**files, odd: picture(5)}))
    assert again["result"]["images"] == counts(updated=1, unchanged=1)
    assert client.get(f"{C}/originals/{quote(odd)}").content == picture(5)

    late = upload(client, picture(6), "scans/LATER.png")
    assert (late["tags"][0]["tag"], late["metadata"]) == ("mill", {"Title": "Dusk"})


@pytest.mark.parametrize("catalogue_first", [True, False])
def test_the_order_of_catalogue_and_pictures_makes_no_difference(client, catalogue_first):
    names = ["1/twice.jpg", "2/twice.jpg", "master/b.tif", "web/b.jpg", "c.jpg", "old/c.jpg"]
    pictures = zipped({name: picture(seed) for seed, name in enumerate(names)})
    table = b"file,tags\ntwice.jpg,which\nb,both\nc.jpg,top\nold/c.jpg,below\nnew/c.jpg,absent\n"
    jobs = [imported(client, part) for part in [pictures, table][:: -1 if catalogue_first else 1]]
    assert [tags(client, name) for name in names] == [
        [],
        [],
        ["both"],
        ["both"],
        ["top"],
        ["below"],
    ]
    [error] = jobs[1]["errors"]
    assert "'1/twice.jpg' or '2/twice.jpg'" in error["cause"]


def test_rows_of_several_catalogues_wait_for_one_upload(client):
    imported(client, b"id,tags,year\nx,first,1900\n")
    imported(client, b"file,tags,year\nx.jpg,second,1901\n")
    result = upload(client, picture(), "x.jpg", metadata='{"room": 4}')
    assert tags(client, "x.jpg") == ["first", "second"]
    assert result["metadata"] == {"year": "1901", "room": 4}


def test_a_waiting_row_finds_an_upload_by_its_file_name(client):
    imported(client, b"file,tags\nx.tif,mill\n")
    files = {"file": ("X.jpg", picture())}
    assert client.post(f"{C}/images", files=files, data={"id": "other"}).status_code == 201
    unnamed = client.post(f"{C}/images", files=files).json()["id"]
    assert (tags(client, "other"), tags(client, unnamed)) == ([], ["mill"])


def test_a_catalogue_respects_rejections_and_a_bad_row_fails_alone(client):
    for id in "ab":
        upload(client, picture(), id)
    client.patch(f"{C}/images/a", json={"reject_tags": ["cat"]})
    table = f"code,words\na,Cats|dog\nb,{'x' * 201}\nc,{'y' * 201}\n,lost\n".encode()
    job = imported(client, table, tags_column="Words")
    assert (job["done"], [error["item"] for error in job["errors"]]) == (1, ["b", "c", "upload"])
    assert (tags(client, "a"), tags(client, "b")) == (["dog"], [])


def test_refusals_store_nothing(settings):
    many = zipped({f"{n}.jpg": b"" for n in range(4)})
    with running(settings, max_archive_entries=3, max_unpacked_bytes=10_000) as client:
        for content, status, cause in [
            (many, 413, "4 entries"),
            (zipped({"a.jpg": bytes(10_001)}), 413, "unpacked"),
            (many[:100], 422, "cut off"),
            (b"", 422, "empty"),
            (picture(), 415, "single image"),
            (b"front,back,tags\n1,2,a\n3,4,b\n", 422, "'front', 'back'"),
        ]:
            reply = send(client, content)
            assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), (
                reply.text
            )
        assert client.get("/v1/jobs").json()["items"] == []
    assert stored_uploads(settings) == []


def test_cancelling_frees_the_upload(client, settings):
    job = send(client, zipped({f"{n}.jpg": picture(n) for n in range(300)})).json()
    assert client.delete(f"/v1/jobs/{job['id']}").json()["status"] == "cancelled"
    assert stored_uploads(settings) == []


AWKWARD = ["<script>", "=SUM(A1)", "a&b", "x|y", "'quoted'", "2019"]


@pytest.fixture
def archive(client):
    """A collection with every kind of tag, and `copy`, which is empty. Gives the pictures' zip."""
    pictures = zipped({"-a.jpg": picture(1), "-a.jpg.xmp": SIDECAR, "sub/b.jpg": picture(2)})
    imported(client, pictures)
    change = {
        "add_tags": AWKWARD,
        "reject_tags": ["harbour", tags(client, "-a.jpg", "machine")[0]],
        "category": "ports",
        "metadata": {"Title": 'Dawn,\n"east"', "size": {"cm": [30, 40.5]}},
    }
    assert client.patch(f"{C}/images/-a.jpg", json=change).status_code == 200
    client.put(f"{C}/documents/essay", json={"title": "Ports", "text": "Boats.", "tags": ["sea"]})
    client.put(COPY, json={})
    return pictures


def comparable(content):
    lines = [json.loads(line) for line in content.splitlines()]
    return [{**line, "rejected_tags": sorted(line.get("rejected_tags", []))} for line in lines]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("export_first", [True, False])
def test_an_export_goes_into_a_new_collection_with_nothing_lost(
    client, archive, format, export_first
):
    for part in [archive, export(client, format)][:: -1 if export_first else 1]:
        assert imported(client, part, COPY)["errors"] == []
    expected = comparable(export(client, "jsonl"))
    assert [line["kind"] for line in expected] == ["image", "image", "document"]
    assert comparable(export(client, "jsonl", COPY)) == expected[: 3 if format == "jsonl" else 2]


def test_machine_tags_of_another_model_come_back_as_machine_tags(client):
    upload(client, picture(), "a")
    imported(client, b"id,tag,source,confidence,model\na,zebra,machine,0.7,learned@1\n")
    [tag] = image(client, "a")["tags"]
    assert [tag[key] for key in ("tag", "source", "confidence", "model")] == [
        *("zebra", "machine", 0.7, "learned@1")
    ]


@pytest.mark.parametrize("format", ["csv", "jsonl", "xmp"])
def test_importing_a_collections_own_export_changes_nothing(client, archive, format):
    before = export(client, "jsonl")
    middle = image(client, "sub/b.jpg")["tags"][1]["confidence"]
    assert imported(client, export(client, format, min_confidence=middle))["errors"] == []
    after, before = comparable(export(client, "jsonl")), comparable(before)
    assert after == before


def test_sidecars_keep_other_fields_and_carry_decisions(client, archive):
    terms = [{"tag": "a&b", "parent": "signs"}, {"tag": "signs"}]
    finished(client, client.put(f"{C}/vocabulary", json={"terms": terms}).json())
    exported = export(client, "xmp")
    with zipfile.ZipFile(io.BytesIO(exported)) as sidecars:
        assert sidecars.namelist() == ["-a.jpg.xmp", "sub/b.xmp"]
        first = sidecars.read("-a.jpg.xmp")
    assert b'xmp:Rating="4"' in first
    assert read_packet(first).keywords == (*AWKWARD, *tags(client, "-a.jpg", "machine"))
    assert "signs|a&b" in read_packet(first).paths

    imported(client, archive, COPY)
    imported(client, exported, COPY)
    assert tags(client, "-a.jpg", collection=COPY) == AWKWARD
    assert tags(client, "sub/b.jpg", collection=COPY) == []
    assert (
        image(client, "-a.jpg", COPY)["rejected_tags"] == image(client, "-a.jpg")["rejected_tags"]
    )


def test_sidecar_names_never_collide_or_leave_their_folder(client):
    for id in ["a.jpg", "a.tif", "/root.jpg", "..\\up.jpg", "C:x.jpg"]:
        upload(client, picture(), id)
    with zipfile.ZipFile(io.BytesIO(export(client, "xmp"))) as sidecars:
        assert sorted(sidecars.namelist()) == [
            *("%2F/root.xmp", "..%5Cup.xmp", "C%3Ax.xmp", "a.jpg.xmp", "a.tif.xmp")
        ]


def test_csv_carries_uris_and_follows_the_selection(client, archive):
    terms = [{"tag": "2019", "uri": "http://www.wikidata.org/entity/Q25274"}]
    finished(client, client.put(f"{C}/vocabulary", json={"terms": terms}).json())

    def rows(**params):
        return list(
            csv.DictReader(io.StringIO(export(client, "csv", **params).decode("utf-8-sig")))
        )

    human = rows(source="human")
    assert {row["source"] for row in human} == {"human", "rejected", ""}
    assert [row["uri"] for row in human if row["uri"]] == [terms[0]["uri"]]
    assert (human[1]["id"], human[1]["tag"]) == ("'-a.jpg", "'=SUM(A1)")
    machine = rows(source="machine")
    assert all(row["source"] == "machine" and row["model"] for row in machine)
    confidences = sorted(float(row["confidence"]) for row in machine)
    least = confidences[len(confidences) // 2]
    kept = [row for row in rows(source="machine", min_confidence=least) if row["tag"]]
    assert len(kept) == sum(value >= least for value in confidences) < len(machine)
