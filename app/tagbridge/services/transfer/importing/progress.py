"""An import's `done`, `failed` and `total`."""

from collections.abc import Iterable, Sequence

from tagbridge.jobs.run import Run
from tagbridge.services.ingest.rows import Row
from tagbridge.services.library.checks import MAX_ID_CHARS
from tagbridge.services.transfer.importing.planning.joining import Joined
from tagbridge.services.transfer.importing.sources import Source


class Progress:
    """It counts pictures, or rows if there are none. Every error is one more failed item."""

    def __init__(self, run: Run, source: Source, joined: Joined) -> None:
        self._run = run
        self._left = len(source.listing.pictures) if source.listing else 0
        self._counts_rows = not self._left
        if self._counts_rows:
            placed = {id(row) for found in joined.rows.values() for row in found}
            documents = sum(len(catalogue.documents) for _, catalogue in joined.catalogues)
            self._left = len(placed) + len(joined.unmatched) + documents
        self._done = self._failed = 0
        # Rows are told apart by identity: one row can describe a master and its copy.
        self._placed: dict[int, Row] = {}
        self._faulty: dict[int, Row] = {}
        self._join_errors = joined.errors
        self.fail(source.errors)

    @property
    def matched_rows(self) -> int:
        return len(self._placed)

    def pictures_done(self, count: int) -> None:
        self._advance(count, count)

    def pictures_failed(self, count: int) -> None:
        self._advance(0, count)

    def rows_placed(self, rows: Iterable[Row], *, failed: bool) -> None:
        for row in self.unplaced(rows):
            self.row_ended(failed=failed or id(row) in self._faulty)
            if not failed:
                self._placed[id(row)] = row

    def rows_partly_read(self, problems: Sequence[tuple[Row, str]]) -> None:
        new = [(row, cause) for row, cause in problems if id(row) not in self._faulty]
        self._faulty |= {id(row): row for row, _ in new}
        self.fail((row.record.id[:MAX_ID_CHARS], cause) for row, cause in new)

    def row_ended(self, *, failed: bool) -> None:
        if self._counts_rows:
            self._advance(not failed, 1)

    def unplaced(self, rows: Iterable[Row]) -> list[Row]:
        return list({id(row): row for row in rows if id(row) not in self._placed}.values())

    def fail(self, errors: Iterable[tuple[str, str]]) -> None:
        for item, cause in errors:
            self._failed += 1
            self._run.fail(item, cause)
        self._advance(0, 0)

    def check(self) -> None:
        self._run.check()

    def finish(self) -> None:
        self.fail(self._join_errors)
        self._advance(0, self._left)

    def _advance(self, done: int, ended: int) -> None:
        self._done, self._left = self._done + done, max(self._left - ended, 0)
        self._run.progress(self._done, self._done + self._failed + self._left)
