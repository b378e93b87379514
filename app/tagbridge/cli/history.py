"""`tagbridge history`, `undo` and `edit`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.cli.fields import AnyFilters, Folders, HasKeys, LacksKeys
from tagbridge.cli.transfer import print_report
from tagbridge.errors import InvalidInputError

if TYPE_CHECKING:
    from tagbridge.schemas.history import HistoryEvent

_ACTOR = "cli"
_JOB_ID_CHARS = 32
_CHANGE_CHARS = 200


def history(
    id: Annotated[str | None, typer.Argument(help="Only this image's events.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Show the latest changes. Example: tagbridge history scans/0041.tif"""
    from tagbridge.services.library import collections
    from tagbridge.services.library.history import listing

    with output.opened_context() as context:
        page = listing.page(context, collections.get(context, collection), id, limit, None)
    if as_json:
        output.print_json(page.model_dump(mode="json"))
        return
    rows = [
        (
            e.id,
            f"{e.at.astimezone():%Y-%m-%d %H:%M}",
            e.actor,
            e.action,
            e.item,
            _change(e),
            e.job or "",
        )
        for e in page.items
    ]
    output.print_table(("event", "time", "actor", "action", "image", "change", "job"), rows)


def undo(
    what: Annotated[str, typer.Argument(metavar="ID", help="A job's id, or an event's number.")],
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Take back an import, a bulk edit or one event. Example: tagbridge undo 412"""
    from tagbridge.services.library import collections, reports
    from tagbridge.services.library.history import undoing

    with output.opened_context() as context:
        if what.isdigit() and len(what) < _JOB_ID_CHARS:
            event = undoing.undo_event(context, collections.get(context, collection), what, _ACTOR)
            reply, summary = event.model_dump(mode="json"), f"{event.item}: {_change(event)}"
        else:
            job = output.run_job(context, undoing.enqueue(context, what, _ACTOR), "Undoing")
            reply = job.model_dump(mode="json")
            summary = "Changes undone: {undone:,}. Kept: {kept:,}.".format_map(job.result or {})
            print_report([] if as_json else reports.lines(context, job.id))
    if as_json:
        output.print_json(reply)
    else:
        print(output.safe(summary))


def edit(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    search: Annotated[str | None, typer.Option(help="Edit what these words find.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Edit the images with this tag.")] = None,
    filter: Annotated[list[str] | None, typer.Option(help="Edit those with key=value.")] = None,
    any_of: AnyFilters = None,
    has: HasKeys = None,
    lacks: LacksKeys = None,
    folder: Folders = None,
    add: Annotated[list[str] | None, typer.Option(help="A tag to add.")] = None,
    reject: Annotated[list[str] | None, typer.Option(help="A tag to reject.")] = None,
    remove: Annotated[list[str] | None, typer.Option(help="A tag to remove.")] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="A tag to rename.")
    ] = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="With no value, it is deleted.")
    ] = None,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Edit images by id or by search. Example: tagbridge edit --rename harbor harbour"""
    from tagbridge.schemas.edits import BulkEdit
    from tagbridge.services.library import collections, reports
    from tagbridge.services.search import selection

    chosen = {"q": search, "tag": tag, "filter": filter}
    chosen |= {"any": any_of, "has": has, "lacks": lacks, "folder": folder}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    request = BulkEdit.model_validate(
        {
            **{"add_tags": add or [], "reject_tags": reject or [], "remove_tags": remove or []},
            "metadata": dict(map(_field, field or ())),
            "rename_tag": rename and dict(zip(("from", "to"), rename, strict=True)),
            "ids": ids,
            "search": chosen if chosen or (rename and not ids) else None,
        }
    )
    with output.opened_context() as context:
        job_id = selection.enqueue_edit(
            context, collections.get(context, collection), request, _ACTOR
        )
        job = output.run_job(context, job_id, "Editing")
        print_report([] if as_json else reports.lines(context, job_id))
    if as_json:
        output.print_json(job.model_dump(mode="json"))
    else:
        for warning in (job.result or {}).get("warnings", ()):
            typer.echo(output.safe(f"Warning: {warning}"), err=True)
        print("Changed {changed:,} of {selected:,} images.".format_map(job.result or {}))
        print(f"Job: {job.id}")
    if job.failed:
        raise typer.Exit(1)


def _field(text: str) -> tuple[str, str | None]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InvalidInputError(f"--field takes KEY=VALUE, not {text!r}.")
    return key, value or None


def _change(event: "HistoryEvent") -> str:
    if event.before is None or event.after is None:
        return "added" if event.after else "gone"
    parts = []
    for name, new in event.after.items():
        old = event.before[name]
        if isinstance(new, list):
            signed = [f"+{t}" for t in new if t not in old] + [f"-{t}" for t in old if t not in new]
            parts.append(f"{name} {' '.join(signed)}")
        elif isinstance(new, dict):
            parts += [f"{key} {_json(old[key])} to {_json(new[key])}" for key in new]
        else:
            parts.append("new file" if name == "sha256" else f"{name} {_json(old)} to {_json(new)}")
    return "; ".join(parts)[:_CHANGE_CHARS]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
