"""Backup, restore and move."""

import json
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest
from sqlalchemy import select

import service
from databases import installation
from service import C, changed, cli, finished, picture, upload
from tagbridge.db import features, tables
from tagbridge.db.database import Database
from tagbridge.errors import ConflictError, InvalidInputError, StorageUnavailableError
from tagbridge.formats.archives import write_archive
from tagbridge.services.library import collections, images
from tagbridge.services.transfer import backups, importing
from tagbridge.storage import open_storage
from tagbridge_models.embedding import Cells

RED, BLUE = (220, 30, 30), (30, 30, 220)
SIDECAR = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:subject><rdf:Bag><rdf:li>sky</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF>"""

SIGNED_IN = {}


@contextmanager
def running(settings):
    """With the saved installation's named key, once it has one."""
    with service.running(settings) as client:
        if client.get("/v1/me").status_code == 401:
            client.headers.update(SIGNED_IN)
        yield client


def quietly(done, total):
    pass


def rows(settings):
    """Every row that a copy keeps, in a form that compares across databases."""

    def plain(row):
        return repr([value.tolist() if isinstance(value, np.ndarray) else value for value in row])

    with closing(Database(settings)) as database, database.read() as connection:
        return {
            name: sorted(map(plain, connection.execute(select(table))))
            for name, table in tables.schema.tables.items()
            if name not in ("deletions", "garbage", "saved_indexes")
        }


def files(settings):
    storage, found = open_storage(settings), {}
    for key in storage.keys("collections/"):
        with storage.open(key) as stream:
            found[key] = stream.read()
    return found


def new_folder(settings, folder):
    return changed(settings, data_dir=folder, database_url=None, storage_url=None)


def import_folder(client, folder):
    context = client.app.state.context
    job_id = importing.enqueue_path(context, collections.get(context, "default"), folder)
    finished(client, {"id": job_id})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup of an installation with something in every table, and that installation."""
    root = tmp_path_factory.mktemp("full")
    (root / "pictures").mkdir()
    for seed, name in enumerate(["before.jpg", "edited.jpg", "lost.jpg"]):
        (root / "pictures" / name).write_bytes(picture(100 + seed))
    (root / "pictures" / "broken.jpg").write_bytes(picture()[:300])
    with installation("sqlite", root / "data") as settings, running(settings) as client:
        for seed in range(12):
            word, colour = (("red", RED), ("blue", BLUE))[seed % 2]
            said = {"tags": word, "category": word, "metadata": '{"place": "Århus"}'}
            upload(client, picture(seed, colour=colour), f"{word}/{seed}", **said)
        import_folder(client, root / "pictures")
        (root / "pictures" / "before.jpg").rename(root / "pictures" / "kept.jpg")
        (root / "pictures" / "kept.xmp").write_text(SIDECAR)
        import_folder(client, root / "pictures")
        zipped = b"".join(
            write_archive([("copy.jpg", picture(100)), ("copy.xmp", SIDECAR.encode())])
        )
        finished(client, client.post(f"{C}/imports", files={"file": ("a.zip", zipped)}).json())
        waiting = ("rows.csv", b"id,tags\nred/0,warm\nlater.jpg,sky\n")
        finished(client, client.post(f"{C}/imports", files={"file": waiting}).json())
        client.put(f"{C}/documents/note", json={"title": "Tigers", "text": "They hunt."})
        finished(client, client.put(f"{C}/vocabulary", json={"blocked": ["sun"]}).json())
        finished(client, client.post(f"{C}/train", json={"tagger": "sc-ct"}).json())
        client.get(f"{C}/review?purpose=audit").raise_for_status()
        vectors = np.random.default_rng(0).normal(size=(4, 64)).astype(np.float32)
        embedding = features.Embedding(
            "made-up", vectors[0], vectors[0, :8], Cells.compress(vectors)
        )
        with client.app.state.context.database.write() as connection:
            features.set_embedding(connection, 1, 1, embedding)
        owner = client.post("/v1/keys", json={"name": "owner", "role": "admin"}).json()
        SIGNED_IN["Authorization"] = f"Bearer {owner['key']}"
        reader = {"name": "site", "role": "read", "collections": ["default"]}
        client.post("/v1/keys", json=reader, headers=SIGNED_IN).raise_for_status()
        report = json.loads(cli(settings, "backup", root / "backup", "--json").stdout)
    assert (report["images"], report["originals_in_place"], report["missing"]) == (16, 3, [])
    assert [name for name, found in rows(settings).items() if not found] == []
    (root / "pictures" / "edited.jpg").write_bytes(picture(200))
    (root / "pictures" / "lost.jpg").unlink()
    return root / "backup", settings


def check_usable(client):
    assert client.get(f"{C}/originals/red/0").content == picture(0, colour=RED)
    assert client.get(f"{C}/search?q=blue&bag=human&filter=place=århus").json()["total"] == 6
    tags = upload(client, picture(50, colour=RED), "new")["tags"]
    assert tags[0]["tag"] == "red"
    assert tags[0]["model"] == f"sc-ct@{client.get(C).json()['model_version']}"
    assert client.put("/v1/collections/another", json={}).status_code == 201


def test_a_restored_installation_equals_the_original(saved, settings):
    backup, original = saved
    before = {path: path.read_bytes() for path in backup.rglob("*") if path.is_file()}
    backups.restore(settings, backup, quietly)
    assert {path: path.read_bytes() for path in backup.rglob("*") if path.is_file()} == before
    assert (rows(settings), files(settings)) == (rows(original), files(original))
    with running(settings) as client:
        check_usable(client)


def test_a_cluster_is_backed_up_into_a_folder(saved, shared, tmp_path):
    backup, original = saved
    assert "images: 16" in cli(shared, "restore", backup).stdout
    backups.backup(shared, tmp_path / "again", quietly)
    again = new_folder(shared, tmp_path / "again")
    assert (rows(again), files(again)) == (rows(original), files(original))


def test_a_move_takes_the_imported_originals_along(saved, shared):
    _, original = saved
    before = rows(original)
    with running(shared):
        pass  # A cluster that has been started once is still empty.
    report = json.loads(cli(changed(shared, data_dir=original.data_dir), "move", "--json").stdout)
    assert report["missing"] == ["default: original of edited.jpg", "default: original of lost.jpg"]
    assert report["originals_in_place"] == 2
    assert rows(original) == before
    with running(shared) as client:
        context = client.app.state.context
        kept = images.find(context, collections.get(context, "default"), "kept.jpg")
        assert kept.source_path is None
        assert client.get(f"{C}/originals/kept.jpg").content == picture(100)
        assert client.get(f"{C}/previews/lost.jpg").is_success
        check_usable(client)


@pytest.mark.slow
def test_a_backup_is_one_moment_of_an_installation_in_use(settings, tmp_path):
    with running(settings) as client:
        upload(client, picture(0), "changing")
        seeds, writers = iter(range(1, 100)), []

        def replace_image(done, total):
            """After each pass over the files, which frees the files that the pass saw."""
            arguments = client, picture(next(seeds)), "changing"
            writers.append(threading.Thread(target=upload, args=arguments, kwargs={"expect": 200}))
            writers[-1].start()
            writers[-1].join(None if len(writers) < 3 else 2)
            assert writers[-1].is_alive() == (len(writers) == 3), "the last pass holds up writes"

        copied = backups.backup(settings, tmp_path / "backup", replace_image)
        writers[-1].join()
        assert client.get(f"{C}/originals/changing").content == picture(3)
    # Each of three versions has three files. The earlier two are kept for an undo.
    assert (copied.missing, copied.files) == ([], 9)
    copy = new_folder(settings, tmp_path / "backup")
    assert len(files(copy)) == 9
    with running(copy) as client:
        assert client.get(f"{C}/originals/changing").content == picture(2)


def test_nothing_is_overwritten(saved, settings):
    backup, _ = saved
    with running(settings) as client:
        client.put(f"{C}/documents/mine", json={"text": "Keep this."})
    before = rows(settings)
    with pytest.raises(ConflictError, match="not empty"):
        backups.restore(settings, backup, quietly)
    with pytest.raises(ConflictError, match="not empty"):
        backups.backup(settings, backup, quietly)
    assert (rows(settings), files(settings)) == (before, {})


def test_an_interrupted_copy_is_no_backup_and_can_be_run_again(saved, sqlite_settings, tmp_path):
    backup, original = saved

    def fail(done, total):
        raise StorageUnavailableError

    with pytest.raises(StorageUnavailableError):
        backups.backup(original, tmp_path / "half", fail)
    with pytest.raises(InvalidInputError, match="never finished"):
        backups.restore(sqlite_settings, tmp_path / "half", quietly)
    with pytest.raises(StorageUnavailableError):
        backups.restore(sqlite_settings, backup, fail)
    backups.restore(sqlite_settings, backup, quietly)
    assert rows(sqlite_settings) == rows(original)


def test_a_wrong_folder_is_refused(sqlite_settings, tmp_path):
    with pytest.raises(InvalidInputError, match="neither a data folder nor a backup"):
        backups.backup(sqlite_settings, tmp_path / "backup", quietly)
    with pytest.raises(InvalidInputError, match="neither a data folder nor a backup"):
        backups.restore(sqlite_settings, tmp_path, quietly)
    (tmp_path / "tagbridge.db").write_text("Not a database. " * 100)
    with pytest.raises(InvalidInputError, match="not a database"):
        backups.restore(sqlite_settings, tmp_path, quietly)
    with pytest.raises(InvalidInputError, match="no cluster to move to"):
        backups.move(sqlite_settings, tmp_path, quietly, take_originals=True)
