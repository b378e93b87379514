"""`tagbridge calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from tagbridge.cli import output


def calibrate(
    model: Annotated[str, typer.Argument(help="A SigLIP 2 checkpoint: its hub name or folder.")],
    data: Annotated[
        Path, typer.Option(metavar="DIR", help="Holds the labelled sets coco, met and corel5k.")
    ],
    folder: Annotated[Path, typer.Option("--output", metavar="DIR", help="Gets the record.")],
    corel_images: Annotated[
        int, typer.Option(min=1, help="How many of corel5k's training pictures to use.")
    ] = 1000,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="SECTION", help="Refit only tags, search or people. Repeatable."),
    ] = None,
) -> None:
    """Build a model record. Example: tagbridge calibrate NAME --data D --output R"""
    from tagbridge.evaluation.calibration import record
    from tagbridge.settings import Settings

    with output.progress_bar("Calibrating") as update:
        record.calibrate(
            Settings(),
            model,
            data,
            folder,
            update,
            corel_images=corel_images,
            sections=only or record.SECTIONS,
        )
    print(
        output.safe(f"Wrote the record. Use it with TAGBRIDGE_EMBEDDING_MODEL={folder.resolve()}")
    )
