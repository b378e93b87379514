"""What an upload or an import brings for one picture, and the step that follows from it."""

from collections.abc import Collection as Subjects
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import catalogue, items, tags
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.provenance.source_files import SourceFile
from tagbridge.db.provenance.statements import UNKNOWN, Statement
from tagbridge.db.provenance.waiting import WaitingRow
from tagbridge.db.tags import MachineTag
from tagbridge.services.ingest import content as contents
from tagbridge.services.ingest.content import Content
from tagbridge.services.library.history.states import CONTENT, State
from tagbridge.services.library.history.writing import Step
from tagbridge.services.library.statements import revision

_NO_CONTENT = dict.fromkeys(CONTENT) | {"kind": "image", "has_original": False}


@dataclass(frozen=True)
class Said:
    """A statement as it arrives."""

    statement: Statement
    unread: Subjects[str] = ()
    complete: bool = True
    """Whether it is all that its source says, so that what it leaves out lapses."""
    echoes: Subjects[str] = ()
    """Subjects that it may only repeat from an export by Tagbridge."""


@dataclass
class Update:
    id: str
    """The id that the picture is to have."""
    file: SourceFile | None = None
    former_source: str | None = None
    """The source whose place `file.source` takes, as when a folder was renamed."""
    file_name: str | None = None
    content: Content | None = None
    said: list[Said] = field(default_factory=list)
    exported_tags: list[MachineTag] = field(default_factory=list)
    sidecar: tuple[str, bytes] | None = None
    """The suffix and bytes of one that came in a zip, and cannot be read again for an export."""
    waited: list[WaitingRow] = field(default_factory=list)


def step(
    connection: Connection,
    locked: Collection,
    item: Item | None,
    before: State | None,
    update: Update,
) -> Step:
    """Only reads, so a dry run can use it."""
    content = update.content
    if content and item and item.sha256 == content.sha256 and item.status == "ready":
        content = None
    restored = _restored_tags(connection, locked, item, content, update.exported_tags)
    sidecar = _new_sidecar(connection, item, update)

    def store_computed(stored: Item) -> None:
        if sidecar:
            catalogue.set_sidecar(connection, stored.pk, *sidecar)
        if content:
            contents.store_computed(connection, locked, stored, content)
        if restored:
            tags.set_machine(connection, stored.pk, restored)
            items.change(connection, locked, stored.pk)

    after = _revised(before or State(update.id, _NO_CONTENT), update)
    if not (content or restored or sidecar):
        return Step(item, before, after, None, update.waited)
    return Step(item, before, after, store_computed, update.waited)


def _new_sidecar(
    connection: Connection, item: Item | None, update: Update
) -> tuple[str, bytes] | None:
    if item and update.sidecar and (known := catalogue.origins(connection, [item.pk]).get(item.pk)):
        return None if (known.sidecar_suffix, known.sidecar) == update.sidecar else update.sidecar
    return update.sidecar


def _revised(before: State, update: Update) -> State:
    statements, files = before.statements, {file.source: file for file in before.files}
    if file := update.file:
        files.pop(update.former_source or file.source, None)
        # No sync may withdraw what an unknown source said, until an import confirms it.
        if update.former_source and update.former_source != UNKNOWN:
            statements = revision.relabel(statements, update.former_source, file.source)
        files[file.source] = file
    for said in update.said:
        statement = revision.without_echoes(statements, said.statement, said.echoes)
        if said.complete:
            statements = revision.restate(statements, statement, said.unread)
        else:
            statements = revision.amend(statements, statement)
    after = State(
        update.id,
        _content(before, update),
        statements,
        list(files.values()),
        update.file_name or before.file_name,
        before.tag_order,
    )
    return after.with_reachable_original()


def _content(before: State, update: Update) -> dict[str, Any]:
    """For the same bytes, a stored original is never given up for one in a folder, or for none."""
    columns, content = dict(before.content), update.content
    if content is None:
        return columns
    location = update.file.location if update.file else None
    is_stored = "original" in content.stored_files
    if columns["sha256"] != content.sha256 or is_stored or not columns["has_original"]:
        columns |= {"source_path": location, "has_original": is_stored or location is not None}
    return columns | content.columns | {"sha256": content.sha256}


def _restored_tags(
    connection: Connection,
    locked: Collection,
    item: Item | None,
    content: Content | None,
    exported: Sequence[MachineTag],
) -> list[MachineTag]:
    """An export's machine tags come back, unless the collection's own trained model has spoken."""
    if not exported:
        return []
    current = (content.tags if content else None) or []
    if item and not content:
        current = tags.machine(connection, [item.pk]).get(item.pk, [])
    # An export with a minimum confidence must not cost its own collection the other tags.
    models = {tag.model for tag in exported}
    kept = [tag for tag in current if tag.model in models]
    has_all = kept == current and {tag.key for tag in exported} <= {tag.key for tag in kept}
    return [] if has_all or (current and locked.model_version) else [*kept, *exported]
