"""Images' signatures, and the pairs of duplicates that were found by them.

An image is compared with the others once, when its signature is stored. Listing duplicates then
only reads the pairs.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from sqlalchemy import Connection, bindparam, delete, func, insert, or_, select

from tagbridge.db import tables as t
from tagbridge.db.database import chunks
from tagbridge.db.views import shown_items
from tagbridge_models.vision import duplicates

UNREADABLE = b""
"""Stored for an image that has no signature to give, so that it is not tried again and again."""

# These bound the work for one image, even among thousands of copies of a blank page.
_MOST_KEY_HITS = 2_000
_MOST_CANDIDATES = 32
_MOST_PAIRS = 4


def store(connection: Connection, collection_pk: int, item_pk: int, signature: bytes) -> None:
    """Replace an image's signature, and pair the image with its duplicates.

    Call it under the collection's lock, once the image's row names its present content.
    """
    _forget(connection, item_pk)
    content = select(t.items.c.sha256).where(t.items.c.pk == item_pk).scalar_subquery()
    connection.execute(
        insert(t.signatures).values(item_pk=item_pk, sha256=content, signature=signature)
    )
    if signature == UNREADABLE:
        return
    owner = {"collection_pk": collection_pk}
    if others := matching(connection, collection_pk, signature):
        pairs = [{"item_pk": max(item_pk, pk), "older_pk": min(item_pk, pk)} for pk in others]
        connection.execute(insert(t.duplicate_pairs), [pair | owner for pair in pairs])
    keys = [{"key": key, "item_pk": item_pk} for key in duplicates.index_keys(signature)]
    connection.execute(insert(t.signature_keys), [key | owner for key in keys])


def matching(connection: Connection, collection_pk: int, signature: bytes) -> list[int]:
    """A few of the stored images that show this picture, if there are any."""
    c = t.signature_keys.c
    filed = select(c.item_pk).where(c.collection_pk == collection_pk, c.key.in_(bindparam("keys")))
    hits = connection.scalars(
        filed.limit(_MOST_KEY_HITS), {"keys": duplicates.probe_keys(signature)}
    )
    likeliest = [pk for pk, _ in Counter(sorted(hits)).most_common(_MOST_CANDIDATES)]
    stored = of(connection, likeliest)
    same = (pk for pk in likeliest if duplicates.same_picture(signature, stored[pk]))
    return list(islice(same, _MOST_PAIRS))


def of(connection: Connection, item_pks: Sequence[int]) -> dict[int, bytes]:
    """The signatures of those of the images that have one."""
    c = t.signatures.c
    query = select(c.item_pk, c.signature).where(c.signature != UNREADABLE)
    return {
        row.item_pk: row.signature
        for chunk in chunks(item_pks)
        for row in connection.execute(query.where(c.item_pk.in_(chunk)))
    }


def missing(connection: Connection, collection_pk: int) -> list[int]:
    """The images that have no signature of their present content, oldest first."""
    item, stored = t.items.c, t.signatures.c
    query = (
        select(item.pk)
        .outerjoin(t.signatures)
        .where(item.collection_pk == collection_pk, item.sha256.is_not(None))
        .where(stored.sha256.is_distinct_from(item.sha256), *shown_items(connection))
    )
    return sorted(connection.scalars(query))


def unreadable(connection: Connection, collection_pk: int) -> list[str]:
    """The ids of the images for which `UNREADABLE` is stored."""
    query = (
        select(t.items.c.id)
        .join(t.signatures)
        .where(t.items.c.collection_pk == collection_pk, func.length(t.signatures.c.signature) == 0)
        .where(*shown_items(connection))
    )
    return sorted(connection.scalars(query))


def retry_unreadable(connection: Connection, item_pks: Sequence[int]) -> None:
    """Their thumbnails are repaired, so those that had no signature count as `missing` again."""
    c = t.signatures.c
    for chunk in chunks(item_pks):
        connection.execute(
            delete(t.signatures).where(c.item_pk.in_(chunk), c.signature == UNREADABLE)
        )


def pairs(connection: Connection, collection_pk: int) -> list[tuple[int, int]]:
    """Newer and older images that are duplicates. Identical files need no signature for this."""
    pair, item = t.duplicate_pairs.c, t.items.c
    alike = select(pair.item_pk, pair.older_pk).where(pair.collection_pk == collection_pk)
    if shown := shown_items(connection):
        ends = (select(item.pk).where(item.pk == end, *shown) for end in alike.selected_columns)
        alike = alike.where(*(end.exists() for end in ends))
    oldest = func.min(item.pk).over(partition_by=item.sha256).label("older_pk")
    files = (
        select(item.pk, oldest)
        .where(item.collection_pk == collection_pk, item.sha256.is_not(None), *shown)
        .subquery()
    )
    identical = select(files).where(files.c.pk != files.c.older_pk)
    return [(newer, older) for newer, older in connection.execute(alike.union_all(identical))]


def _forget(connection: Connection, item_pk: int) -> None:
    if connection.execute(delete(t.signatures).where(t.signatures.c.item_pk == item_pk)).rowcount:
        connection.execute(delete(t.signature_keys).where(t.signature_keys.c.item_pk == item_pk))
        pair = t.duplicate_pairs.c
        either = or_(pair.item_pk == item_pk, pair.older_pk == item_pk)
        connection.execute(delete(t.duplicate_pairs).where(either))
