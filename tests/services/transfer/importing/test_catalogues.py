"""Catalogues that are corrected, and who wins when sources disagree."""

import io
import json

import openpyxl

from archives import Archive, jpeg, xmp, zipped
from service import C, finished, picture, running, upload
from tagbridge.formats.metadata import combine
from tagbridge.formats.metadata.xmp import read_packet
from tagbridge.services.library import collections
from tagbridge.services.library.presenter import Links
from tagbridge.services.transfer import exporting


def test_a_persons_edit_and_removal_survive_every_import(living):
    upload(living.client, picture(), "a.jpg")
    table = "file,tags,Title\na.jpg,cat|dog,Old\n"
    living.send(table)
    living.patch("a.jpg", remove_tags=["dog"], metadata={"Title": "Mine"})
    for fields in ({}, {"sync": True}, {"source": "another"}):
        job = living.send(table, **fields)
        assert (living.tags("a.jpg"), living.image("a.jpg")["metadata"]) == (
            ["cat"],
            {"Title": "Mine"},
        )
        assert [detail for *_, detail in living.report(job)] == [
            "The catalogue's tag 'dog' was removed by a person.",
            "The catalogue's 'Title', 'Old', loses to a person's edit.",
        ]
    assert living.image("a.jpg")["tags"][0]["origins"] == ["catalogue.csv", "another"]


def test_each_layer_beats_the_ones_below_whatever_the_order(living):
    def title():
        image = living.image("a.jpg")
        return image["metadata"], list(image["metadata_origins"].values())

    living.write({"a.jpg": jpeg(1, dc_title="File")})
    living.run()
    assert title() == ({"title": "File"}, [str(living.folder)])
    living.write({"a.xmp": xmp(dc_title="Sidecar")})
    living.run()
    assert title()[0] == {"title": "Sidecar"}
    upload(living.client, jpeg(1, dc_title="File"), "a.jpg", expect=200, metadata='{"TITLE": "Up"}')
    assert title() == ({"TITLE": "Up"}, ["upload"])
    living.send("file,Title\na.jpg,Harbour\n")
    living.write({"a.jpg": jpeg(2, dc_title="Scan 2"), "a.xmp": xmp(dc_title="Newer")})
    living.run()
    assert title() == ({"Title": "Harbour"}, ["catalogue.csv"])
    living.patch("a.jpg", metadata={"title": None})
    living.send("file,Title\na.jpg,Port\n")
    assert title() == ({}, [])


def test_of_two_catalogues_the_last_import_wins(living):
    upload(living.client, picture(), "a.jpg")
    for name in ("first", "second", "first"):
        living.send(f"file,Place\na.jpg,{name}\n", name)
        assert living.image("a.jpg")["metadata"] == {"Place": name}


def test_a_sync_withdraws_what_a_corrected_catalogue_no_longer_says(living):
    for id in ("a.jpg", "b.jpg"):
        upload(living.client, picture(), id)
    living.send("file,tags,Place\na.jpg,cat,Rome\nb.jpg,cat|dog|owl,Oslo\nlater.jpg,typo,\n")
    living.send("file,tags\nb.jpg,dog\n", "other.csv")
    living.patch("b.jpg", add_tags=["owl"])
    before, corrected = living.state(), "file,tags,Place\na.jpg,fox,\n"
    dry = living.send(corrected, sync=True, dry_run=True)
    assert living.state() == before
    job = living.send(corrected, sync=True)
    assert job["result"]["withdrawn"] == {"tags": 2, "fields": 2}
    assert (dry["result"], living.report(dry)) == (job["result"], living.report(job))
    assert (living.tags("a.jpg"), living.image("a.jpg")["metadata"]) == (["fox"], {})
    assert living.tags("b.jpg") == ["dog", "owl"]
    upload(living.client, picture(), "later.jpg")
    assert living.tags("later.jpg") == []
    living.client.delete(f"{C}/images/later.jpg")

    living.undo(job)
    assert living.state() == before
    upload(living.client, picture(), "later.jpg")
    assert living.tags("later.jpg") == ["typo"]


def test_a_sync_with_the_wrong_catalogue_is_refused(living):
    upload(living.client, picture(), "a.jpg")
    living.send("file,tags\na.jpg,cat\n")
    assert "refused" in living.send("file,tags\nz.jpg,dog\n", sync=True, status="failed")["error"]
    reply = living.client.post(f"{C}/imports?dry_run=true", files={"file": b"file,tags\na.jpg,x\n"})
    assert (reply.status_code, living.tags("a.jpg")) == (422, ["cat"])


def test_a_collections_own_export_does_not_pin_a_catalogues_mistake(living):
    upload(living.client, picture(), "a.jpg")
    living.send("file,tags,Place\na.jpg,cat,Rome\n")
    before = living.images()
    for format in ("csv", "jsonl", "xmp"):
        living.send(living.client.get(f"{C}/export?format={format}").content, f"export.{format}")
    assert living.images() == before
    living.send("file,tags\na.jpg,fox\n", sync=True)
    assert (living.tags("a.jpg"), living.image("a.jpg")["metadata"]) == (["fox"], {})


def test_a_row_still_finds_a_picture_that_moved_or_came_without_an_id(living):
    living.write({"old/a.jpg": picture(1)})
    living.run()
    unnamed = living.client.post(f"{C}/images", files={"file": ("b.jpg", picture(2))}).json()["id"]
    living.move("old/a.jpg", "new/renamed.jpg")
    living.run()
    living.send("file,tags\nold/a.jpg,cat\nb.jpg,dog\n")
    assert (living.tags("new/renamed.jpg"), living.tags(unnamed)) == (["cat"], ["dog"])


def test_a_catalogue_in_a_zips_folder_describes_that_folder(living):
    files = {
        name: picture(n) for n, name in enumerate(["x/1.jpg", "y/1.jpg", "y/2.jpg", "z/3.jpg"])
    }
    files["x/c.csv"] = b"file,tags\n1.jpg,ex\n2.jpg,stray\n"
    files["y/c.csv"] = b"file,tags\n1.jpg,why\n"
    files["tables/c.csv"] = b"file,tags\n3.jpg,zed\n"
    job = living.send(zipped(files), "all.zip")
    assert [living.tags(id) for id in living.images()] == [["ex"], ["why"], [], ["zed"]]
    assert living.outcomes(job) == [("x/2.jpg", "waiting")]


def test_a_waiting_row_that_fits_only_by_its_stem_is_named(living):
    living.send("file,tags\n0001.jpg,dog\n")
    job = living.send(zipped({"holiday/0001.png": picture(format="PNG")}), "holiday.zip")
    assert living.report(job) == [
        ("holiday/0001.png", "matched", "The waiting row '0001.jpg' of catalogue.csv fits it.")
    ]


def test_a_cell_past_a_limit_is_named_and_costs_nothing_else(living):
    upload(living.client, picture(), "a.jpg")
    living.send("file,tags,Notes\na.jpg,cat,short\n")
    job = living.send(f"file,tags,Notes,Place\na.jpg,cat|dog,{'x' * 140_000},Rome\n", sync=True)
    assert "'Notes' was left out" in job["errors"][0]["cause"]
    image = living.image("a.jpg")
    assert (living.tags("a.jpg"), image["metadata"]) == (
        ["cat", "dog"],
        {"Notes": "short", "Place": "Rome"},
    )


def test_a_strict_vocabulary_and_a_catalogues_uris(living):
    client = living.client
    upload(client, picture(), "a.jpg")
    vocabulary = {"terms": [{"tag": "horse", "synonyms": ["Pferd"]}], "strict": True}
    finished(client, client.put(f"{C}/vocabulary", json=vocabulary).json())
    job = living.send("file,Tags,Tags URL\na.jpg,Pferd|hose,|\n")
    assert (living.tags("a.jpg"), "'horse'" in job["errors"][0]["cause"]) == (["horse"], True)
    assert client.patch(f"{C}/images/a.jpg", json={"add_tags": ["hose"]}).status_code == 422
    living.send("file,Tags,Tags URL\na.jpg,horse,http://example.org/horse\n")
    assert living.image("a.jpg")["tags"][0]["uri"] == "http://example.org/horse"


def test_a_hierarchys_broader_levels_find_the_picture(living):
    def found():
        return living.client.get(f"{C}/search?q=France").json()["total"]

    upload(living.client, jpeg(1, "Paris", paths=["Places|France|Paris"]), "a.jpg")
    assert (living.tags("a.jpg"), found()) == (["Paris"], 1)
    living.patch("a.jpg", remove_tags=["Paris"])
    assert found() == 0


def test_an_upload_names_what_it_leaves_out(living):
    reply = upload(living.client, jpeg(1, "boat", "x" * 201), "a.jpg")
    assert (living.tags("a.jpg"), "201 characters" in reply["warnings"][0]) == (["boat"], True)
    upload(living.client, jpeg(2, "boat"), "b.jpg", keywords=False, keep_original=False)
    assert living.tags("b.jpg") == []
    assert "keep_original" in json.loads(living.original("b.jpg"))["detail"]
    assert len(list(living.context.storage.keys("collections/"))) == 5


def test_the_read_key_sees_no_position_from_a_file_and_no_origins(settings):
    position = {"exif_GPSLatitude": "48,51.0N", "exif_GPSLongitude": "2,21.0E"}
    with running(settings, api_key="full", read_api_key="read") as client:
        client.headers["Authorization"] = "Bearer full"
        upload(client, jpeg(1, "boat", **position), "home")
        upload(client, picture(2), "given", metadata='{"latitude": 10}')
        upload(client, picture(3), "also")
        job = client.post(f"{C}/retag").json()

        def seen():
            def ids(query):
                return [r["id"] for r in client.get(f"{C}/search?{query}").json()["results"]]

            texts = client.get(f"{C}/images").text + client.get(f"{C}/search").text
            statuses = [
                client.get(p).status_code for p in (f"{C}/history", f"/v1/jobs/{job['id']}/report")
            ]
            return ["48.85" in texts, "origins" in texts, *statuses], [
                ids(query) for query in ("filter=latitude>=0", "sort=-latitude", "q=48.85")
            ]

        assert seen() == (
            [True, True, 200, 200],
            [["given", "home"], ["home", "given", "also"], []],
        )
        client.headers["Authorization"] = "Bearer read"
        assert seen() == ([False, False, 403, 403], [["given"], ["given", "also", "home"], []])


def test_exported_sidecars_follow_a_corrected_catalogue(living):
    def export():
        presenter = collections.presenter(
            living.context, collections.get(living.context, "default"), Links()
        )
        list(
            exporting.write_sidecars(
                living.context, presenter, exporting.Selection("human"), living.folder
            )
        )
        said = combine([read_packet((living.folder / "a.xmp").read_bytes())])
        return sorted(said.tags), said.metadata

    living.write({"a.jpg": picture(), "a.xmp": xmp("theirs")})
    living.run()
    living.send("file,tags,Title\na.jpg,cat,Old\n")
    living.patch("a.jpg", add_tags=["boat"])
    assert export() == (["boat", "cat", "theirs"], {"title": "Old"})
    living.send("file,tags,Title\na.jpg,fox,\n", sync=True)
    living.patch("a.jpg", remove_tags=["boat"])
    living.run(sync=True)
    assert (living.tags("a.jpg"), living.image("a.jpg")["metadata"]) == (["fox", "theirs"], {})
    assert export() == (["fox", "theirs"], {})


def test_the_row_of_a_removed_picture_waits_for_its_return(living, tmp_path):
    living.write({"a.jpg": picture(1), "b.jpg": picture(2)})
    (table := tmp_path / "c.csv").write_text("file,tags\na.jpg,cat\nb.jpg,dog\n")
    living.run(catalogue=table)
    (living.folder / "a.jpg").unlink()
    assert living.run(catalogue=table, sync=True)["result"]["rows"] == {"matched": 1, "waiting": 1}
    living.write({"a.jpg": picture(1)})
    living.run()
    assert living.tags("a.jpg") == ["cat"]


def test_a_catalogue_that_comes_alone_means_the_namesake_that_it_described(living, tmp_path):
    other, catalogue = Archive(living.client, tmp_path / "other"), tmp_path / "other.csv"
    living.write({"1.jpg": picture(1)})
    living.run()
    other.write({"1.jpg": picture(2)})
    catalogue.write_text("file,tags,Title\n1.jpg,cat,Dawn\n")
    other.run(catalogue=catalogue)
    catalogue.write_text("file,tags,Title\n1.jpg,dog,Dusk\n")
    job = other.run(catalogue, sync=True)
    assert (living.tags("1.jpg"), living.tags("1~2.jpg")) == ([], ["dog"])
    assert ("1~2.jpg", "corrected", "'Title' changes from 'Dawn' to 'Dusk'.") in living.report(job)
    assert job["result"]["described"] == 1
    assert "could mean '1.jpg' or '1~2.jpg'" in living.report(living.send("file,tags\n1,x\n"))[0][2]


def test_a_sync_keeps_what_it_could_not_read(living):
    def workbook(visible, hidden=()):
        book, buffer = openpyxl.Workbook(), io.BytesIO()
        book.create_sheet().sheet_state = "hidden"
        for sheet, rows in zip(book, (visible, hidden), strict=True):
            for row in [("file", "tags", "Title", "category"), *rows]:
                sheet.append(row)
        book.save(buffer)
        return buffer.getvalue()

    living.write({f"{name}.jpg": picture(seed) for seed, name in enumerate("abcd")})
    living.run()
    rows = [(f"{name}.jpg", "cat", "Dawn", "pets") for name in "abcd"]
    living.send(workbook(rows), "c.xlsx")
    before = living.state()
    damaged = [("a.jpg", "#N/A", "#REF!", "#N/A"), ("b.jpg", "=X1", "=X2", "=X3"), ("d.jpg",)]
    living.send(workbook(damaged, [rows[2]]), "c.xlsx", sync=True)
    assert [id for id, image in living.state().items() if image != before[id]] == ["d.jpg"]


def test_a_tag_deleted_from_an_exported_table_is_reported(living):
    upload(living.client, picture(), "a", tags=["boat", "sea"])
    table = living.client.get(f"{C}/export?format=table").text
    assert living.report(living.send(table)) == []
    ((_, outcome, detail),) = living.report(living.send(table.replace("boat|sea", "ship|sea")))
    assert (outcome, detail[:15]) == ("left out", "Deleting 'boat'")
