"""Finds what a source has stopped saying, and refuses a sync that cannot be meant."""

from dataclasses import dataclass
from typing import TypeAlias

from sqlalchemy import Connection

from tagbridge.db.provenance import statements
from tagbridge.db.provenance.statements import Layer
from tagbridge.errors import ConflictError
from tagbridge.services.transfer.importing.planning.joining import Joined
from tagbridge.services.transfer.importing.planning.matching import Plan
from tagbridge.services.transfer.importing.sources import Source

Part: TypeAlias = tuple[str, Layer]
"""A source, and one layer of what it says."""

_FILE_LAYERS: tuple[Layer, ...] = ("file", "sidecar")


@dataclass(frozen=True)
class Lapses:
    scope: set[Part]
    """The parts that this import has read whole, and so may withdraw from."""
    pictures: dict[int, list[Part]]
    """Each picture with a lapsed statement, and the parts that no longer have a row for it."""


def find(connection: Connection, collection_pk: int, source: Source, joined: Joined) -> Lapses:
    scope = _scope(source, joined)
    pictures: dict[int, list[Part]] = {}
    for part in sorted(scope):
        for pk in statements.described_by(connection, collection_pk, *part, lapsed=True):
            pictures.setdefault(pk, [])
        if part[1] in _FILE_LAYERS:
            continue  # These lapse when their file is read again.
        described = statements.described_by(connection, collection_pk, *part, lapsed=False)
        for pk in described - joined.unsure:
            if all((row.source, row.layer) != part for row in joined.rows.get(pk, ())):
                pictures.setdefault(pk, []).append(part)
    return Lapses(scope, dict(sorted(pictures.items())))


def check_sync(source: Source, files: Plan, joined: Joined, lapses: Lapses) -> None:
    """An empty or unmounted folder, or the wrong file, must never empty a collection."""
    found = {row.source for rows in joined.rows.values() for row in rows}
    if files.found:
        found.add(source.name)
    lost = {name for parts in lapses.pictures.values() for name, _ in parts} - found
    is_empty = not (files.matches or found or joined.unmatched)
    if source.listing and not files.found and (files.known or is_empty):
        lost = {source.name}
    if lost:
        raise ConflictError(
            f"The sync was refused, because none of the pictures of {min(lost)} was found in it. "
            "Nothing was changed. Check that the disk is mounted and the path is right."
        )


def _scope(source: Source, joined: Joined) -> set[Part]:
    scope: set[Part] = {
        (table.source, "catalogue")
        for table, _ in joined.catalogues
        if table.folder is None or not source.lost_table
    }
    if source.listing:
        scope |= {(source.name, layer) for layer in _FILE_LAYERS}
        if not source.lost_table:
            scope.add((source.name, "lone sidecar"))
    return scope
