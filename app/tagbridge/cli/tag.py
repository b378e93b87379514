"""`tagbridge tag`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.errors import TagbridgeError, TaggerUnavailableError
from tagbridge.tagger_names import TaggerName
from tagbridge_models.taggers.registry import TAGGERS


def tag(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    tagger: Annotated[
        TaggerName | None,
        typer.Option(
            help="By default the collection's. Without --collection, TAGBRIDGE_TAGGER "
            "takes the place of a built-in one."
        ),
    ] = None,
    collection: Annotated[
        str | None, typer.Option(help="Use this collection's models and vocabulary.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many tags.")] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the parts of each score to the JSON.")
    ] = False,
    as_json: output.AsJson = False,
) -> None:
    """Print pictures' tags and store nothing. Example: tagbridge tag cat.jpg --tagger sc-ct"""
    results: list[dict[str, Any]] = []
    embeds = tagger is None or TAGGERS[tagger].uses_embedding
    with output.opened_context("image") if embeds else output.opened_context() as context:
        from tagbridge.services.library import collections
        from tagbridge.services.tagging import annotate

        owner = collections.get(context, collection or "default")
        is_set = "tagger" in context.settings.model_fields_set
        if is_set and not (collection or tagger or owner.model_version):
            tagger = context.settings.tagger
        for file in files:
            try:
                found = annotate.annotate(
                    context, file, collection=owner, tagger=tagger, limit=limit, explain=explain
                )
            except TaggerUnavailableError:
                raise
            except (TagbridgeError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else str(error)
                print(output.safe(f"Error: {file}: {cause}"), file=sys.stderr)
                results.append({"file": str(file), "error": cause})
                continue
            results.append({"file": str(file), **found.model_dump(mode="json")})
            if not as_json:
                words = ", ".join(f"{tag.tag} {tag.confidence:.2f}" for tag in found.tags)
                print(output.safe(f"{file}: {words}"), flush=True)
    if as_json:
        output.print_json(results)
    if any("error" in result for result in results):
        raise typer.Exit(1)
