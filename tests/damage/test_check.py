"""`tagbridge check` names every problem, and `--repair` mends what it can."""

import json
import os
import sqlite3
import uuid
from contextlib import closing

import pytest
from typer.testing import CliRunner

from databases import connected
from harm import HARMS, cut, flip, remove
from releases.stored import RELEASES, unpack
from service import C, changed, environment, picture, running, upload
from support import require
from tagbridge import cli
from tagbridge.db import collections
from tagbridge.db.types import now
from tagbridge.errors import InvalidInputError
from tagbridge.services import checking
from tagbridge.services.checking import models
from tagbridge.services.library import files
from tagbridge.storage import verifying
from tagbridge.storage.base import model_key
from tagbridge_models.files import SHIPPED

RENDITIONS = ("original", "preview", "thumbnail")


@pytest.fixture(autouse=True)
def few_shipped_models(monkeypatch, tmp_path):
    """Reading them all would be most of each check here."""
    (folder := tmp_path / "shipped").mkdir()
    monkeypatch.setattr(models, "SHIPPED", folder)
    return folder


def check(settings, repair=False):
    return checking.check(settings, repair=repair, progress=lambda *_: None)


def found(settings, repair=False):
    return [(p.collection, p.id, p.part, p.repaired) for p in check(settings, repair).problems]


def test_the_command_fails_for_as_long_as_a_problem_remains(client, sqlite_settings, stored):
    def run(*options):
        return CliRunner().invoke(cli.app, ["check", *options], env=environment(sqlite_settings))

    for seed in (0, 1):
        upload(client, picture(seed), f"{seed}.jpg")
    assert (run().exit_code, "images: 2, files: 6" in run().stdout) == (0, True)
    flip(stored(picture(0), "thumbnail"))
    cut(stored(picture(1), "original"))
    remains = stored(picture(1), "original").read_bytes()
    report = json.loads(run("--json").stdout)
    assert [(p["id"], p["part"]) for p in report["problems"]] == [
        ("0.jpg", "thumbnail"),
        ("1.jpg", "original"),
    ]
    result = run("--repair")
    assert result.exit_code == 1
    assert "Repaired: default: thumbnail of 0.jpg" in result.stdout
    assert "Problem: default: original of 1.jpg" in result.stdout
    assert stored(picture(1), "original").read_bytes() == remains
    upload(client, picture(1), "1.jpg", expect=200)
    assert run().exit_code == 0


def test_a_wrong_data_folder_is_not_reported_as_sound(sqlite_settings):
    with pytest.raises(InvalidInputError, match="TAGBRIDGE_DATA_DIR"):
        check(sqlite_settings)


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_an_original_is_repaired_from_another_collection(settings, store):
    if store == "s3":
        require(root := os.environ.get("TAGBRIDGE_TEST_STORAGE_URL"), "needs an S3 bucket")
        settings = changed(settings, storage_url=f"{root.rstrip('/')}/{uuid.uuid4().hex}")
    with running(settings) as client:
        storage = client.app.state.context.storage
        client.put("/v1/collections/other", json={})
        upload(client, picture(), "a")
        upload(client, picture(), "b", collection="/v1/collections/other")
        for key in list(storage.keys("collections/1/")):
            storage.put(key, b"lost")
        for repair in (False, True):
            assert found(settings, repair) == [("default", "a", one, repair) for one in RENDITIONS]
        assert found(settings) == []
        assert client.get(f"{C}/originals/a").content == picture()
        storage.delete_all("collections/")


def test_originals_in_a_folder_are_checked_and_never_written(living, sqlite_settings):
    living.write({"a.jpg": picture(), "b.jpg": picture(1), "c.jpg": picture(2)})
    living.run()
    flip(living.folder / "a.jpg")
    remove(living.folder / "b.jpg")
    problems = check(sqlite_settings, repair=True).problems
    assert [(p.id, p.part, p.repaired) for p in problems] == [
        ("a.jpg", "original", False),
        ("b.jpg", "original", False),
    ]
    assert all(str(living.folder / p.id) in p.detail for p in problems)
    assert sorted(path.name for path in living.folder.iterdir()) == ["a.jpg", "c.jpg"]


def test_an_original_that_is_kept_for_an_undo_is_checked(client, sqlite_settings, stored):
    upload(client, picture(0), "a")
    upload(client, picture(1), "a", expect=200, replace="true")
    flip(stored(picture(0), "original"))
    assert found(sqlite_settings) == [("default", "a", "earlier original", False)]


@pytest.mark.parametrize("path", [f"{C}/images/a", C])
def test_what_is_deleted_meanwhile_is_no_problem(client, sqlite_settings, monkeypatch, path):
    upload(client, picture(), "a")
    # A deleted collection's rows may stay for a while.
    monkeypatch.setattr("tagbridge.db.pruning.deleted_collection", lambda *_: None)
    key_of = files.key_of
    monkeypatch.setattr(files, "key_of", lambda *a: (client.delete(path), key_of(*a))[1])
    assert found(sqlite_settings, repair=True) == []
    assert list(client.app.state.context.storage.keys("collections/")) == []


def test_previews_without_a_checksum_are_checked_by_decoding(client, sqlite_settings, stored):
    upload(client, content := picture(size=(600, 400)), "a")
    unsealed = {one: client.get(f"{C}/{one}s/a").content for one in RENDITIONS[1:]}
    for harm in (None, cut, flip):
        for rendition, data in unsealed.items():
            stored(content, rendition).write_bytes(data)
        if harm is None:
            assert (found(sqlite_settings), check(sqlite_settings).without_checksum) == ([], 2)
            assert (found(sqlite_settings, True), check(sqlite_settings).without_checksum) == (
                [],
                0,
            )
            continue
        harm(stored(content, "preview"))
        assert ("default", "a", "preview", True) in found(sqlite_settings, repair=True)
        assert client.get(f"{C}/previews/a").content == unsealed["preview"]


@pytest.mark.parametrize("release", RELEASES)
def test_what_a_release_stored_is_sound(release, sqlite_settings, tmp_path):
    home = unpack(release, tmp_path / "release").home
    findings = check(changed(sqlite_settings, data_dir=home / "data", embedding_model="test/none"))
    assert (findings.problems, findings.images > 0) == ([], True)


def test_trained_models_are_named_and_damaged_vectors_discarded(client, sqlite_settings):
    context, shipped = client.app.state.context, (SHIPPED / "bhmmm.npz").read_bytes()
    with context.database.write() as connection:
        model = collections.TrainedModel(1, "v1", "bhmmm", None, "", 1, {}, {}, now())
        collections.add_trained(connection, model)
    for harm in HARMS:
        context.storage.put(model_key(1, "v1"), shipped)
        harm(sqlite_settings.data_dir / "files" / model_key(1, "v1"))
        assert found(sqlite_settings) == [("default", "v1", "model", False)]
    context.storage.put(model_key(1, "vocabulary-1"), shipped[:100])
    assert ("default", None, "cache", True) in found(sqlite_settings, repair=True)
    assert verifying.condition(context.storage, model_key(1, "vocabulary-1")) == "missing"
    assert context.storage.exists(model_key(1, "v1"))


def test_damaged_models_of_the_package_and_of_the_model_folder_are_named(
    client, sqlite_settings, few_shipped_models, tmp_path
):
    paths = [few_shipped_models / "sc-ct.npz", tmp_path / "lexicon.npz"]
    for path in paths:
        path.write_bytes((SHIPPED / path.name).read_bytes())
        flip(path)
    findings = check(changed(sqlite_settings, model_dir=tmp_path))
    assert [problem.detail.partition(" is damaged")[0] for problem in findings.problems] == list(
        map(str, paths)
    )
    assert "were not checked" in findings.notes[0]


def test_damage_to_sqlite_is_named(sqlite_settings):
    with running(sqlite_settings) as client:
        for seed in range(2):
            upload(client, picture(seed), str(seed), metadata=json.dumps({"place": f"Mill {seed}"}))
    file = sqlite_settings.data_dir / "tagbridge.db"
    sound = file.read_bytes()

    file.write_bytes(sound.replace(b'"Mill 1"', b'"Mill 1\xff'))
    assert set(found(sqlite_settings)) >= {("default", "1", "database", False)}
    assert "0" not in {id for _, id, *_ in found(sqlite_settings)}

    file.write_bytes(sound)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("DELETE FROM items WHERE id = '0'")
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'ix_items_sha256'"
        start = (connection.execute(query).fetchone()[0] - 1) * 4096
    assert any("lost theirs in items" in p.detail for p in check(sqlite_settings).problems)

    for damaged in (sound[:start] + bytes(4096) + sound[start + 4096 :], sound[:9000], b"x" * 5000):
        file.write_bytes(damaged)
        assert {part for _, _, part, _ in found(sqlite_settings, repair=True)} == {"database"}
        assert file.read_bytes() == damaged
        problems = check(sqlite_settings).problems
        assert all("into a new TAGBRIDGE_DATA_DIR" in one.detail for one in problems)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_damage_to_postgresql_is_named(settings):
    with running(settings) as client:
        upload(client, picture(), "a")
    with connected(settings.database_url) as connection:
        connection.exec_driver_sql("CREATE EXTENSION amcheck")
        assert found(settings) == []
        # A row arrives while one index is not kept up.
        ready = "UPDATE pg_index SET indisready = {} WHERE indexrelid = 'ix_items_sha256'::regclass"
        connection.exec_driver_sql(ready.format("false"))
        connection.exec_driver_sql("UPDATE items SET sha256 = 'other', id = 'b'")
        connection.exec_driver_sql(ready.format("true"))
    (problem,) = check(settings).problems
    assert (problem.part, "ix_items_sha256" in problem.detail) == ("database", True)
