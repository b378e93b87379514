"""Stores an import's changes a batch at a time. In a dry run it only works out what they do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from tagbridge.db import collections, items
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.db.provenance import waiting
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.services.ingest import content as contents
from tagbridge.services.ingest import updates
from tagbridge.services.ingest.rows import Row
from tagbridge.services.ingest.updates import Update
from tagbridge.services.library import ids
from tagbridge.services.library.history import states, writing
from tagbridge.services.library.history.states import State
from tagbridge.services.library.history.writing import Author, Step, Writer
from tagbridge.services.library.reports import Line, Report
from tagbridge.services.library.statements import revision
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.planning.lapsing import Part
from tagbridge.services.transfer.importing.planning.matching import Match
from tagbridge.services.transfer.importing.requests import Options

_CHANGES_IN_A_STEP = 4
_NEW_PICTURES_IN_A_TRANSACTION = 8


@dataclass
class Change:
    """All that an import has for one picture."""

    pk: int | None
    update: Update
    """With an empty id, the picture keeps its own."""
    match: Match | None = None
    gone: bool = False
    rows: list[Row] = field(default_factory=list)
    waited_pks: list[int] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


@dataclass
class Effect:
    change: Change
    id: str
    step: Step | None = None
    """None if the picture has been deleted meanwhile, or the change was refused."""
    error: str | None = None
    kept: State | None = None
    """The picture after a plain import."""
    synced: State | None = None
    """The picture after a sync. None if a sync removes it."""


_Describe = Callable[[Effect], Iterable[Line]]


@dataclass
class Applier:
    context: Context
    collection: Collection
    author: Author
    options: Options
    source: str
    scope: set[Part]
    moving: set[int]
    """The pictures that are still to get another id."""
    report: Report

    def apply(self, changes: Sequence[Change], describe: _Describe) -> list[Effect]:
        """The report's lines are stored in the same transaction as the changes."""
        if not self.options.dry_run and any(change.update.content for change in changes):
            parts = chunks(changes, _NEW_PICTURES_IN_A_TRANSACTION)
            return [effect for part in parts for effect in self._store_pictures(part, describe)]
        if (effects := self._without_writing(changes)) is not None:
            self.report.note(line for effect in effects for line in describe(effect))
            return effects
        effects, turns = [], self.context.database.turns(changes, _CHANGES_IN_A_STEP)
        while turns.remain:
            with contents.writing(self.context, self.collection.pk, self.author, []) as writer:
                for step in turns.take(writer.connection):
                    effects += self._store(writer, step, describe)
        return effects

    def _without_writing(self, changes: Sequence[Change]) -> list[Effect] | None:
        """The effects, or None as soon as one of them has to be stored."""
        effects = []
        with self.context.database.read() as connection:
            collection = collections.get(connection, self.collection.pk)
            for effect in self._effects(connection, collection, changes, None):
                if not self.options.dry_run and effect.step and effect.step.changes_anything:
                    return None
                effects.append(effect)
        return effects

    def _store_pictures(self, changes: Sequence[Change], describe: _Describe) -> list[Effect]:
        batch = [change.update.content for change in changes if change.update.content]
        with contents.writing(self.context, self.collection.pk, self.author, batch) as writer:
            return self._store(writer, changes, describe)

    def _store(
        self, writer: Writer, changes: Sequence[Change], describe: _Describe
    ) -> list[Effect]:
        effects = list(self._effects(writer.connection, writer.locked, changes, writer))
        lines = [line for effect in effects for line in describe(effect)]
        self.report.store(writer.connection, lines)
        return effects

    def _effects(
        self,
        connection: Connection,
        collection: Collection,
        changes: Sequence[Change],
        writer: Writer | None,
    ) -> Iterator[Effect]:
        found = items.by_pk(connection, [change.pk for change in changes if change.pk])
        stored = {item.pk: item for item in found}
        before = states.load(self.context, connection, found)
        for change in changes:
            item, state = stored.get(change.pk or 0), before.get(change.pk or 0)
            if change.pk and not (item and state):
                yield Effect(change, change.update.id)
                continue
            update = replace(change.update, id=change.update.id or (state.id if state else ""))
            if writer and (state is None or state.id != update.id):
                item, state, update = self._claim_id(writer, item, state, update)
            effect = self._effect(change, updates.step(connection, collection, item, state, update))
            if writer and effect.step:
                writer.save(effect.step)
                waiting.remove(connection, change.waited_pks)
                self.moving.discard(change.pk or 0)
            yield effect

    def _claim_id(
        self, writer: Writer, item: Item | None, state: State | None, update: Update
    ) -> tuple[Item | None, State | None, Update]:
        """The id's holder is about to move, or it has arrived since the plan was made."""

        def holder(id: str) -> Item | None:
            return items.find(writer.connection, writer.locked.pk, "image", id)

        if (other := holder(update.id)) is None:
            return item, state, update
        if other.pk in self.moving:
            ids.park(writer, other)
            return item, state, update
        theirs = states.load(self.context, writer.connection, [other])[other.pk]
        if item is None and update.content and update.content.sha256 == other.sha256:
            return other, theirs, update
        return item, state, replace(update, id=ids.free(update.id, lambda id: bool(holder(id))))

    def _effect(self, change: Change, step: Step) -> Effect:
        kept = step.after
        assert kept is not None
        synced = self._withdrawn(kept, change.gone)
        after = synced if self.options.sync else kept
        try:
            if after and (step.before is None or not step.before.is_same(after)):
                writing.check_limits(after, self.context.settings)
        except (InvalidInputError, TooLargeError) as error:
            return Effect(change, kept.id, error=str(error))
        return Effect(change, kept.id, replace(step, after=after), None, kept, synced)

    def _withdrawn(self, state: State, gone: bool) -> State | None:
        own_files = {(self.source, "file"), (self.source, "sidecar")} if gone else set()
        statements = revision.withdraw(
            state.statements,
            lambda one: (one.source, one.layer) in (self.scope if one.lapsed else own_files),
        )
        files = [file for file in state.files if not (gone and file.source == self.source)]
        if gone and not files:
            return None
        if not gone and len(statements) == len(state.statements):
            return state
        sha256, is_stored = state.content["sha256"], state.content["source_path"] is None
        if gone and not is_stored and all(file.sha256 != sha256 for file in files):
            # The others hold an older scan. Their next import must take it for a changed file.
            files = [replace(file, sha256="", fingerprint="") for file in files]
        return replace(state, statements=statements, files=files)
