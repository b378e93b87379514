"""Takes back one event, or all of a job's. Whatever has been changed since then stays."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import collections, items
from tagbridge.db import jobs as job_rows
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.provenance import history, snapshots, waiting
from tagbridge.db.provenance.history import UNDO_DAYS, Event
from tagbridge.db.provenance.source_files import SourceFile
from tagbridge.db.provenance.waiting import WaitingRow
from tagbridge.db.types import now
from tagbridge.db.views import View, seen_through
from tagbridge.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
)
from tagbridge.jobs.run import Run
from tagbridge.schemas.history import HistoryEvent
from tagbridge.schemas.jobs import Job
from tagbridge.services.library import files, ids
from tagbridge.services.library.history import listing, states
from tagbridge.services.library.history.states import State
from tagbridge.services.library.history.writing import Author, Step, Writer
from tagbridge.services.library.reports import Line, Report
from tagbridge.services.library.statements import claims, revision
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context

_UNDONE_IN_A_STEP = 2
_EXPIRED_IN_A_STEP = 100
_NO_EFFECT = "All is as it was before the event."


def undo_event(context: Context, collection: Collection, event_id: str, actor: str) -> HistoryEvent:
    """Returns the event that records the undoing, which can be undone in turn."""
    with context.database.write() as connection:
        writer = Writer(
            context, connection, collections.lock(connection, collection.pk), Author(actor)
        )
        if (view := context.database.view).restricted:
            event = _own_answer(connection, collection, event_id, actor, view)
        else:
            event = listing.find(connection, collection, event_id)
        if reason := listing.why_final(event):
            raise ConflictError(f"The event {event.pk} cannot be undone. {reason}")
        _, kept = _undo(writer, event)
        if writer.last_event is None:
            raise ConflictError(f"The event {event.pk} cannot be undone. {kept or _NO_EFFECT}")
        follow_ups = writer.enqueue_tagging()
        (undoing,) = history.by_pk(connection, collection.pk, [writer.last_event])
    _finish(writer, follow_ups)
    return listing.shown(undoing)


def _own_answer(
    connection: Connection, collection: Collection, event_id: str, actor: str, view: View
) -> Event:
    """A reviewer learns nothing of other events, not even whether they exist."""
    with suppress(NotFoundError), seen_through(connection, view):
        event = listing.find(connection, collection, event_id)
        # An earlier key of the same name may have had more rights.
        is_own = event.actor == actor and view.since is not None and event.at >= view.since
        if is_own and items.by_pk(connection, [event.item_pk or 0]):
            return event
    raise ForbiddenError("A review key may only take back its own answers.")


def enqueue(context: Context, job_id: str, actor: str) -> str:
    job = jobs.get(context, job_id)
    with context.database.read() as connection:
        has_events = bool(history.undoable_of_job(connection, job.id))
    with context.database.write() as connection:
        if (collection := collections.find(connection, job.collection)) is None:
            raise NotFoundError(f"The collection {job.collection!r} has been deleted.")
        locked = collections.lock(connection, collection.pk)
        if reason := _why_final(job, has_events):
            raise ConflictError(f"The job {job.id} cannot be undone. {reason}")
        return jobs.enqueue(context, connection, locked, "undo", {"job": job.id, "actor": actor})


def is_undoable(context: Context, job_id: str) -> bool:
    job = jobs.get(context, job_id)
    with context.database.read() as connection:
        return _why_final(job, bool(history.undoable_of_job(connection, job.id))) is None


def undo_job(context: Context, run: Run) -> Mapping[str, Any]:
    """The job. It goes from the newest event to the oldest."""
    job_id, collection_pk = run.job.payload["job"], run.job.collection_pk
    author, report = Author(run.job.payload["actor"], run.job.id), Report(context, run)
    with context.database.read() as connection:
        pks = history.undoable_of_job(connection, job_id)
    run.progress(0, len(pks))
    kept_count = 0
    turns = context.database.turns(pks, _UNDONE_IN_A_STEP)
    while turns.remain:
        lines, handled = [], 0
        with context.database.write() as connection:
            writer = Writer(
                context, connection, collections.lock(connection, collection_pk), author
            )
            for step in turns.take(connection):
                for event in history.by_pk(connection, collection_pk, step):
                    item_id, kept = _undo(writer, event) if event.undo else ("", None)
                    lines += [Line(item_id, "kept", kept)] if kept else []
                handled += len(step)
            report.store(connection, lines)
            follow_ups = writer.enqueue_tagging()
        _finish(writer, follow_ups)
        kept_count += len(lines)
        run.advance(handled)
    return {"job": job_id, "undone": len(pks) - kept_count, "kept": kept_count}


def expire(context: Context, collection_pk: int) -> None:
    """Make old events final, and free the files that only they kept."""
    with context.database.read() as connection:
        old = history.older_than(connection, collection_pk, now() - timedelta(days=UNDO_DAYS))
    turns = context.database.turns(old, _EXPIRED_IN_A_STEP)
    while turns.remain:
        with context.database.write() as connection:
            writer = Writer(
                context, connection, collections.lock(connection, collection_pk), Author("")
            )
            for step in turns.take(connection):
                writer.release(history.close(connection, step))
        files.sweep(context, writer.notes)


def _why_final(job: Job, has_events: bool) -> str | None:
    if job.status in job_rows.UNFINISHED:
        return "It has not ended. Wait for it, or cancel it first."
    if job.finished_at and now() - job.finished_at > timedelta(days=UNDO_DAYS):
        return f"It is more than {UNDO_DAYS} days old."
    if not has_events:
        return "It is undone already, or it changed no picture, human tag or field."
    return None


def _undo(writer: Writer, event: Event) -> tuple[str, str | None]:
    """The item's id, and the reason if a part of the event has to stay."""
    connection, data = writer.connection, event.undo or {}
    item_id, kept = event.item_id, None
    try:
        if "after" in data:
            item_id, kept = _undo_step(writer, event, data)
    except (ConflictError, InvalidInputError, TooLargeError) as error:
        return item_id, str(error)
    added, removed = _rows(data.get("added_rows")), _rows(data.get("removed_rows"))
    removed = [row for row in removed if not waiting.equal_to(connection, event.collection_pk, row)]
    for row in added:
        waiting.remove(connection, waiting.equal_to(connection, event.collection_pk, row))
    waiting.add(connection, event.collection_pk, removed)
    if writer.author.job_id:
        writer.record_waiting(removed, added)
    # An edit that a later one overtook stays open, for when that one has been undone too.
    if not (kept and data["before"] and "computed" not in data):
        writer.release(history.close(connection, [event.pk], undone=True))
    return item_id, kept


def _undo_step(writer: Writer, event: Event, data: Mapping[str, Any]) -> tuple[str, str | None]:
    before, after = (data[side] and State.from_json(data[side]) for side in ("before", "after"))
    if after is None:
        return _bring_back(writer, event, before, data)
    found = items.by_pk(writer.connection, [event.item_pk or 0])
    if not found:
        raise ConflictError("The picture has been removed since. Undo that first.")
    (item,) = found
    current = states.load(writer.context, writer.connection, found)[item.pk]
    if before is None:
        return item.id, _take_away(writer, item, current, after)
    if not (_same_content(before, after) or _same_content(current, after)):
        # The event stays open, and goes on keeping the files that it replaced.
        raise ConflictError("The picture has been replaced again since. Undo that first.")
    reverted = _reverted(current, before, after)
    if reverted.id != current.id:
        reverted = replace(reverted, id=ids.reclaim(writer, item, reverted.id, event.job_id))
    restores = "computed" in data and _same_content(current, after)

    def restore(to: Item) -> None:
        writer.restore_computed(to, data["computed"])
        items.change(writer.connection, writer.locked, to.pk)

    writer.save(Step(item, current, reverted, restore if restores else None), "undo")
    return reverted.id, _what_stays(reverted, before, after)


def _bring_back(
    writer: Writer, event: Event, before: State, data: Mapping[str, Any]
) -> tuple[str, str | None]:
    def restore(item: Item) -> None:
        writer.restore_computed(item, data["computed"])
        created_at = datetime.fromisoformat(data["created_at"])
        items.change(writer.connection, writer.locked, item.pk, created_at=created_at)
        history.reassign(writer.connection, -event.pk, item.pk)

    again = items.find(writer.connection, writer.locked.pk, before.content["kind"], before.id)
    if again and again.sha256 and again.sha256 == before.content["sha256"]:
        # Its file has been imported again, so that picture gets back what was said of this one.
        current = states.load(writer.context, writer.connection, [again])[again.pk]
        statements = revision.revert(current.statements, before.statements, ())
        writer.save(Step(again, current, replace(current, statements=statements)), "undo")
        return again.id, None
    id = ids.reclaim(writer, None, before.id, event.job_id, before.content["kind"])
    writer.save(Step(None, None, replace(before, id=id), restore), "undo")
    return id, None if id == before.id else f"Another picture has taken the id {before.id!r}."


def _take_away(writer: Writer, item: Item, current: State, added: State) -> str | None:
    """Undo the adding of an item. Returns the reason if it has to stay."""
    statements = revision.revert(current.statements, (), added.statements)
    own_sources = {file.source for file in added.files}
    if any(statement.layer in ("person", "upload") for statement in statements):
        reason = "A person has edited it since, so it stays."
    elif not _same_content(current, added) or {f.source for f in current.files} - own_sources:
        reason = "It has been replaced or imported again since, so it stays."
    else:
        writer.save(Step(item, current, None), "undo")
        return None
    # With a fingerprint that no longer fits, the next import reads the file's keywords again.
    files = [replace(file, fingerprint=f"{file.fingerprint} undone") for file in current.files]
    writer.save(Step(item, current, replace(current, statements=statements, files=files)), "undo")
    return reason


def _reverted(current: State, before: State, after: State) -> State:
    """Each part that the event changed, and that is still as the event left it, goes back."""
    files = {file.source: file for file in current.files}
    for source in {file.source for file in (*before.files, *after.files)}:
        now, was, became = files.get(source), before.file_of(source), after.file_of(source)
        if now and was and became and was.sha256 == became.sha256:
            files[source] = SourceFile(**_taken_back(vars(now), vars(was), vars(became)))
        elif (now and now.sha256) == (became and became.sha256):
            files.pop(source, None)
            files |= {source: was} if was else {}
    names = _taken_back(*({"id": s.id, "file_name": s.file_name} for s in (current, before, after)))
    return State(
        names["id"],
        _taken_back(current.content, before.content, after.content)
        if _same_content(before, after)
        else before.content,
        revision.revert(current.statements, before.statements, after.statements),
        list(files.values()),
        names["file_name"],
        [*before.tag_order, *current.tag_order],
    ).with_reachable_original()


def _taken_back(
    current: Mapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]
) -> dict[str, Any]:
    return {name: before[name] if now == after[name] else now for name, now in current.items()}


def _same_content(first: State, second: State) -> bool:
    return all(first.content[name] == second.content[name] for name in ("sha256", "title", "text"))


def _what_stays(reverted: State, before: State, after: State) -> str | None:
    """Names the parts that the event changed, and that are now neither as before nor as after."""
    if not revision.identical(before.statements, after.statements):
        overtaken = revision.changed_since(reverted.statements, before.statements, after.statements)
        if overtaken:
            return f"A later change to {', '.join(map(claims.named, overtaken[:5]))} stays."
    if reverted.id != before.id != after.id:
        return f"It cannot go back to the id {before.id!r}, because it or that id has moved on."
    return None


def _rows(stored: list[dict[str, Any]] | None) -> list[WaitingRow]:
    return [WaitingRow(**snapshots.from_json(row)) for row in stored or ()]


def _finish(writer: Writer, follow_ups: list[str]) -> None:
    files.sweep(writer.context, writer.notes)
    for job_id in follow_ups:
        writer.context.runner.submit(job_id)
