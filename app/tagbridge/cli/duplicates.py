"""`tagbridge duplicates`."""

import sys

import typer

from tagbridge.cli import output


def duplicates(
    collection: output.CollectionName = "default", as_json: output.AsJson = False
) -> None:
    """List the images that show the same picture. Example: tagbridge duplicates --json

    These are identical files, and resized, recompressed or slightly cropped copies.
    Nothing is deleted.
    """
    from tagbridge.services.library import collections
    from tagbridge.services.library import duplicates as service

    with output.opened_context() as context:
        owner = collections.get(context, collection)
        if job_id := service.catch_up(context, owner):
            output.run_job(context, job_id, "Comparing images")
        found = service.page(context, owner, sys.maxsize, None)
    if as_json:
        output.print_json(found.model_dump(mode="json"))
        return
    rows = [
        (number, "identical" if group.identical else "same picture", id)
        for number, group in enumerate(found.items, 1)
        for id in group.ids
    ]
    if rows:
        output.print_table(("group", "kind", "id"), rows)
    for warning in found.warnings:
        typer.echo(output.safe(f"Warning: {warning}"), err=True)
    typer.echo(f"Groups: {found.total:,}. Extra copies: {len(rows) - found.total:,}.", err=True)
