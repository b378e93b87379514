"""Shows a collection's history."""

from datetime import timedelta

from sqlalchemy import Connection

from tagbridge.db import items
from tagbridge.db.collections import Collection
from tagbridge.db.provenance import history
from tagbridge.db.provenance.history import UNDO_DAYS, Event
from tagbridge.db.types import now
from tagbridge.errors import InvalidInputError, NotFoundError
from tagbridge.schemas.history import HistoryEvent, HistoryPage
from tagbridge.services.library import checks
from tagbridge.services.runtime.context import Context

_MOST_DIGITS = 18


def page(
    context: Context, collection: Collection, id: str | None, limit: int, cursor: str | None
) -> HistoryPage:
    """With `id`, one picture's events, under every id that it has had."""
    if cursor and _number(cursor) is None:
        raise InvalidInputError("The cursor must be a next_cursor from an earlier page.")
    with context.database.read() as connection:
        item = items.resolve(connection, collection.pk, checks.check_id(id)) if id else None
        about = item.pk if item else id or None
        found = history.page(connection, collection.pk, limit + 1, _number(cursor), about)
    events = found[:limit]
    next_cursor = str(events[-1].pk) if len(found) > limit else None
    return HistoryPage(items=[shown(event) for event in events], next_cursor=next_cursor)


def find(connection: Connection, collection: Collection, event_id: str) -> Event:
    found = history.by_pk(connection, collection.pk, [_number(event_id) or 0])
    if not (found and found[0].item_id):
        raise NotFoundError(
            f"The history of {collection.name!r} has no event {event_id[:80]!r}. "
            f"GET /v1/collections/{collection.name}/history lists them."
        )
    return found[0]


def why_final(event: Event) -> str | None:
    """Why an event can no longer be undone."""
    if event.undone:
        return "It is undone already."
    if now() - event.at > timedelta(days=UNDO_DAYS):
        return f"It is more than {UNDO_DAYS} days old."
    return None if event.undo else "Its item has been deleted, and that is final."


def shown(event: Event) -> HistoryEvent:
    return HistoryEvent(
        id=str(event.pk),
        at=event.at,
        actor=event.actor,
        action=event.action,
        item=event.item_id,
        before=event.before,
        after=event.after,
        job=event.job_id,
        undoable=why_final(event) is None,
    )


def _number(text: str | None) -> int | None:
    is_number = text and text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS
    return int(text) if text and is_number else None
