"""Records of stored files that may be unused. They survive a crash, so the files get deleted."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from tagbridge.db import tables as t


def note(connection: Connection, collection_pk: int, sha256: str | None) -> int:
    """Without a hash, the note stands for all the collection's files."""
    statement = insert(t.garbage).returning(t.garbage.c.pk)
    row = {"collection_pk": collection_pk, "sha256": sha256}
    return int(connection.execute(statement, row).scalar_one())


def notes(connection: Connection, pks: Sequence[int] | None) -> list[tuple[int, int, str | None]]:
    """The key, collection and hash of the given notes, or of all."""
    query = select(t.garbage) if pks is None else select(t.garbage).where(t.garbage.c.pk.in_(pks))
    return [(row.pk, row.collection_pk, row.sha256) for row in connection.execute(query)]


def forget(connection: Connection, pks: Sequence[int]) -> None:
    connection.execute(delete(t.garbage).where(t.garbage.c.pk.in_(pks)))
