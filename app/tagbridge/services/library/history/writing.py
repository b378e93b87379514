"""Stores the step from one state of an item to the next, and records it in the history."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import catalogue, features, field_values, garbage, items, jobs, tags
from tagbridge.db.access import public
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.provenance import history, snapshots, source_files, statements
from tagbridge.db.provenance.waiting import WaitingRow
from tagbridge.services.library import checks, reindexing
from tagbridge.services.library.history.states import State, difference
from tagbridge.services.library.statements import claims, revision
from tagbridge.services.runtime.context import Context
from tagbridge.settings import Settings
from tagbridge_models.taggers.registry import TAGGERS

_NOTHING = State("")


@dataclass(frozen=True)
class Author:
    actor: str
    job_id: str | None = None


@dataclass(frozen=True)
class Step:
    """`item` and `before` are None for a new item, and `after` is None for one that is removed."""

    item: Item | None
    before: State | None
    after: State | None
    store_computed: Callable[[Item], None] | None = None
    """Writes the item's new machine tags or features."""
    waited: Sequence[WaitingRow] = ()
    """The waiting rows that the step used up."""

    @property
    def changes_anything(self) -> bool:
        if self.before is None or self.after is None:
            return self.before is not self.after
        return bool(self.store_computed or self.waited) or not self.before.is_same(self.after)


@dataclass
class Writer:
    """Writes within one transaction. Afterwards, pass `notes` to `files.sweep`."""

    context: Context
    connection: Connection
    locked: Collection
    author: Author
    notes: list[int] = field(default_factory=list)
    """About stored files that may have lost their last user."""
    last_event: int | None = None
    _jobs: set[str] = field(default_factory=set)

    def save(self, step: Step, action: str | None = None) -> Item | None:
        """The item afterwards. If it would pass a limit, this raises before writing anything."""
        if not step.changes_anything:
            return step.item
        if step.after:
            check_limits(step.after, self.context.settings)
        old, new = difference(step.before or _NOTHING, step.after or _NOTHING)
        undo = self._undo_data(step)
        item = step.item
        if step.after:
            item = self._write(step, step.after, visible=bool(new))
        assert item is not None
        if new or step.store_computed or _is_worth_undoing(step):
            self._record(step, item, (old, new), undo, action)
        if step.after is None:
            items.remove(self.connection, self.locked, item)
            history.reassign(self.connection, item.pk, -(self.last_event or 0))
            return None
        return item

    def delete(self, item: Item) -> None:
        """Remove an item for good. Its events stay listed, but cannot be undone."""
        events = [event.pk for event in history.undoable_of_item(self.connection, item.pk)]
        self.release(history.close(self.connection, events) | set(filter(None, [item.sha256])))
        items.remove(self.connection, self.locked, item)
        self._add_event(item_pk=item.pk, item_id=item.id, action="delete", listed=True, before={})
        history.reassign(self.connection, item.pk, None)

    def restore_computed(self, item: Item, snapshot: Mapping[str, Any]) -> None:
        """Put back an item's tags and features. Jobs renew those that are out of date by now."""
        snapshots.restore(self.connection, snapshot, item.pk)
        if not TAGGERS[self.locked.tagger].uses_embedding:
            return
        # If the current model is not known here, the retagging job finds out what to replace.
        current = self.context.models.embedder.known_identity()
        if model := features.model_of(self.connection, item.pk):
            if model != current:
                self._jobs.add("retag")
            if item.kind == "image" and not features.cells(self.connection, [item.pk], model):
                self._jobs.add("cells")

    def record_waiting(self, added: Sequence[WaitingRow], removed: Sequence[WaitingRow]) -> None:
        """Note a change to the waiting rows, so that undoing the job reverses it."""
        if added or removed:
            undo = {"added_rows": _rows_json(added), "removed_rows": _rows_json(removed)}
            self._add_event(item_id="", action="wait", listed=False, undo=undo)

    def enqueue_tagging(self) -> list[str]:
        """Jobs for saved items whose tags or features are missing or out of date."""
        return [jobs.enqueue(self.connection, self.locked.pk, kind) for kind in sorted(self._jobs)]

    def release(self, hashes: set[str]) -> None:
        self.notes += (garbage.note(self.connection, self.locked.pk, one) for one in sorted(hashes))

    def _undo_data(self, step: Step) -> dict[str, Any]:
        undo: dict[str, Any] = {
            "before": step.before and step.before.to_json(),
            "after": step.after and step.after.to_json(),
            "removed_rows": _rows_json(step.waited),
        }
        if step.item and (step.store_computed or step.after is None):
            undo["computed"] = snapshots.take(self.connection, step.item.pk)
            undo["created_at"] = step.item.created_at.isoformat()
        return undo

    def _record(
        self,
        step: Step,
        item: Item,
        shown: tuple[dict[str, Any], dict[str, Any]],
        undo: dict[str, Any],
        action: str | None,
    ) -> None:
        old, new = shown
        was, now = (state.content if state else {} for state in (step.before, step.after))
        loses_files = was.get("sha256") != now.get("sha256") or _stores(was) > _stores(now)
        self._add_event(
            item_pk=item.pk,
            item_id=item.id,
            action=action or _action(step, new),
            listed=bool(new),
            before=old if step.before else None,
            after=new if step.after else None,
            undo=undo,
            kept_sha256=was.get("sha256") if loses_files else None,
        )

    def _add_event(self, **values: Any) -> None:
        owner = {"collection_pk": self.locked.pk, **vars(self.author)}
        self.last_event = history.add(self.connection, **owner, **values)

    def _write(self, step: Step, after: State, *, visible: bool) -> Item:
        connection, locked, before = self.connection, self.locked, step.before or _NOTHING
        old, new = before.description, after.description
        columns = {**after.content, "file_name": after.file_name, "missing": after.missing}
        columns |= {"category": new.category, "metadata": new.metadata}
        if step.item is None:
            item = items.create(connection, locked, id=after.id, **columns)
        else:
            if after.id != before.id:
                items.rename(connection, locked, step.item, after.id)
            if claims.same(old.metadata, new.metadata):
                del columns["metadata"]  # It keeps the order of its keys.
            visible |= old.private != new.private  # The read key sees that change.
            item = items.change(connection, locked, step.item.pk, visibly=visible, **columns)
        item = public.mark(connection, locked, step.item, item)
        if not revision.identical(before.statements, after.statements):
            statements.replace(connection, locked.pk, item.pk, after.statements)
            if not after.statements:
                catalogue.forget_said(connection, item.pk)
        if set(before.files) != set(after.files):
            source_files.replace(connection, locked.pk, item.pk, after.files)
        if old.decisions != new.decisions:
            tags.set_decisions(connection, locked, item.pk, new.decisions)
        if not claims.same(_searchable(before), _searchable(after)):
            field_values.replace(connection, [(item, new.private)])
            reindexing.reindex(connection, locked, item, new)
        if step.store_computed:
            step.store_computed(item)
            (item,) = items.by_pk(connection, [item.pk])
            if item.generation != locked.generation:
                self._jobs.add("tag" if item.status == "pending" else "retag")
        return item


def check_limits(state: State, settings: Settings) -> None:
    for rejected in (False, True):
        checks.check_tag_count(len(state.description.tags(rejected=rejected)), settings)
    checks.check_metadata(state.description.metadata, settings)


def _is_worth_undoing(step: Step) -> bool:
    """False if a file has only been touched, or is found in another place under the same name."""
    before, after = step.before or _NOTHING, step.after or _NOTHING
    sources = [{file.source for file in state.files} for state in (before, after)]
    return (
        bool(step.waited)
        or sources[0] != sources[1]
        or not revision.identical(before.statements, after.statements)
    )


def _action(step: Step, changed: dict[str, Any]) -> str:
    if step.before is None or step.after is None:
        return "add" if step.after else "remove"
    for name, action in (("id", "move"), ("sha256", "replace"), ("missing", "mark")):
        if name in changed:
            return action
    return "edit"


def _stores(content: Any) -> bool:
    return bool(content.get("has_original")) and content.get("source_path") is None


def _searchable(state: State) -> list[Any]:
    description = state.description
    texts = state.id, state.file_name, state.content.get("title"), state.content.get("text")
    return [texts, description.metadata, description.paths, sorted(description.private)]


def _rows_json(rows: Sequence[WaitingRow]) -> list[dict[str, Any]]:
    return [snapshots.to_json(vars(row)) for row in rows]
