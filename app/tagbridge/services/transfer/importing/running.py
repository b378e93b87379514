"""The import job: read the source, plan the difference, apply the plan."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from tagbridge.courtesy import giving_way
from tagbridge.db import collections, vocabulary
from tagbridge.db.provenance.source_files import StoredPicture
from tagbridge.db.provenance.statements import Statement
from tagbridge.jobs.run import PASSING_TROUBLE, Interrupted, Run
from tagbridge.services.ingest import rows
from tagbridge.services.ingest.rows import Row
from tagbridge.services.ingest.updates import Said, Update
from tagbridge.services.library.history import undoing
from tagbridge.services.library.history.writing import Author
from tagbridge.services.library.reports import Line, Report
from tagbridge.services.library.statements.gathering import Gatherer
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing import mending, sources
from tagbridge.services.transfer.importing.applying import Applier, Change
from tagbridge.services.transfer.importing.copies import CopyFinder
from tagbridge.services.transfer.importing.leftovers import Leftovers
from tagbridge.services.transfer.importing.memory import no_full_collections, set_aside
from tagbridge.services.transfer.importing.outcomes import IMAGE_COUNTS, Outcomes
from tagbridge.services.transfer.importing.planning import heirs, lapsing
from tagbridge.services.transfer.importing.planning.comparing import Comparer
from tagbridge.services.transfer.importing.planning.joining import Joiner, Target, target_of
from tagbridge.services.transfer.importing.planning.matching import Plan, Planner
from tagbridge.services.transfer.importing.progress import Progress
from tagbridge.services.transfer.importing.reading import Read, Reader
from tagbridge.services.transfer.importing.requests import Options
from tagbridge.services.transfer.importing.sources import Source

_CHANGES_IN_A_TRANSACTION = 100


def run_import(context: Context, run: Run) -> Mapping[str, Any]:
    with _discarding_upload(context, run), ExitStack() as resources:
        with no_full_collections(), giving_way(context.capacity.traffic):
            planned = _Import(context, run, sources.read(context, run.job.payload, resources))
            resources.enter_context(set_aside(planned.size))
        return planned.apply()


@contextmanager
def _discarding_upload(context: Context, run: Run) -> Iterator[None]:
    """An upload is kept only while its job will run again. `jobs.cancel` deletes it too."""
    key = run.job.payload.get("upload")
    try:
        yield
    except (Interrupted, *PASSING_TROUBLE):
        key = None
        raise
    finally:
        if key:
            with suppress(*PASSING_TROUBLE):
                context.storage.delete(key)


class _Import:
    def __init__(self, context: Context, run: Run, source: Source) -> None:
        """Makes the whole plan, so that a wrong catalogue stops the job before any change."""
        self.context, self.run, self.source = context, run, source
        self.options = options = Options.of(run.job.payload)
        with context.database.read() as connection:
            self.collection = collection = collections.get(connection, run.job.collection_pk)
        self.comparer, self.files = Comparer(context), Plan()
        if source.listing:
            self.files = Planner(
                context, collection, source.name, source.listing, options, self.comparer
            ).plan()
        self.joined = Joiner(context, collection, source, self.files, options).join()
        with context.database.read() as connection:
            self.lapses = lapsing.find(connection, collection.pk, source, self.joined)
            self.heirs = heirs.find(context, connection, collection.pk, self.files)
        if options.sync:
            lapsing.check_sync(source, self.files, self.joined, self.lapses)
        thesaurus = context.models.thesaurus(collection)
        self.gatherer = Gatherer(context.settings, thesaurus, options.keywords)
        self.author, self.report = Author(options.actor, run.job.id), Report(context, run)
        moving = {match.stored.pk for match in self.files.matches if match.stored and match.moves}
        moving |= self.files.displaced.keys()
        self.applier = Applier(
            context,
            collection,
            self.author,
            options,
            source.name,
            self.lapses.scope,
            moving,
            self.report,
        )
        self.outcomes = Outcomes(options.sync)
        self.progress = Progress(run, source, self.joined)

    @property
    def size(self) -> int:
        return len(self.files.matches) + len(self.joined.rows) + len(self.joined.unmatched)

    def apply(self) -> dict[str, Any]:
        skipped = [Line(id, "skipped", why) for id, why in self.source.skipped]
        self.report.note([*skipped, *self.joined.lines])
        self.progress.pictures_done(self.files.unchanged)
        self.outcomes.images["unchanged"] = self.files.unchanged
        # A gone picture whose name a moved one takes must give up its id first.
        gone, displaced = self.files.gone, self.files.displaced
        self._apply_all(self._gone(one) for one in gone if one.pk in displaced)
        if not self.options.dry_run:
            mending.mend(self.context, self.run, self.source, self.files)
        self._apply_files()
        self._apply_all(self._gone(one) for one in gone if one.pk not in displaced)
        others = dict.fromkeys([*self.joined.rows, *self.lapses.pictures, *self.heirs])
        self._apply_all(Change(pk, Update("")) for pk in others if isinstance(pk, int))
        waiting_count, documents = self._apply_leftovers()
        if not self.options.dry_run:
            self._record_uris()
            undoing.expire(self.context, self.collection.pk)
        self.progress.finish()
        return self._result(waiting_count, documents)

    def _apply_leftovers(self) -> tuple[int, int]:
        """Returns how many rows wait, and how many documents were stored."""
        joined = self.joined
        rest = Leftovers(
            self.context, self.collection, self.author, self.options, self.report, self.progress
        )
        # Rows that are still in the plan are those of new pictures that failed.
        unplaced = [*joined.unmatched, *(row for found in joined.rows.values() for row in found)]
        waiting_count = rest.keep_waiting(
            self.progress.unplaced(unplaced),
            self.lapses.scope,
            self.gatherer,
            set(joined.waiting_rows),
        )
        return waiting_count, rest.store_documents(joined.catalogues)

    def _apply_files(self) -> None:
        reader = Reader(
            self.context,
            self.run,
            self.source,
            self.files,
            self.options,
            self.gatherer,
            self.comparer,
        )
        copies = CopyFinder(self.context, self.collection, self.files)
        for batch in reader.batches():
            with ExitStack() as resources:
                for read in batch:
                    resources.enter_context(read.resources)
                self._apply(
                    [self._of_file(read, read.update, copies) for read in batch if read.update]
                )
            self.progress.pictures_failed(sum(read.update is None for read in batch))
            for read in batch:
                self.progress.fail(read.errors)
            if not self.options.dry_run:
                copies.forget_stored()

    def _of_file(self, read: Read, update: Update, copies: CopyFinder) -> Change:
        match = read.match
        lines = read.lines
        if update.content and (copied := copies.lines(match, update.content)) and not match.stored:
            lines += copied
        return Change(match.stored.pk if match.stored else None, update, match, lines=lines)

    def _gone(self, picture: StoredPicture) -> Change:
        file = replace(picture.file, source=self.source.name, missing=True)
        former = None if picture.file.source == file.source else picture.file.source
        update = Update(self.files.displaced.get(picture.pk, ""), file, former)
        return Change(picture.pk, update, gone=True)

    def _apply_all(self, changes: Iterable[Change]) -> None:
        rest = iter(changes)
        while batch := list(islice(rest, _CHANGES_IN_A_TRANSACTION)):
            self._apply(batch)

    def _apply(self, changes: list[Change]) -> None:
        if not changes:
            return
        for change in changes:
            self._add_rows(change, target_of(change.match) if change.match else change.pk or 0)
        for effect in self.applier.apply(changes, self.outcomes.describe):
            change = effect.change
            if effect.error:
                self.progress.fail([(effect.id, effect.error)])
            if change.match and effect.error:
                self.progress.pictures_failed(1)
            elif change.match:
                self.progress.pictures_done(1)
            if effect.step and effect.step.after is None:
                self.joined.unmatched += change.rows
            else:
                self.progress.rows_placed(change.rows, failed=bool(effect.error))

    def _add_rows(self, change: Change, target: Target) -> None:
        """A picture gets one change in all, so its rows join the first one that comes."""
        update, joined = change.update, self.joined
        change.rows, change.waited_pks = joined.rows.pop(target, []), joined.waited.pop(target, [])
        self.progress.rows_partly_read(rows.add_to(update, change.rows, self.gatherer))
        if change.waited_pks:
            self._add_waiting_rows(change)
        if isinstance(target, str):
            return
        for name, layer in self.lapses.pictures.pop(target, ()):
            update.said.append(Said(Statement(name, layer, {})))
        for inherited in self.heirs.pop(target, ()):
            update.said.append(Said(inherited.statement, complete=False))
            detail = f"People's edits are copied to the identical file {inherited.heir_id!r}."
            change.lines.append(Line(inherited.from_id, "inherited", detail))

    def _add_waiting_rows(self, change: Change) -> None:
        """A catalogue's row of today takes the place of its row that waited."""
        update, known = change.update, self.joined.waiting_rows
        update.waited = [known[pk] for pk in change.waited_pks if pk in known]
        current = {(row.source, row.layer) for row in change.rows}
        earlier = [Row.from_waiting(row) for row in update.waited]
        earlier = [row for row in earlier if (row.source, row.layer) not in current]
        for row, problem in rows.add_to(update, earlier, self.gatherer):
            change.lines.append(Line(row.record.id, "left out", problem))
        for row in earlier:
            if row.record.id != update.id:
                detail = f"The waiting row {row.record.id!r} of {row.source} fits it."
                change.lines.append(Line(update.id, "matched", detail))
        change.rows = [*earlier, *change.rows]

    def _record_uris(self) -> None:
        uris = {
            tag.tag: tag.uri
            for _, catalogue in self.joined.catalogues
            for record in (() if catalogue.is_export else catalogue.records)
            for tag in record.tags
            if tag.uri
        }
        if uris:
            with self.context.database.write() as connection:
                locked = collections.lock(connection, self.collection.pk)
                vocabulary.add_uris(connection, locked, uris)

    def _result(self, waiting_count: int, documents: int) -> dict[str, Any]:
        lapsed = {kind: self.outcomes.lapsed[kind] for kind in ("tags", "fields")}
        nothing = dict.fromkeys(lapsed, 0)
        return {
            "images": {name: self.outcomes.images[name] for name in IMAGE_COUNTS},
            "rows": {"matched": self.progress.matched_rows, "waiting": waiting_count},
            "described": self.outcomes.described,
            "withdrawn": lapsed if self.options.sync else nothing,
            "no_longer_stated": nothing if self.options.sync else lapsed,
            "documents": documents,
            "catalogues": [
                {"name": table.name, "id_column": read.id_column, "tags_column": read.tags_column}
                for table, read in self.joined.catalogues
            ],
            "ignored_files": self.source.ignored,
        }
