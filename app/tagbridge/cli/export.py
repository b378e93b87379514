"""`tagbridge export`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tagbridge.cli import output
from tagbridge.errors import TagbridgeError

if TYPE_CHECKING:
    from tagbridge.services.transfer.exporting import Written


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
