"""`tagbridge check`, `tagbridge migrate` and `tagbridge lexicon`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tagbridge.cli import output


def check(
    repair: Annotated[
        bool, typer.Option("--repair", help="Make again what can be, and download what is broken.")
    ] = False,
    as_json: output.AsJson = False,
) -> None:
    """Verify the database, every stored file and every model. Example: tagbridge check --repair

    The exit status is 1 while a problem remains. The server may keep running.
    """
    from tagbridge.services import checking
    from tagbridge.settings import Settings

    with output.progress_bar("Checking") as update:
        found = checking.check(Settings(), repair=repair, progress=update)
    if as_json:
        output.print_json({**asdict(found), "remaining": found.remaining})
    else:
        for problem in found.problems:
            subject = f"{problem.part} of {problem.id}" if problem.id else problem.part
            place = f"{problem.collection}: " if problem.collection else ""
            outcome = "Repaired" if problem.repaired else "Problem"
            print(output.safe(f"{outcome}: {place}{subject}: {problem.detail}"))
        for note in found.notes:
            print(output.safe(note))
        if found.without_checksum:
            print(f"Files without a checksum, checked by decoding: {found.without_checksum:,}.")
        print(
            f"Checked images: {found.images:,}, files: {found.files:,}. "
            f"Repaired: {len(found.problems) - found.remaining:,}. Problems: {found.remaining:,}."
        )
    if found.remaining:
        raise typer.Exit(1)


def migrate(as_json: output.AsJson = False) -> None:
    """Bring the database up to date, as every start does. Example: tagbridge migrate"""
    from tagbridge.db.database import Database
    from tagbridge.settings import Settings

    database = Database(Settings())
    revision = database.migrate()
    database.close()
    if as_json:
        output.print_json({"revision": revision})
    else:
        print(f"The database is at revision {revision}.")


def lexicon(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A WordNet database folder.")],
    path: Annotated[Path, typer.Option("--output", help="The file to write.")] = Path(
        "lexicon.npz"
    ),
    as_json: output.AsJson = False,
) -> None:
    """Compile WordNet's nouns. Example: tagbridge lexicon /usr/share/wordnet

    Put the result in TAGBRIDGE_MODEL_DIR, as lexicon.npz, to use it.
    """
    from tagbridge_models.lexicon.compile import compile_wordnet

    with output.progress_bar("Compiling WordNet") as update:
        update(0, None)
        compile_wordnet(folder).save(path)
    if as_json:
        output.print_json({"path": str(path), "bytes": path.stat().st_size})
    else:
        print(output.safe(f"Wrote {path}."))
