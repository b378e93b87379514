"""`tagbridge search`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tagbridge.cli import output


def search(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]", help="To exclude a word, use quotes: 'tiger -snow'."),
    ] = None,
    image: Annotated[Path | None, typer.Option(metavar="FILE", help="An example picture.")] = None,
    like: Annotated[list[str] | None, typer.Option(metavar="ID", help="A stored example.")] = None,
    region: Annotated[
        str | None,
        typer.Option(metavar="L,T,R,B", help="Use only this part of the example: 0.5,0,1,0.5."),
    ] = None,
    scope: Annotated[str, typer.Option(help="images, tagged, untagged or documents.")] = "images",
    ranker: Annotated[str | None, typer.Option(help="hybrid, words, visual or irm.")] = None,
    bag: Annotated[str, typer.Option(help="Which tags count: both, human or machine.")] = "both",
    tag: Annotated[list[str] | None, typer.Option(help="A tag that results must carry.")] = None,
    filter: Annotated[
        list[str] | None, typer.Option(help="key=value, key>=value or key<=value.")
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Ignore machine tags below this confidence.")
    ] = 0,
    cutoff: Annotated[str, typer.Option(help="auto, or off to rank everything.")] = "auto",
    sort: Annotated[
        str, typer.Option(help="relevance, created_at or a metadata key.")
    ] = "relevance",
    limit: int = 20,
    offset: int = 0,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Find images or documents. Example: tagbridge search tiger --filter 'year>=2019'"""
    from tagbridge.services.library import collections
    from tagbridge.services.library.presenter import Links
    from tagbridge.services.search import answer as service
    from tagbridge.services.search import examples

    fields: dict[str, Any] = {"like": like or [], "tag": tag or [], "filter": filter or []}
    fields |= {"region": region}
    fields |= {"scope": scope, "ranker": ranker, "bag": bag, "cutoff": cutoff, "sort": sort}
    fields["min_confidence"] = min_confidence
    request = service.SearchRequest(q=" ".join(words or ()), limit=limit, offset=offset, **fields)
    with output.opened_context() as context:
        owner = collections.get(context, collection)
        example = None
        if image:
            example = examples.from_file(context, owner, image, (), request.ranker, request.region)
        presenter = collections.presenter(context, owner, Links())
        reply = service.search(context, presenter, request, example)
    if as_json:
        output.print_json(reply.model_dump(mode="json"))
        return
    rows = []
    for result in reply.results:
        why = [m.tag if m.distance == 0 else f"{m.tag} ({m.query})" for m in result.matches]
        why += [f"[{way}]" for way in result.matched_by if way != "tags"]
        if box := getattr(result, "box", None):
            why.append("at " + ",".join(f"{edge:.2f}" for edge in box))
        rows.append((result.id, f"{result.score:.3f}", ", ".join(why)))
    if rows:
        output.print_table(("id", "score", "matched"), rows)
    for warning in reply.warnings:
        typer.echo(output.safe(f"Warning: {warning}"), err=True)
    typer.echo(f"{len(rows)} of {reply.total:,} results, ranked by {reply.ranker}", err=True)
