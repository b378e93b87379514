"""One edit to many pictures, as a job that can be undone whole."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from tagbridge.db import collections, items
from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.jobs.run import Run
from tagbridge.services.library import edits
from tagbridge.services.library.edits import Edit
from tagbridge.services.library.history import states
from tagbridge.services.library.history.writing import Author, Step, Writer
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context

_PICTURES_IN_A_STEP = 4


def enqueue(
    context: Context,
    collection: Collection,
    edit: Edit,
    actor: str,
    pks: Sequence[int] = (),
    ids: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> str:
    """The pictures are fixed now, because the edit may change what a search finds."""
    with context.database.read() as connection:
        named = {id: items.resolve(connection, collection.pk, id) for id in ids}
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        payload = {
            "edit": asdict(edit),
            "actor": actor,
            "pks": list(dict.fromkeys([*pks, *(item.pk for item in named.values() if item)])),
            "unknown": [id for id, item in named.items() if item is None],
            "warnings": list(warnings),
        }
        return jobs.enqueue(context, connection, locked, "edit", payload)


def run_edit(context: Context, run: Run) -> Mapping[str, Any]:
    payload = run.job.payload
    edit, pks = TypeAdapter(Edit).validate_python(payload["edit"]), payload["pks"]
    run.progress(0, len(pks) + len(payload["unknown"]))
    for id in payload["unknown"]:
        run.fail(id, "The collection has no image with this id.")
    changed = 0
    turns = context.database.turns(pks, _PICTURES_IN_A_STEP)
    while turns.remain:
        errors: list[tuple[str, str]] = []
        handled = 0
        with context.database.write() as connection:
            locked = collections.lock(connection, run.job.collection_pk)
            writer = Writer(context, connection, locked, Author(payload["actor"], run.job.id))
            for step in turns.take(connection):
                changed += _edit(writer, step, edit, errors)
                handled += len(step)
        for id, cause in errors:
            run.fail(id, cause)
        run.advance(handled - len(errors))
    result, warnings = {"selected": len(pks), "changed": changed}, payload.get("warnings")
    return {**result, **({"warnings": warnings} if warnings else {})}


def _edit(writer: Writer, pks: Sequence[int], edit: Edit, errors: list[tuple[str, str]]) -> int:
    """Returns how many pictures changed. Those that would pass a limit go into `errors`."""
    found = items.by_pk(writer.connection, pks)
    stored = states.load(writer.context, writer.connection, found)
    changed = 0
    for item, before in zip(found, stored.values(), strict=True):
        after = edits.edited(writer.context, before, edit, writer.author.job_id)
        try:
            writer.save(Step(item, before, after))
        except (InvalidInputError, TooLargeError) as error:
            errors.append((item.id, str(error)))
        else:
            changed += any(states.difference(before, after))
    return changed
