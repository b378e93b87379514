"""`tagbridge keys` and `tagbridge public`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError


class Role(StrEnum):
    read = "read"
    review = "review"
    write = "write"
    admin = "admin"


def keys(
    add: Annotated[str | None, typer.Option(metavar="NAME", help="Make a key.")] = None,
    role: Annotated[Role | None, typer.Option(help="The new key's role; by default read.")] = None,
    collection: Annotated[
        list[str] | None, typer.Option(help="Limit the new key to a collection; repeatable.")
    ] = None,
    expires: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A date or time, in UTC unless it has a zone."),
    ] = None,
    revoke: Annotated[str | None, typer.Option(metavar="NAME", help="Revoke a key.")] = None,
    as_json: output.AsJson = False,
) -> None:
    """List, make or revoke keys. Example: tagbridge keys --add website --role read

    A new key is printed once. From a server's first key on, every request needs one.
    """
    from tagbridge.schemas.access import NewKey
    from tagbridge.services.library.access import keys as service

    if add is None and (role or collection or expires):
        raise InvalidInputError("--role, --collection and --expires describe a key for --add NAME.")
    if add is not None and revoke is not None:
        raise InvalidInputError("Give either --add or --revoke.")
    # Whoever can run this can always make another key, so nothing here can lock them out.
    with output.opened_context() as context:
        if add is not None:
            given = {"role": role or Role.read, "collections": collection or None}
            new = NewKey.model_validate({"name": add, "expires_at": _time(expires), **given})
            made = service.create(context, new, keep_admin=False)
            output.print_json(made.model_dump(mode="json")) if as_json else print(made.key)
            typer.echo(f"Made the {made.role} key {made.name!r}. It is not shown again.", err=True)
        else:
            if revoke is not None:
                service.revoke(context, revoke, keep_admin=False)
                typer.echo(f"Revoked the key {revoke!r}.", err=True)
            _print_keys(service.every(context).model_dump(mode="json"), as_json)
        if (add or revoke) and not service.has_admin(context):
            typer.echo(
                "Every request needs a key, and no key has the role admin for all collections. "
                "Make one, unless the server has TAGBRIDGE_API_KEY.",
                err=True,
            )


def public(
    filter: Annotated[
        list[str] | None, typer.Option(help="Show only pictures that meet it; repeatable.")
    ] = None,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Hide this field too; repeatable.")
    ] = None,
    unhide: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Take back a --hide; repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Show only these fields, now and later; repeatable."),
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, help="Hide machine tags below it.")
    ] = None,
    open: Annotated[
        bool | None, typer.Option("--open/--closed", help="Whether the view needs no key.")
    ] = None,
    reset: Annotated[
        bool,
        typer.Option("--reset", help="Start from the defaults, which hide only GPS positions."),
    ] = False,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Show or set what read keys and visitors see. Example: tagbridge public --filter rights=free

    --hide adds to the hidden fields. Any other option replaces its setting, and the rest stay.
    """
    from tagbridge.schemas.access import PublicView
    from tagbridge.schemas.collections import CollectionChange
    from tagbridge.services.library import collections
    from tagbridge.services.library.access import callers, publishing

    options = {"filter": filter or None, "shown_fields": only or None}
    given: dict[str, Any] = options | {"min_confidence": min_confidence, "open": open}
    given = {name: value for name, value in given.items() if value is not None}
    with output.opened_context() as context:
        owner = collections.get(context, collection)
        old = PublicView() if reset else publishing.shown(owner)
        if hide or unhide:
            given["hidden_fields"] = _hidden_fields(old.hidden_fields, hide or [], unhide or [])
        if given or reset:
            view = PublicView(**(old.model_dump() if reset else {}) | given)
            collections.put(context, collection, CollectionChange(public=view))
            owner = collections.get(context, collection)
        info = collections.describe(context, owner)
        visitor = context.through(callers.view_for(callers.VISITOR, owner))
        seen = collections.describe(visitor, owner).counts.images
        shown = publishing.shown_keys(visitor, owner)
        is_guarded = context.settings.has_key or callers.has_named_keys(context)
    assert info.public
    if as_json:
        output.print_json(info.public.model_dump(mode="json"))
    else:
        fields = info.public.hidden_fields
        by_default = "GPS from files" if info.public.shown_fields is None else "all others"
        rows = [
            ("filter", ", ".join(info.public.filter) or "none"),
            ("hidden fields", by_default if fields is None else ", ".join(fields) or "none"),
            ("fields shown", ", ".join(shown) or "none"),
            ("new fields", "shown" if info.public.shown_fields is None else "hidden"),
            ("min confidence", info.public.min_confidence or "none"),
            ("open", "yes" if info.public.open else "no"),
            ("pictures shown", f"{seen:,} of {info.counts.images:,}"),
        ]
        output.print_table(("setting", "value"), rows)
    warnings = list(info.warnings or ())
    if dropped := [text for text in old.filter if text not in info.public.filter]:
        warnings.append(f"--filter replaces the filter, which no longer has {', '.join(dropped)}.")
    warnings += [
        f"{key[:80]!r} is still hidden. --only must list it, and no wider key may be hidden."
        for key in unhide or ()
        if visitor.database.view.hides(key)
    ]
    if not is_guarded:
        warnings.append("A server without a key shows everything to whoever can reach it.")
    for warning in warnings:
        typer.echo(output.safe(f"Warning: {warning}"), err=True)


def _hidden_fields(old: list[str] | None, hide: list[str], unhide: list[str]) -> list[str]:
    """Hiding one field never shows another, not even the GPS positions that no list named."""
    from tagbridge.fields.values import POSITION_KEYS, field_key

    hidden = {field_key(key): key for key in (*(POSITION_KEYS if old is None else old), *hide)}
    for key in unhide:
        if hidden.pop(field_key(key), None) is None:
            raise InvalidInputError(f"{key[:80]!r} is not among the hidden fields.")
    return list(hidden.values())


def _time(text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInputError(
            "--expires takes a date or a time, such as 2031-01-31 or 2031-01-31T18:00+01:00."
        ) from None


def _print_keys(listed: dict[str, Any], as_json: bool) -> None:
    if as_json:
        output.print_json(listed)
        return
    rows = [
        (
            key["name"],
            key["role"],
            "all" if key["collections"] is None else ", ".join(key["collections"]) or "none",
            (key["expires_at"] or "never") + " (expired)" * key["expired"],
        )
        for key in listed["items"]
    ]
    output.print_table(("name", "role", "collections", "expires"), rows)
