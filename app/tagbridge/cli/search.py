"""`tagbridge search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.cli.fields import AnyFilters, Folders, HasKeys, LacksKeys

if TYPE_CHECKING:
    from tagbridge_models.embedding.embedder import TowerName


def search(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]", help="Words, a name or a number: tiger without snow."),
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
        list[str] | None, typer.Option(help="key=value, or with !=, >, >=, < or <=.")
    ] = None,
    any_of: AnyFilters = None,
    has: HasKeys = None,
    lacks: LacksKeys = None,
    folder: Folders = None,
    facets: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Count the values of this key.")
    ] = None,
    facet_limit: Annotated[int, typer.Option(help="The most values of each facet.")] = 30,
    alternatives: Annotated[
        bool,
        typer.Option("--alternatives", help="Count each facet without the filters on its own key."),
    ] = False,
    group_by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="One result for each value of a key, or for duplicates."),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Ignore machine tags below this confidence.")
    ] = 0,
    cutoff: Annotated[str, typer.Option(help="auto, or off to rank everything.")] = "auto",
    sort: Annotated[
        str, typer.Option(help="relevance, created_at or a metadata key.")
    ] = "relevance",
    spelling: Annotated[str, typer.Option(help="auto, or off to correct no word.")] = "auto",
    full_text: Annotated[
        bool, typer.Option(help="Whether --json gives each document's whole text.")
    ] = True,
    lang: Annotated[str | None, typer.Option(help="Show tags in this language: de.")] = None,
    limit: int = 20,
    offset: int = 0,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Find images or documents. Example: tagbridge search tiger --filter 'year>=2019'"""
    fields: dict[str, Any] = {"like": like or [], "tag": tag or [], "filter": filter or []}
    fields |= {"any": any_of or [], "has": has or [], "lacks": lacks or [], "folder": folder or []}
    fields |= {"facets": facets or [], "facet_limit": facet_limit, "group_by": group_by}
    fields |= {"region": region, "alternatives": alternatives}
    fields |= {"scope": scope, "ranker": ranker, "bag": bag, "cutoff": cutoff, "sort": sort}
    fields |= {"min_confidence": min_confidence, "spelling": spelling}
    fields |= {"full_text": full_text, "lang": lang}
    wanted: dict[TowerName, object] = {"text": words, "image": image}
    towers = [name for name, given in wanted.items() if given and ranker not in ("words", "irm")]
    with output.opened_context(*towers) as context:
        from tagbridge.services.library import collections
        from tagbridge.services.library.presenter import Links
        from tagbridge.services.search import answer as service
        from tagbridge.services.search import examples

        request = service.SearchRequest(
            q=" ".join(words or ()), limit=limit, offset=offset, **fields
        )
        owner = collections.get(context, collection)
        example = None
        if image:
            example = examples.from_file(context, owner, image, (), request.ranker, request.region)
        presenter = collections.presenter(context, owner, Links())
        reply = service.search(context, presenter, request, example)
    if as_json:
        output.print_json(reply.model_dump(mode="json"))
        return
    if reply.corrected:
        note = f"Searched for: {reply.corrected} (--spelling off keeps your words)"
        typer.echo(output.safe(note), err=True)
    rows = []
    for result in reply.results:
        labels = {tag.tag: tag.label or tag.tag for tag in result.tags}
        by_tag = [(labels.get(m.tag, m.tag), m) for m in result.matches if m.field is None]
        why = [tag if m.distance == 0 else f"{tag} ({m.query})" for tag, m in by_tag]
        why += [f"[{way}]" for way in result.matched_by if way != "tags"]
        if box := getattr(result, "box", None):
            why.append("at " + ",".join(f"{edge:.2f}" for edge in box))
        texts = dict.fromkeys(f"{m.field}: {m.excerpt}" for m in result.matches if m.field)
        group = f"{result.group.value or ''} ({result.group.count:,})" if result.group else ""
        rows.append((result.id, f"{result.score:.3f}", ", ".join(why), group, "; ".join(texts)))
    if rows:
        headers = ("id", "score", "matched", "group", "text")
        shown = [at for at in range(len(headers)) if at < 3 or any(row[at] for row in rows)]
        output.print_table([headers[at] for at in shown], [[r[at] for at in shown] for r in rows])
    for key, counts in (reply.facets.metadata | reply.facets.alternatives).items():
        if counts:
            print()
            output.print_table((key, "results"), [(c.value, f"{c.count:,}") for c in counts])
    for warning in reply.warnings:
        typer.echo(output.safe(f"Warning: {warning}"), err=True)
    typer.echo(f"{len(rows)} of {reply.total:,} results, ranked by {reply.ranker}", err=True)
