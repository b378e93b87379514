"""`tagbridge import` and `tagbridge export`."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError, TagbridgeError

if TYPE_CHECKING:
    from tagbridge.services.transfer.exporting import Written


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


def export(
    destination: Annotated[
        Path,
        typer.Option(
            "--output", help="A file, or - for standard output. For xmp: a folder or a .zip."
        ),
    ],
    format: Annotated[Literal["csv", "jsonl", "xmp"], typer.Option()] = "csv",
    source: Annotated[
        Literal["both", "human", "machine"], typer.Option(help="Which tags to export.")
    ] = "both",
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out less certain machine tags.")
    ] = 0,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Export tags and metadata. Example: tagbridge export --format xmp --output ~/Scans"""
    from tagbridge.services.library import collections
    from tagbridge.services.library.presenter import Links
    from tagbridge.services.transfer import exporting

    selection = exporting.Selection(source, min_confidence)
    errors = []
    with output.opened_context() as context:
        found = collections.get(context, collection)
        presenter = collections.presenter(context, found, Links())
        total = collections.describe(context, found).counts.images
        if str(destination) == "-":
            sys.stdout.buffer.writelines(exporting.stream(context, presenter, format, selection))
            return
        if format == "xmp" and destination.suffix.lower() != ".zip":
            written = exporting.write_sidecars(context, presenter, selection, destination)
            errors = _follow(written, total)
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with destination.open("wb") as file:
                file.writelines(exporting.stream(context, presenter, format, selection))
    if as_json:
        listed = [{"item": item, "cause": cause} for item, cause in errors]
        output.print_json({"output": str(destination), "images": total, "errors": listed})
    else:
        _print_errors(errors)
        print(f"Exported {total - len(errors):,} images to {output.safe(destination)}.")
    if errors:
        raise TagbridgeError(f"{len(errors):,} sidecars could not be written.")


def _follow(written: Iterable["Written"], total: int) -> list[tuple[str, str]]:
    errors = []
    with output.progress_bar("Writing sidecars") as update:
        for done, sidecar in enumerate(written, 1):
            update(done, total)
            if sidecar.error:
                errors.append((sidecar.id, sidecar.error))
    return errors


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
