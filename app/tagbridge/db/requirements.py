"""What SQLite needs of the machine: a recent library, and a local disk."""

import logging
import sqlite3
from pathlib import Path

import psutil

from tagbridge.errors import DatabaseUnavailableError

log = logging.getLogger(__name__)

# The first with RETURNING and ALTER TABLE ... DROP COLUMN.
OLDEST_SQLITE = (3, 35)

_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "9p", "vboxsf"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "sshfs", "rclone", "s3fs", "gcsfuse"),
}


def check_sqlite(file: Path) -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise DatabaseUnavailableError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Tagbridge needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use another Python, such as one from "
            "`uv python install`, or name a PostgreSQL database in TAGBRIDGE_DATABASE_URL."
        )
    if kind := _network_file_system(file.resolve()):
        log.warning(
            "The database %s is in a network folder (%s), where SQLite's locks are unreliable and "
            "it can be damaged. Move it to a local disk, or use PostgreSQL.",
            file,
            kind,
        )


def _network_file_system(path: Path) -> str | None:
    # Windows resolves a mapped drive to \\server\share too. A local drive ends in a colon.
    if path.drive and not path.drive.endswith(":"):
        return path.drive
    # Of two mounts at one place, the later hides the earlier.
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    kind = next((kinds[folder] for folder in path.parents if folder in kinds), "")
    return kind if kind.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS else None
