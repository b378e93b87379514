"""The import job: read the source, plan the difference, apply the plan."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from tagbridge.db import collections, vocabulary
from tagbridge.db.provenance import statements
from tagbridge.db.provenance.source_files import StoredPicture
from tagbridge.db.provenance.statements import Layer, Statement
from tagbridge.errors import ConflictError
from tagbridge.jobs.run import PASSING_TROUBLE, Interrupted, Run
from tagbridge.services.ingest import rows
from tagbridge.services.ingest.rows import Row
from tagbridge.services.ingest.updates import Said, Update
from tagbridge.services.library.history import undoing
from tagbridge.services.library.history.writing import Author
from tagbridge.services.library.reports import Line, Report
from tagbridge.services.library.statements.gathering import Gatherer
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing import leftovers, sources
from tagbridge.services.transfer.importing.applying import Applier, Change
from tagbridge.services.transfer.importing.comparing import Comparer
from tagbridge.services.transfer.importing.copies import CopyFinder
from tagbridge.services.transfer.importing.joining import Joiner, Target, target_of
from tagbridge.services.transfer.importing.matching import Plan, Planner
from tagbridge.services.transfer.importing.outcomes import IMAGE_COUNTS, Outcomes
from tagbridge.services.transfer.importing.progress import Progress
from tagbridge.services.transfer.importing.reading import Read, Reader
from tagbridge.services.transfer.importing.requests import Options
from tagbridge.services.transfer.importing.sources import Source

_CHANGES_IN_A_TRANSACTION = 100


def run_import(context: Context, run: Run) -> Mapping[str, Any]:
    with _discarding_upload(context, run), ExitStack() as resources:
        return _Import(context, run, sources.read(context, run.job.payload, resources)).apply()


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
        self.scope = self._scope()
        self.silent = self._no_longer_described()
        if options.sync:
            self._check_that_the_source_is_there()
        thesaurus = context.models.thesaurus(collection)
        self.gatherer = Gatherer(context.settings, thesaurus, options.keywords)
        self.author, self.report = Author(options.actor, run.job.id), Report(context, run)
        moving = {match.stored.pk for match in self.files.matches if match.stored and match.moves}
        self.applier = Applier(
            *(context, collection, self.author, options, source.name, self.scope),
            moving | self.files.displaced.keys(),
            self.report,
        )
        self.outcomes = Outcomes(options.sync)
        self.progress = Progress(run, source, self.joined)

    def apply(self) -> dict[str, Any]:
        source, joined, options = self.source, self.joined, self.options
        self.report.note([*(Line(id, "skipped", why) for id, why in source.skipped), *joined.lines])
        self.progress.pictures_done(self.files.unchanged)
        self.outcomes.images["unchanged"] = self.files.unchanged
        displaced = [one for one in self.files.gone if one.pk in self.files.displaced]
        self._apply_all(map(self._gone, displaced))
        self._apply_files()
        self._apply_all(
            self._gone(one) for one in self.files.gone if one.pk not in self.files.displaced
        )
        described = [target for target in joined.rows if isinstance(target, int)]
        self._apply_all(Change(pk, Update("")) for pk in dict.fromkeys([*described, *self.silent]))
        rest = leftovers.Leftovers(
            self.context, self.collection, self.author, options, self.report, self.progress
        )
        # The rows of new pictures that failed wait for them to be mended.
        unplaced = [*joined.unmatched, *(row for found in joined.rows.values() for row in found)]
        waiting_count = rest.keep_waiting(
            self.progress.unplaced(unplaced), self.scope, self.gatherer, set(joined.waiting_rows)
        )
        documents = rest.store_documents(joined.catalogues)
        if not options.dry_run:
            self._record_uris()
            undoing.expire(self.context, self.collection.pk)
        self.progress.finish()
        return self._result(waiting_count, documents)

    def _scope(self) -> set[tuple[str, Layer]]:
        source = self.source
        scope: set[tuple[str, Layer]] = {(t.source, "catalogue") for t, _ in self.joined.catalogues}
        if source.listing:
            scope |= {
                (source.name, "file"),
                (source.name, "sidecar"),
                (source.name, "lone sidecar"),
            }
        if source.lost_table:
            packed = any(table.folder is not None for table in source.tables)
            scope -= {(source.name, "lone sidecar"), *[(source.name, "catalogue")] * packed}
        return scope

    def _no_longer_described(self) -> dict[int, list[tuple[str, Layer]]]:
        """The pictures with statements that lapse now or did earlier, and those that lapse now."""
        silent: dict[int, list[tuple[str, Layer]]] = {}
        with self.context.database.read() as connection:
            for name, layer in sorted(self.scope):
                scope = connection, self.collection.pk, name, layer
                for pk in statements.described_by(*scope, lapsed=True):
                    silent.setdefault(pk, [])
                if layer in ("file", "sidecar"):
                    continue
                for pk in statements.described_by(*scope, lapsed=False) - self.joined.unsure:
                    rows_now = self.joined.rows.get(pk, ())
                    if not any((row.source, row.layer) == (name, layer) for row in rows_now):
                        silent.setdefault(pk, []).append((name, layer))
        return dict(sorted(silent.items()))

    def _check_that_the_source_is_there(self) -> None:
        """An empty or unmounted folder, or the wrong file, must never empty a collection."""
        files, speaking = (
            self.files,
            {r.source for found in self.joined.rows.values() for r in found},
        )
        is_empty = not (files.matches or files.unchanged or speaking or self.joined.unmatched)
        lapsing = {name for scopes in self.silent.values() for name, _ in scopes}
        lost = sorted(lapsing - speaking - ({self.source.name} if files.found else set()))
        if self.source.listing and not files.found and (files.known or is_empty):
            lost = [self.source.name]
        if lost:
            raise ConflictError(
                f"The sync was refused, because none of the pictures of {lost[0]} was found in it. "
                "Nothing was changed. Check that the disk is mounted and the path is right."
            )

    def _apply_files(self) -> None:
        reader = Reader(
            *(self.context, self.run, self.source, self.files),
            *(self.options, self.gatherer, self.comparer),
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
        if update.content and match.stored is None:
            lines += copies.lines(match, update.content)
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
                name = change.match.entry if change.match else str(change.pk)
                name = change.rows[0].record.id if change.rows and not change.match else name
                self.progress.fail([(name, effect.error)])
            if change.match:
                (self.progress.pictures_failed if effect.error else self.progress.pictures_done)(1)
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
            update.waited = [w for pk in change.waited_pks if (w := joined.waiting_rows.get(pk))]
            earlier = [Row.from_waiting(row) for row in update.waited]
            current = {(row.source, row.layer) for row in change.rows}
            earlier = [row for row in earlier if (row.source, row.layer) not in current]
            problems = rows.add_to(update, earlier, self.gatherer)
            change.lines += [Line(row.record.id, "left out", why) for row, why in problems]
            change.lines += [
                Line(
                    update.id,
                    "matched",
                    f"The waiting row {row.record.id!r} of {row.source} fits it.",
                )
                for row in earlier
                if row.record.id != update.id
            ]
            change.rows = [*earlier, *change.rows]
        lapsing = self.silent.pop(target, []) if isinstance(target, int) else []
        update.said += [Said(Statement(name, layer, {})) for name, layer in lapsing]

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
            "withdrawn": lapsed if self.options.sync else nothing,
            "no_longer_stated": nothing if self.options.sync else lapsed,
            "documents": documents,
            "catalogues": [
                {"name": table.name, "id_column": read.id_column, "tags_column": read.tags_column}
                for table, read in self.joined.catalogues
            ],
            "ignored_files": self.source.ignored,
        }
