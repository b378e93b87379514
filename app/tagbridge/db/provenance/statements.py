"""What each source says about a picture."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sqlalchemy import Connection, delete, insert, select

from tagbridge.db import tables as t
from tagbridge.db.database import chunks

Layer: TypeAlias = Literal["file", "sidecar", "lone sidecar", "upload", "catalogue", "person"]
"""The kinds of statement, from the weakest to the strongest."""

PERSON, UPLOAD, UNKNOWN = "person", "upload", "unknown"
"""The sources that are not imports. `UNKNOWN` stated what was stored before sources were."""


@dataclass(frozen=True)
class Statement:
    source: str
    layer: Layer
    claims: Mapping[str, Any]
    """By subject: one tag, one field or the category. `library.statements.claims` has the forms."""
    lapsed: bool = False
    """The source no longer says this. It holds until a sync withdraws it."""

    @property
    def key(self) -> tuple[str, Layer, bool]:
        """A picture has at most one statement with each key."""
        return self.source, self.layer, self.lapsed


def of_items(connection: Connection, item_pks: Sequence[int]) -> dict[int, list[Statement]]:
    """Oldest first."""
    c = t.statements.c
    query = select(c.item_pk, c.source, c.layer, c.claims, c.lapsed).order_by(c.position)
    found = defaultdict(list)
    for chunk in chunks(item_pks):
        for item_pk, *fields in connection.execute(query.where(c.item_pk.in_(chunk))):
            found[item_pk].append(Statement(*fields))
    return found


def replace(
    connection: Connection, collection_pk: int, item_pk: int, new: Sequence[Statement]
) -> None:
    connection.execute(delete(t.statements).where(t.statements.c.item_pk == item_pk))
    owner = {"collection_pk": collection_pk, "item_pk": item_pk}
    if rows := [{**vars(one), **owner, "position": at} for at, one in enumerate(new)]:
        connection.execute(insert(t.statements), rows)


def described_by(
    connection: Connection, collection_pk: int, source: str, layer: Layer, *, lapsed: bool
) -> set[int]:
    """The items about which a source has a current statement, or a lapsed one."""
    c = t.statements.c
    query = select(c.item_pk).where(
        c.collection_pk == collection_pk, c.source == source, c.lapsed == lapsed
    )
    return set(connection.scalars(query.where(c.layer == layer)))
