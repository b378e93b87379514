"""`tagbridge export`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError, TagbridgeError

if TYPE_CHECKING:
    from tagbridge.services.transfer.exporting import Written


def export(
    destination: Annotated[
        Path,
        typer.Option(
            "--output", help="A file, or - for standard output. For xmp: a folder or a .zip."
        ),
    ],
    format: Annotated[
        Literal["csv", "table", "jsonl", "xmp"],
        typer.Option(help="csv has a row for each tag, and table a row for each picture."),
    ] = "csv",
    source: Annotated[
        Literal["both", "human", "machine"], typer.Option(help="Which tags to export.")
    ] = "both",
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out less certain machine tags.")
    ] = 0,
    sidecar_names: Annotated[
        Literal["stem", "full"] | None,
        typer.Option(help="Name new sidecars x.xmp (stem) or x.jpg.xmp (full)."),
    ] = None,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Export tags and metadata. Example: tagbridge export --format xmp --output ~/Scans"""
    if sidecar_names and format != "xmp":
        raise InvalidInputError("--sidecar-names needs --format xmp.")
    from tagbridge.services.library import collections
    from tagbridge.services.library.presenter import Links
    from tagbridge.services.transfer import exporting

    selection = exporting.Selection(source, min_confidence)
    notes: list[Written] = []
    with output.opened_context() as context:
        found = collections.get(context, collection)
        presenter = collections.presenter(context, found, Links())
        total = collections.describe(context, found).counts.images
        pieces = exporting.stream(
            context, presenter, format, selection, sidecar_names, notes.append
        )
        if str(destination) == "-":
            sys.stdout.buffer.writelines(pieces)
        elif format == "xmp" and destination.suffix.lower() != ".zip":
            sidecars = exporting.write_sidecars(
                context, presenter, selection, destination, sidecar_names
            )
            notes = _follow(sidecars, total)
        else:
            exporting.write_file(destination, pieces)
    _report(destination, total, notes, as_json)


def _follow(written: Iterable["Written"], total: int) -> list["Written"]:
    """Shows the progress. Returns the pictures that got no sidecar."""
    notes = []
    with output.progress_bar("Writing sidecars") as update:
        for done, sidecar in enumerate(written, 1):
            update(done, total)
            if sidecar.error or sidecar.skipped:
                notes.append(sidecar)
    return notes


def _report(destination: Path, total: int, notes: list["Written"], as_json: bool) -> None:
    errors = [{"item": note.id, "cause": note.error} for note in notes if note.error]
    skipped = [{"item": note.id, "cause": note.skipped} for note in notes if note.skipped]
    to_file = str(destination) != "-"
    if as_json and to_file:
        output.print_json(
            {"output": str(destination), "images": total, "errors": errors, "skipped": skipped}
        )
    else:
        for note in notes:
            print(output.safe(f"{note.id}: {note.error or note.skipped}"), file=sys.stderr)
        if to_file:
            print(f"Exported {total - len(notes):,} images to {output.safe(destination)}.")
    if errors:
        raise TagbridgeError(f"{len(errors):,} sidecars could not be written.")
