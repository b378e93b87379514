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

_POSITION = ("latitude", "longitude")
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
    hidden = new.hidden_fields
    if not all(checks.check_text(key, "A hidden field").strip() for key in hidden or ()):
        raise InvalidInputError("`hidden_fields` has an empty name. Give metadata keys.")
    settings = public.Public(
        tuple(new.filter), None if hidden is None else tuple(hidden), new.min_confidence, new.open
    )
    return public.store(connection, locked, settings)


def warnings(connection: Connection, collection: Collection) -> list[str]:
    """A misspelt key hides nothing. It is no error, since the field may be imported later."""
    settings = public.of(collection)
    if not (settings.filter or settings.hidden_fields):
        return []
    stored = list(field_values.keys(connection, collection.pk))
    unknown = [
        name
        for name in settings.hidden_fields or ()
        if not any(map(View(hidden_fields=(name,)).hides, [*stored, *_NOT_METADATA]))
    ]
    filtered = (conditions.parse(text).key for text in settings.filter)
    unknown += [key for key in filtered if values.field_key(key) not in stored]
    found = [
        f"The public view names the metadata key {key[:80]!r}, which no picture has."
        for key in dict.fromkeys(unknown)
    ]
    hides = View(hidden_fields=settings.hidden_fields or ()).hides
    if settings.hidden_fields and any(key in stored and not hides(key) for key in _POSITION):
        found.append(
            "The public view shows GPS positions. To hide them, add latitude and longitude to its "
            "hidden fields."
        )
    return found
