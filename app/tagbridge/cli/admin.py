"""`tagbridge migrate` and `tagbridge lexicon`."""

from pathlib import Path
from typing import Annotated

import typer

from tagbridge.cli import output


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
