"""The parts of an import that belong to no picture: rows that must wait, and documents."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from tagbridge.db.collections import Collection
from tagbridge.db.provenance import waiting
from tagbridge.db.provenance.waiting import WaitingRow
from tagbridge.errors import InvalidInputError
from tagbridge.formats.catalogue import Catalogue
from tagbridge.formats.records import DocumentRecord
from tagbridge.schemas.items import NewDocument
from tagbridge.services.ingest import content as contents
from tagbridge.services.ingest import documents, rows
from tagbridge.services.ingest.rows import Row
from tagbridge.services.library import checks
from tagbridge.services.library.history.writing import Author
from tagbridge.services.library.reports import Line, Report
from tagbridge.services.library.statements.gathering import Gatherer
from tagbridge.services.runtime import model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.opening import FILE_FAULTS
from tagbridge.services.transfer.importing.planning.lapsing import Part
from tagbridge.services.transfer.importing.progress import Progress
from tagbridge.services.transfer.importing.requests import Options
from tagbridge.services.transfer.importing.sources import Table

_ROWS_IN_A_STEP = 50


@dataclass(frozen=True)
class Leftovers:
    context: Context
    collection: Collection
    author: Author
    options: Options
    report: Report
    progress: Progress

    def keep_waiting(
        self,
        unplaced: Sequence[Row],
        scope: set[Part],
        gatherer: Gatherer,
        used: set[int],
    ) -> int:
        """Returns how many rows wait. A sync drops the source's waiting rows that it has lost.

        `used` are the keys of the waiting rows that have found their picture in this import.
        """
        found = (self._checked(row, gatherer) for row in unplaced)
        wanted = {_identity(row): row for row in found if row}
        stored = self._stored(scope, used)
        known = {_identity(row) for row in stored.values()}
        stale = [pk for pk, row in stored.items() if _identity(row) not in wanted]
        stale = stale if self.options.sync else []
        detail = "No picture has this name. The row is applied when one arrives."
        self.report.note(Line(row.reference, "waiting", detail) for row in wanted.values())
        detail = "The source no longer has this row, which waited for its picture."
        lost = {stored[pk].reference for pk in stale} - {row.reference for row in wanted.values()}
        self.report.note(Line(reference, "withdrawn", detail) for reference in sorted(lost))
        if not self.options.dry_run:
            new = [row for identity, row in wanted.items() if identity not in known]
            self._write([*((pk, stored[pk]) for pk in stale), *((None, row) for row in new)])
        return len(wanted)

    def store_documents(self, catalogues: Sequence[tuple[Table, Catalogue]]) -> int:
        return sum(
            self._store_document(document, table.source)
            for table, catalogue in catalogues
            for document in catalogue.documents
        )

    def _checked(self, row: Row, gatherer: Gatherer) -> WaitingRow | None:
        """Faults are reported now, and not only on the day when the picture arrives."""
        problems, stored = rows.read(row, gatherer)[0].problems, None
        try:
            stored = row.to_waiting()
        except InvalidInputError as error:
            problems.append(str(error))
        self.progress.rows_partly_read([(row, problem) for problem in problems])
        self.progress.row_ended(failed=bool(problems))
        return stored

    def _stored(self, scope: set[Part], used: set[int]) -> dict[int, WaitingRow]:
        names = {name for name, _ in scope}
        with self.context.database.read() as connection:
            every = waiting.references(connection, self.collection.pk)
            found = waiting.by_pk(connection, [pk for pk, name, _ in every if name in names])
        return {
            pk: row
            for pk, row in found.items()
            if pk not in used and (row.source, rows.layer_of(row.sidecar)) in scope
        }

    def _write(self, changes: Sequence[tuple[int | None, WaitingRow]]) -> None:
        """A row with a key is removed, and one without is added."""
        turns = self.context.database.turns(changes, _ROWS_IN_A_STEP)
        while turns.remain:
            self.progress.check()
            with contents.writing(self.context, self.collection.pk, self.author, []) as writer:
                for step in turns.take(writer.connection):
                    added = [row for pk, row in step if pk is None]
                    removed = {pk: row for pk, row in step if pk is not None}
                    waiting.remove(writer.connection, list(removed))
                    waiting.add(writer.connection, self.collection.pk, added)
                    writer.record_waiting(added, list(removed.values()))

    def _store_document(self, document: DocumentRecord, source: str) -> bool:
        context, collection = self.context, self.collection
        human = [tag.tag for tag in document.tags if tag.source == "human"]
        try:
            checks.check_text(document.title + document.text + "".join(human), "The document")
            new = NewDocument(title=document.title, text=document.text, tags=human)
            state = documents.checked(context, collection, document.id, new, source)
            if not self.options.dry_run:
                model_change.usable_tagger(
                    context, collection, timeout=None, progress=lambda *_: self.progress.check()
                )
                documents.store(context, collection, state, self.author)
        except FILE_FAULTS as error:
            self.progress.fail([(document.id, str(error))])
            self.progress.row_ended(failed=True)
            return False
        self.progress.row_ended(failed=False)
        return True


def _identity(row: WaitingRow) -> tuple[str, str, bytes | None]:
    return row.source, json.dumps(row.record), row.sidecar
