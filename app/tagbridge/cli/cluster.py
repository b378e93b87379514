"""`tagbridge worker`, `backup`, `restore` and `move`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagbridge.cli import output

if TYPE_CHECKING:
    from tagbridge.services.transfer.copying import Copied

_MISSING_SHOWN = 20


def worker() -> None:
    """Run a cluster's background jobs, until SIGTERM or Ctrl-C. Example: tagbridge worker"""
    from tagbridge import logs
    from tagbridge.services.background.worker import work
    from tagbridge.settings import Settings

    settings = Settings()
    logs.configure(settings)
    raise typer.Exit(work(settings))


def backup(
    path: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    as_json: output.AsJson = False,
) -> None:
    """Copy the database and stored files, even while in use. Example: tagbridge backup monday"""
    from tagbridge.services.transfer import backups
    from tagbridge.settings import Settings

    with output.progress_bar("Backing up") as update:
        copied = backups.backup(Settings(), path, update)
    _report(copied, as_json)


def restore(
    path: Annotated[Path, typer.Argument(help="A folder that `backup` wrote.")],
    as_json: output.AsJson = False,
) -> None:
    """Fill an empty installation from a backup. Example: tagbridge restore monday"""
    from tagbridge.services.transfer import backups
    from tagbridge.settings import Settings

    with output.progress_bar("Restoring") as update:
        copied = backups.restore(Settings(), path, update)
    _report(copied, as_json)


def move(
    path: Annotated[
        Path | None, typer.Argument(help="The data folder, if it is not TAGBRIDGE_DATA_DIR.")
    ] = None,
    originals: Annotated[
        bool, typer.Option(help="Also store the originals of imported folders.")
    ] = True,
    as_json: output.AsJson = False,
) -> None:
    """Copy a one-machine installation into an empty cluster. Example: tagbridge move

    TAGBRIDGE_DATABASE_URL and TAGBRIDGE_STORAGE_URL name the cluster.
    """
    from tagbridge.services.transfer import backups
    from tagbridge.settings import Settings

    settings = Settings()
    with output.progress_bar("Moving") as update:
        copied = backups.move(settings, path or settings.data_dir, update, take_originals=originals)
    _report(copied, as_json)


def _report(copied: "Copied", as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(copied))
    else:
        _print(copied)
    if copied.damaged:
        raise typer.Exit(1)


def _print(copied: "Copied") -> None:
    print(
        f"Copied collections: {copied.collections:,}, images: {copied.images:,}, "
        f"files: {copied.files:,}."
    )
    if copied.originals_in_place:
        print(f"Originals left in the folders they came from: {copied.originals_in_place:,}.")
    if lost := sorted(set(copied.missing) - set(copied.damaged)):
        print(f"Files already lost or changed: {len(lost):,}. --json lists them all.")
        for name in lost[:_MISSING_SHOWN]:
            print(f"  {output.safe(name)}")
    if copied.damaged:
        print(f"Damaged in the source: {len(copied.damaged):,}. `tagbridge check` says more.")
        for name in copied.damaged[:_MISSING_SHOWN]:
            print(f"  {output.safe(name)}")
