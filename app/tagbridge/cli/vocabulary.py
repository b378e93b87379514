"""`tagbridge vocabulary`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError

if TYPE_CHECKING:
    from tagbridge.schemas.vocabulary import Vocabulary

_DEFAULT_WORDS = "The collection has no terms of its own, so the tagger uses its default words."


def _words(purpose: str) -> Any:
    return typer.Option(metavar="WORD", help=f"{purpose}; repeatable.")


def vocabulary(
    file: Annotated[
        Path | None,
        typer.Argument(help="JSON, a word list, a table or SKOS, to replace the vocabulary with."),
    ] = None,
    add: Annotated[list[str] | None, _words("Add a term")] = None,
    remove: Annotated[list[str] | None, _words("Remove a term")] = None,
    block: Annotated[list[str] | None, _words("Never give this word as a machine tag")] = None,
    unblock: Annotated[list[str] | None, _words("Allow a blocked word again")] = None,
    strict: Annotated[
        bool | None, typer.Option(help="Whether people, too, may only give the terms as tags.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(help="For SKOS: the language of the tags, such as de.")
    ] = None,
    format: Annotated[
        Literal["table", "json", "skos"], typer.Option(help="How to print the vocabulary.")
    ] = "table",
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Show, replace or edit the vocabulary. Example: tagbridge vocabulary thesaurus.ttl --strict"""
    from pydantic import ValidationError

    from tagbridge.schemas.vocabulary import VocabularyChange, VocabularyTerm
    from tagbridge.services.library import collections
    from tagbridge.services.tagging import vocabulary as service

    edits = add or remove or block or unblock
    if file and edits:
        raise InvalidInputError(
            "A file replaces the whole vocabulary. Run --add, --remove, --block and --unblock "
            "in a command of their own."
        )
    with output.opened_context() as context:
        found = collections.get(context, collection)
        if file:
            try:
                given = service.read(context, file.read_bytes(), lang, file.name)
            except ValidationError as error:
                first = error.errors()[0]
                place = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
                raise InvalidInputError(
                    f"{file.name} is not a vocabulary in JSON{place}: {first['msg']}."
                ) from error
            job = service.put(context, found, given, strict=strict).job
        elif edits or strict is not None:
            change = VocabularyChange(
                add=[VocabularyTerm(tag=tag) for tag in add or ()],
                remove=remove or [],
                block=block or [],
                unblock=unblock or [],
                strict=strict,
            )
            job = service.patch(context, found, change).job
        elif format == "skos":
            sys.stdout.buffer.write(service.as_skos(context, found, lang)[0])
            return
        else:
            _print(service.get(context, found)[0], as_json or format == "json")
            return
        for warning in job.warnings:
            print(f"Warning: {output.safe(warning)}", file=sys.stderr)
        ended = output.run_job(context, job.id, "Applying the vocabulary")
    if as_json:
        output.print_json({**job.model_dump(mode="json"), **ended.model_dump(mode="json")})
    elif job.terms:
        print(f"Saved. The vocabulary has {job.terms:,} term{'' if job.terms == 1 else 's'}.")
    else:
        print(f"Saved. {_DEFAULT_WORDS}")


def _print(shown: "Vocabulary", as_json: bool) -> None:
    if as_json:
        output.print_json(shown.model_dump(mode="json"))
        return
    rows = [
        (term.tag, "; ".join(term.synonyms), "; ".join(term.parents), term.assign or "")
        for term in shown.terms
    ]
    if rows:
        output.print_table(["term", "synonyms", "broader terms", "assign"], rows)
    else:
        print(_DEFAULT_WORDS)
    if shown.blocked:
        print(f"Blocked: {output.safe('; '.join(shown.blocked))}")
    if shown.strict:
        print("The vocabulary is strict.")
    if shown.loading:
        print("The tagger does not use these terms yet. If no job is running, load them again.")
