"""Reading, correcting and deleting stored images."""

import base64
from contextlib import suppress
from datetime import datetime

from tagbridge.db import collections, items
from tagbridge.db.access import departures, public
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item, Kind
from tagbridge.db.provenance import former_ids
from tagbridge.db.views import seen_through
from tagbridge.errors import (
    DiskFullError,
    ForbiddenError,
    ForgottenError,
    InvalidInputError,
    NotFoundError,
)
from tagbridge.schemas.items import DeletedImage, Image, ImagePage
from tagbridge.services.library import checks, edits, files
from tagbridge.services.library.history.writing import Author, Writer
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context


def find(context: Context, collection: Collection, id: str) -> Item:
    with context.database.read() as connection:
        return items.get(connection, collection, "image", id)


def show(context: Context, presenter: Presenter, item: Item) -> Image:
    with context.database.read() as connection:
        (current,) = items.by_pk(connection, [item.pk]) or [item]
        return presenter.images(connection, [current])[0]


def page(
    context: Context,
    presenter: Presenter,
    limit: int,
    cursor: str | None,
    updated_since: datetime | None,
    *,
    deleted: bool = False,
) -> ImagePage:
    """With `deleted`, the ids that have gone stand among the others."""
    pk, after = presenter.collection.pk, _last_id(cursor)
    since, view = checks.in_utc(updated_since, "updated_since"), context.database.view
    if view.restricted and not (view.is_preview or presenter.collection.mirrored):
        with suppress(DiskFullError), context.database.write() as connection:
            public.note_mirror(connection, pk)
    with context.database.read() as connection:
        found = items.page(
            connection, pk, "image", limit=limit + 1, after=after, updated_since=since
        )
        listed: list[Image | DeletedImage] = [*presenter.images(connection, found)]
        total = items.count(connection, pk, "image", since)
        if deleted:
            _check_remembered(collections.get(connection, pk), since)
            record = departures if view.restricted else former_ids
            gone = record.page(connection, pk, limit + 1, after, since)
            listed += [DeletedImage(id=id) for id in gone]
            total += record.count(connection, pk, since)
    shown = sorted(listed, key=lambda one: one.id)[:limit]
    next_cursor = _cursor(shown[-1].id) if len(listed) > limit else None
    return ImagePage(items=shown, total=total, next_cursor=next_cursor)


def edit(
    context: Context, presenter: Presenter, id: str, change: edits.Edit, actor: str = "api"
) -> tuple[Image, int | None]:
    """Returns the image, and the history event unless nothing changed."""
    view = context.database.view
    if view.restricted and change != edits.Edit(change.add_tags, change.reject_tags):
        raise ForbiddenError(
            "A review key may only send add_tags and reject_tags. Use a key with the role write."
        )
    change = edits.checked(context, change, presenter.thesaurus)
    with context.database.write() as connection:
        locked = collections.lock(connection, presenter.collection.pk)
        with seen_through(connection, view):
            pks = [items.get(connection, locked, "image", id).pk]
        (whole,) = items.by_pk(connection, pks)
        _, event = edits.apply(context, connection, locked, whole, change, actor)
        with seen_through(connection, view):
            return presenter.images(connection, items.by_pk(connection, pks))[0], event


def delete(
    context: Context, collection: Collection, kind: Kind, id: str, actor: str = "api"
) -> None:
    """This is final: the item's files go, and none of its events can be undone any more."""

    def remove() -> list[int]:
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            writer = Writer(context, connection, locked, Author(actor))
            if (item := items.get(connection, locked, kind, id)).id != id:
                raise NotFoundError(
                    f"The image {id!r} has moved. To delete it, use its id {item.id!r}."
                )
            writer.delete(item)
        return writer.notes

    files.sweep(context, context.database.spare.spend(remove))


def _check_remembered(collection: Collection, since: datetime | None) -> None:
    if since and collection.forgotten_until and since <= collection.forgotten_until:
        raise ForgottenError(
            f"Ids that were deleted up to {collection.forgotten_until.isoformat()} are no longer "
            "recorded (TAGBRIDGE_HISTORY_DAYS), so this list would miss some. List all images "
            "without updated_since, and drop from your copy those that are not among them."
        )


def _cursor(id: str) -> str:
    return base64.urlsafe_b64encode(id.encode()).decode().rstrip("=")


def _last_id(cursor: str | None) -> str | None:
    if not cursor:
        return None
    try:
        return checks.check_id(base64.urlsafe_b64decode(cursor + "==").decode())
    except (ValueError, InvalidInputError) as error:
        raise InvalidInputError("The cursor must be a next_cursor from an earlier page.") from error
