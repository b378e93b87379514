"""`tagbridge import`."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError, TagbridgeError


def import_(
    path: Annotated[Path, typer.Argument(help="A folder, a zip, a catalogue or an export.")],
    catalogue: Annotated[
        Path | None, typer.Option(help="A CSV, TSV or xlsx file with a row for each image.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(help="The catalogue's column that names the images.")
    ] = None,
    tags_column: Annotated[str | None, typer.Option(help="Its column of tags.")] = None,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Import and tag pictures. Example: tagbridge import ~/Scans --catalogue objects.xlsx"""
    for given in (path, catalogue):
        if given and not given.exists():
            raise InvalidInputError(f"There is no file or folder {given}.")
    from tagbridge.services.library import collections
    from tagbridge.services.transfer import importing

    with output.opened_context() as context:
        target = collections.get_or_create(context, collection)
        columns = importing.Columns(id_column, tags_column)
        job_id = importing.enqueue_path(context, target, path, catalogue, columns)
        job = output.run_job(context, job_id, "Importing")
    if as_json:
        output.print_json(job.model_dump(mode="json"))
    else:
        _print_errors((error.item, error.cause) for error in job.errors)
        _print_summary(job.result or {}, job.failed)
    if job.failed and not job.done:
        raise TagbridgeError("Nothing could be imported.")


def _print_errors(errors: Iterable[tuple[str, str]]) -> None:
    for item, cause in errors:
        print(output.safe(f"{item}: {cause}"), file=sys.stderr)


def _print_summary(result: Mapping[str, Any], failed: int) -> None:
    def counts(numbers: Mapping[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in numbers.items())

    print(f"Images: {counts(result['images'])}. Errors: {failed:,}.")
    for read in result["catalogues"]:
        if read["id_column"]:
            tags = f"tags from {read['tags_column']!r}" if read["tags_column"] else "no tags column"
            print(output.safe(f"{read['name']}: ids from {read['id_column']!r}, {tags}."))
    if any(result["rows"].values()):
        print(f"Rows: {counts(result['rows'])} for their image.")
    if result["documents"]:
        print(f"Documents: {result['documents']:,}.")
    if result["ignored_files"]:
        print(f"Other files, not imported: {result['ignored_files']:,}.")
