"""`tagbridge import`."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError, TagbridgeError

if TYPE_CHECKING:
    from tagbridge.services.library.reports import Line

_LINES_SHOWN = 5
"""Of each outcome."""


def import_(
    path: Annotated[Path, typer.Argument(help="A folder, a zip, a catalogue or an export.")],
    catalogue: Annotated[
        Path | None, typer.Option(help="A CSV, TSV or xlsx file with a row for each image.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(help="The catalogue's column that names the images.")
    ] = None,
    tags_column: Annotated[
        str | None, typer.Option(help="Its column of tags, or several with commas between.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="A name for the source, in place of its path.")
    ] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Also withdraw what the source no longer has.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")
    ] = False,
    keywords: Annotated[bool, typer.Option(help="Take tags from files and sidecars.")] = True,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole report there, as CSV.")
    ] = None,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Import and tag pictures. Example: tagbridge import ~/Scans --catalogue objects.xlsx"""
    for given in (path, catalogue, report and report.parent):
        if given and not given.exists():
            raise InvalidInputError(f"There is no file or folder {given}.")
    from tagbridge.services.library import collections, reports
    from tagbridge.services.transfer import importing

    options = importing.Options(id_column, tags_column, source, sync, dry_run, keywords)
    with (
        output.opened_context() as context,
        collections.borrowed(context, collection, keep=not dry_run) as target,
    ):
        job_id = importing.enqueue_path(context, target, path, catalogue, options)
        job = output.run_job(context, job_id, "Importing")
        lines = reports.lines(context, job_id)
    if report:
        report.write_bytes(reports.as_csv(lines))
    if as_json:
        output.print_json(job.model_dump(mode="json"))
    else:
        print_report(lines, report)
        _print_summary(job.result or {}, job.failed)
        print("This was a dry run: nothing was changed." if dry_run else f"Job: {job.id}")
    if job.failed and not job.done:
        raise TagbridgeError("Nothing could be imported.")


def print_report(lines: Sequence["Line"], file: Path | None = None) -> None:
    """Every failure, and the first few lines of each other outcome."""
    seen: Counter[str] = Counter()
    for item, outcome, detail in lines:
        seen[outcome] += 1
        if outcome == "failed":
            print(output.safe(f"{item}: {detail}"), file=sys.stderr)
        elif seen[outcome] <= _LINES_SHOWN:
            print(output.safe(f"{item}: {outcome}. {detail}"))
    del seen["failed"]
    if more := [f"{n - _LINES_SHOWN:,} {name}" for name, n in seen.items() if n > _LINES_SHOWN]:
        where = f"{file} lists" if file else "--report FILE lists"
        print(output.safe(f"Not shown: {', '.join(more)}. {where} them all."))


def _print_summary(result: Mapping[str, Any], failed: int) -> None:
    def counts(numbers: Mapping[str, int], always: Sequence[str] = ()) -> str:
        shown = ((name, n) for name, n in numbers.items() if n or name in always)
        return ", ".join(f"{n:,} {name.removesuffix('s' * (n == 1))}" for name, n in shown)

    images = counts(result["images"], ("added", "updated", "unchanged"))
    print(f"Images: {images}. Errors: {failed:,}.")
    for read in result["catalogues"]:
        if read["id_column"]:
            tags = f"tags from {read['tags_column']!r}" if read["tags_column"] else "no tags column"
            print(output.safe(f"{read['name']}: ids from {read['id_column']!r}, {tags}."))
    if any(result["rows"].values()):
        print(f"Rows: {counts(result['rows'], ('matched', 'waiting'))} for their image.")
    if changed := counts({"images": result["described"]}):
        print(f"Changed by their rows: {changed}.")
    if withdrawn := counts(result["withdrawn"]):
        print(f"Withdrawn: {withdrawn}.")
    if lapsed := counts(result["no_longer_stated"]):
        print(f"No longer stated: {lapsed}. --sync withdraws them.")
    if result["documents"]:
        print(f"Documents: {result['documents']:,}.")
    if result["ignored_files"]:
        print(f"Other files, not imported: {result['ignored_files']:,}.")
