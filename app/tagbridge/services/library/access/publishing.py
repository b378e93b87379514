"""Changing a collection's public view."""

from dataclasses import asdict

from sqlalchemy import Connection

from tagbridge.db import field_values
from tagbridge.db.access import public
from tagbridge.db.collections import Collection
from tagbridge.db.views import View
from tagbridge.errors import InvalidInputError
from tagbridge.fields import conditions, values
from tagbridge.schemas.access import PublicView
from tagbridge.services.library import checks
from tagbridge.services.runtime.context import Context

_NOT_METADATA = ("file_name", "category")


def shown(collection: Collection) -> PublicView:
    return PublicView(**asdict(public.of(collection)))


def change(connection: Connection, locked: Collection, given: PublicView | None) -> Collection:
    """None goes back to the defaults. Otherwise what is left out stays as it is.

    Were it reset, `{"open": true}` would drop the filter and publish everything.
    """
    if given is None:
        return public.store(connection, locked, public.Public())
    new = shown(locked).model_copy(update=given.model_dump(exclude_unset=True))
    for text in new.filter:
        conditions.parse(checks.check_text(text, "A filter"))
    lists = {"hidden_fields": new.hidden_fields, "shown_fields": new.shown_fields}
    for name, keys in lists.items():
        if not all(checks.check_text(key, f"A key in `{name}`").strip() for key in keys or ()):
            raise InvalidInputError(f"`{name}` has an empty name. Give metadata keys.")
    return public.store(connection, locked, public.Public.from_json(new.model_dump()))


def warnings(connection: Connection, collection: Collection) -> list[str]:
    """A misspelt key hides nothing. It is no error, since the field may be imported later."""
    settings = public.of(collection)
    named = [*(settings.hidden_fields or ()), *(settings.shown_fields or ())]
    if not (settings.filter or named):
        return []
    stored = list(field_values.keys(connection, collection.pk))
    # Any later picture may bring a position.
    known = [*stored, *_NOT_METADATA, *values.POSITION_KEYS]
    unknown = [name for name in named if not any(map(View(hidden_fields=(name,)).hides, known))]
    filtered = (conditions.parse(text).key for text in settings.filter)
    unknown += [key for key in filtered if values.field_key(key) not in stored]
    found = [
        f"The public view names the metadata key {key[:80]!r}, which no picture has."
        for key in dict.fromkeys(unknown)
    ]
    hides = View(hidden_fields=settings.hidden_fields or ()).hides
    by_omission = settings.hidden_fields and settings.shown_fields is None
    if by_omission and any(key in stored and not hides(key) for key in values.POSITION_KEYS):
        found.append(
            "The public view shows GPS positions. To hide them, add latitude and longitude to its "
            "hidden fields."
        )
    return found


def shown_keys(context: Context, collection: Collection) -> list[str]:
    """The fields that the context's view does not hide by name, in lower case."""
    with context.database.read() as connection:
        known = dict.fromkeys((*field_values.keys(connection, collection.pk), *_NOT_METADATA))
        return [key for key in known if not context.database.view.hides(key)]
