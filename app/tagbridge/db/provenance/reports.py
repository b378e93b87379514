"""The lines of a job's report."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from tagbridge.db import tables as t

_LINES = t.report_lines.c


class Line(NamedTuple):
    item: str
    outcome: str
    detail: str


def add(connection: Connection, job_pk: int, lines: Sequence[Line], *, lasting: bool) -> None:
    """A lasting line tells of a stored change, which a second run of the job would not see."""
    if lines:
        rows = [{**line._asdict(), "job_pk": job_pk, "lasting": lasting} for line in lines]
        connection.execute(insert(t.report_lines), rows)


def restart(connection: Connection, job_pk: int) -> None:
    """Drop the lines that a new run of the job will write again."""
    connection.execute(delete(t.report_lines).where(_LINES.job_pk == job_pk, ~_LINES.lasting))


def of_job(connection: Connection, job_pk: int) -> list[Line]:
    query = select(_LINES.item, _LINES.outcome, _LINES.detail).where(_LINES.job_pk == job_pk)
    return [Line(*row) for row in connection.execute(query.order_by(_LINES.pk))]
