"""`tagbridge fields`, and the options by which other commands choose by metadata."""

from typing import Annotated

import typer

from tagbridge.cli import output

AnyFilters = Annotated[
    list[str] | None, typer.Option("--any", metavar="FILTER", help="One of these must hold.")
]
HasKeys = Annotated[list[str] | None, typer.Option(metavar="KEY", help="It must have a value.")]
LacksKeys = Annotated[list[str] | None, typer.Option(metavar="KEY", help="It must have no value.")]
Folders = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Only this folder and its subfolders.")
]

_PAGE = 1_000
_SHOWN_CHARS = 40


def fields(
    values: Annotated[int, typer.Option(min=0, max=1000, help="The most values of each.")] = 3,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """List the metadata keys, with their values. Example: tagbridge fields --values 5"""
    from tagbridge.services.library import collections
    from tagbridge.services.search import field_list

    with output.opened_context() as context:
        owner = collections.get(context, collection)
        every = field_list.page(context, owner, _PAGE, None, values)
        while every.next_cursor:
            more = field_list.page(context, owner, _PAGE, every.next_cursor, values)
            every.items, every.next_cursor = every.items + more.items, more.next_cursor
    if as_json:
        output.print_json(every.model_dump(mode="json"))
        return
    rows = []
    for field in every.items:
        if field.range:
            shown = f"{field.range.min} to {field.range.max}"
            shown += f"; {field.unreadable:,} cannot be read" * bool(field.unreadable)
        else:
            shown = ", ".join(f"{_short(one.value)} ({one.count:,})" for one in field.values)
        rows.append((field.key, field.kind, f"{field.count:,}", shown))
    if rows:
        output.print_table(("key", "kind", "images", "values"), rows)
    typer.echo(f"{len(rows):,} metadata keys", err=True)


def _short(value: str) -> str:
    return value if len(value) <= _SHOWN_CHARS else f"{value[:_SHOWN_CHARS]}..."
