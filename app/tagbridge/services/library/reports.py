"""A job's report: each file, row or picture that needs a word, with the reason."""

import codecs
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from tagbridge.db import jobs as job_rows
from tagbridge.db.provenance import reports
from tagbridge.db.provenance.reports import Line as Line
from tagbridge.formats.exports.common import csv_lines, guard
from tagbridge.jobs.run import Run, storable
from tagbridge.schemas.reports import Outcome, ReportLine
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context

_LINES_IN_A_STEP = 250


class Report:
    """Written as the job goes, so that it is true of a job that was cancelled or killed too."""

    def __init__(self, context: Context, run: Run) -> None:
        self._database, self._job_pk = context.database, run.job.pk
        with self._database.write() as connection:
            reports.restart(connection, self._job_pk)

    def store(self, connection: Connection, lines: Iterable[Line]) -> None:
        """Lines about changes, in the transaction that makes those."""
        reports.add(connection, self._job_pk, _storable(lines), lasting=True)

    def note(self, lines: Iterable[Line]) -> None:
        """Lines about things that were not changed."""
        turns = self._database.turns(_storable(lines), _LINES_IN_A_STEP)
        while turns.remain:
            with self._database.write() as connection:
                for step in turns.take(connection):
                    reports.add(connection, self._job_pk, step, lasting=False)


def lines(context: Context, job_id: str) -> list[Line]:
    """The failures first."""
    jobs.get(context, job_id)
    with context.database.read() as connection:
        if (job := job_rows.find(connection, job_id)) is None:
            return []
        failures = job_rows.errors(connection, job, None)
        others = reports.of_job(connection, job.pk)
    return list(
        dict.fromkeys([*(Line(item, "failed", cause) for item, cause in failures), *others])
    )


def outcomes(context: Context, job_id: str, limit: int) -> list[Outcome]:
    """The report by outcome, each with its first lines."""
    grouped: dict[str, list[Line]] = {}
    for line in lines(context, job_id):
        grouped.setdefault(line.outcome, []).append(line)
    return [
        Outcome(
            outcome=outcome,
            count=len(group),
            lines=[ReportLine(item=line.item, detail=line.detail) for line in group[:limit]],
        )
        for outcome, group in grouped.items()
    ]


def as_csv(report: Iterable[Line]) -> bytes:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    rows = ([guard(cell) for cell in row] for row in (Line._fields, *report))
    return codecs.BOM_UTF8 + csv_lines(rows)


def _storable(given: Iterable[Line]) -> Sequence[Line]:
    return [Line(*map(storable, line)) for line in given]
