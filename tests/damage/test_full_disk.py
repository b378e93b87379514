"""A full disk can be freed through the service, and the service starts on one."""

import shutil
import sqlite3
import subprocess
from contextlib import suppress
from itertools import count

import pytest
from sqlalchemy import event, exc

from service import C, changed, eventually, picture, running, upload
from tagbridge.db import spare
from tagbridge.errors import DiskFullError
from tagbridge.services.transfer import backups

OTHER = "/v1/collections/other"


@pytest.fixture
def disk(tmp_path):
    """A file system of 16 MB. Without the right to mount one, its tests are skipped."""
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def on_disk(sqlite_settings, disk, monkeypatch):
    monkeypatch.setattr(spare, "SPARE_BYTES", 8 << 20)
    settings = changed(sqlite_settings, data_dir=disk / "data")
    with running(settings) as client:
        client.put(OTHER, json={})
        for seed in range(3):
            for collection in (C, OTHER):
                upload(client, heavy(seed), str(seed), collection=collection, tags="mill")
    return settings


def heavy(seed):
    return picture(seed) + bytes(500_000)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as stream:
        while True:
            stream.write(bytes(1 << 16))
    assert shutil.disk_usage(disk).free == 0


@pytest.mark.slow
def test_the_server_starts_on_a_full_disk_and_deleting_frees_it(on_disk, disk, stored):
    lost = stored(heavy(2), "thumbnail", disk / "data")
    lost.unlink()
    fill(disk)
    with running(on_disk) as client:
        eventually(lambda: client.get("/readyz").is_success)
        fill(disk)
        assert client.get(f"{C}/search?q=mill").json()["total"] == 3
        assert client.get(f"{C}/thumbnails/2").is_success
        assert "disk is full" in upload(client, picture(9), expect=507)["detail"]
        for path, least in [
            (f"{C}/images/0", 400_000),
            (f"{C}/images/1", 400_000),
            (OTHER, 1_400_000),
        ]:
            fill(disk)
            assert client.delete(path).status_code == 204
            assert shutil.disk_usage(disk).free > least
        upload(client, picture(9))
        assert client.get(f"{C}/images").json()["total"] == 2


@pytest.mark.slow
def test_without_spare_space_the_start_names_the_full_disk(on_disk, disk):
    (disk / "data" / "tagbridge.db-spare").unlink()
    fill(disk)
    with pytest.raises(DiskFullError, match=r"disk is full.*by other means"), running(on_disk):
        pass


def test_a_restore_that_would_leave_no_room_stores_no_row(client, sqlite_settings, disk, tmp_path):
    upload(client, picture(), "a")
    with client.app.state.context.database.write() as connection:
        connection.exec_driver_sql("UPDATE items SET text = hex(zeroblob(2000000))")
    backups.backup(sqlite_settings, tmp_path / "backup", lambda *_: None)
    target = changed(sqlite_settings, data_dir=disk / "data")
    # The rows fit into the log, but not into the database beside it.
    (disk / "filler").write_bytes(bytes(9 << 20))
    with pytest.raises(DiskFullError, match=r"Free another \d MB"):
        backups.restore(target, tmp_path / "backup", lambda *_: None)
    (disk / "filler").unlink()
    assert backups.restore(target, tmp_path / "backup", lambda *_: None).images == 1
    assert not (disk / "data" / "tagbridge.db-wal").exists()


def test_deleting_uses_the_spare_space_and_puts_it_back(client, sqlite_settings, stored):
    upload(client, picture(), "a")
    client.put(OTHER, json={})
    file = sqlite_settings.data_dir / "tagbridge.db-spare"

    @event.listens_for(client.app.state.context.database.engine, "before_cursor_execute")
    def full_while_the_file_exists(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")) and file.exists():
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise exc.OperationalError(statement, None, error)

    upload(client, picture(1), expect=507)
    assert [client.delete(path).status_code for path in (f"{C}/images/a", OTHER)] == [204, 204]
    assert not stored(picture(), "original").exists()
    assert file.stat().st_size == spare.SPARE_BYTES


@pytest.mark.slow
def test_a_collection_whose_rows_filled_the_disk_can_be_deleted(on_disk, disk):
    with running(on_disk) as client:
        for number in count():
            reply = client.put(f"{OTHER}/documents/{number}", json={"text": "-" * 90_000})
            if not reply.is_success:
                break
        assert reply.status_code == 507
        fill(disk)
        assert client.delete(OTHER).status_code == 204
        assert shutil.disk_usage(disk).free > 1_000_000
        upload(client, picture(9))
