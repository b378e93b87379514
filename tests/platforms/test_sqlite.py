"""The checks of SQLite and of its folder at the start."""

import sqlite3
from types import SimpleNamespace

import psutil
import pytest

from support import ROOT
from tagbridge.db.database import Database
from tagbridge.db.requirements import OLDEST_SQLITE
from tagbridge.errors import DatabaseUnavailableError
from tagbridge.settings import Settings


def test_an_old_sqlite_is_refused_before_a_database_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(DatabaseUnavailableError, match=r"SQLite 3\.34\.1.* 3\.35 or later"):
        Database(Settings(data_dir=tmp_path))
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 35, 0))
    Database(Settings(data_dir=tmp_path)).close()


def test_the_manual_names_the_oldest_sqlite():
    stated = "SQLite {}.{} or later".format(*OLDEST_SQLITE)
    assert stated in (ROOT / "docs" / "systems.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("folder", "kind"),
    [("nas/data", "nfs4"), ("link", "nfs4"), ("ssh", "fuse.sshfs"), ("nas/disk", ""), ("nas2", "")],
)
def test_a_network_folder_gets_a_warning(tmp_path, monkeypatch, caplog, folder, kind):
    (tmp_path / "nas").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "nas")
    table = [("", "ext4"), ("nas", "autofs"), ("nas", "nfs4"), ("nas/disk", "xfs")]
    table += [("ssh", "fuse.sshfs")]
    mounts = [SimpleNamespace(mountpoint=str(tmp_path / at), fstype=name) for at, name in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    Database(Settings(data_dir=tmp_path / folder)).close()
    assert f"in a network folder ({kind})" in caplog.text if kind else not caplog.text
