"""The jobs table. A running job has a lease, which its process must renew or lose the job."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    delete,
    func,
    insert,
    select,
    update,
)

from tagbridge.db import tables as t
from tagbridge.db.collections import LIVE
from tagbridge.db.types import now
from tagbridge.db.views import view_of

JobStatus: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]

LEASE = timedelta(seconds=10)
UNFINISHED = ("queued", "running")


@dataclass(frozen=True)
class Job:
    pk: int
    id: str
    collection_pk: int
    collection: str
    kind: str
    status: JobStatus
    done: int
    failed: int
    total: int | None
    error: str | None
    owner: str | None
    lease_until: datetime
    crashes: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    payload: dict[str, Any]
    result: dict[str, Any] | None


def enqueue(
    connection: Connection, collection_pk: int, kind: str, payload: Mapping[str, Any] | None = None
) -> str:
    """Return the id of a new job, or of an identical one that has not started."""
    c = t.jobs.c
    wanted = dict(payload or {})
    waiting = select(c.id, c.payload).where(
        c.collection_pk == collection_pk, c.kind == kind, c.status == "queued"
    )
    # The row lock stops a worker from starting the waiting job before this transaction commits, and
    # so missing the work that the transaction adds.
    for row in connection.execute(waiting.with_for_update()).all():
        if row.payload == wanted:
            return str(row.id)
    job_id = uuid.uuid4().hex
    moment = _clock(connection)
    counters = {"done": 0, "failed": 0, "crashes": 0, "created_at": moment, "lease_until": moment}
    row_values = {"collection_pk": collection_pk, "kind": kind, "payload": wanted, **counters}
    connection.execute(insert(t.jobs).values(id=job_id, status="queued", **row_values))
    return job_id


def find(connection: Connection, job_id: str) -> Job | None:
    row = connection.execute(_select(connection).where(t.jobs.c.id == job_id)).first()
    return None if row is None else Job(**row._mapping)


def status(connection: Connection, pk: int) -> JobStatus | None:
    found: JobStatus | None = connection.scalar(select(t.jobs.c.status).where(t.jobs.c.pk == pk))
    return found


def recent(
    connection: Connection,
    limit: int,
    collection_pk: int | None = None,
    statuses: Sequence[str] = (),
) -> list[Job]:
    query = _select(connection).order_by(t.jobs.c.pk.desc()).limit(limit)
    if collection_pk is not None:
        query = query.where(t.jobs.c.collection_pk == collection_pk)
    if statuses:
        query = query.where(t.jobs.c.status.in_(statuses))
    return [Job(**row._mapping) for row in connection.execute(query)]


def count_unfinished(connection: Connection, collection_pk: int | None = None) -> dict[str, int]:
    c = t.jobs.c
    query = select(c.status, func.count()).where(c.status.in_(UNFINISHED)).group_by(c.status)
    if collection_pk is not None:
        query = query.where(c.collection_pk == collection_pk)
    counts = {status: count for status, count in connection.execute(query).all()}  # noqa: C416
    return {status: counts.get(status, 0) for status in UNFINISHED}


def available(connection: Connection, kind: str | None = None) -> list[Job]:
    """Jobs that are queued, or whose lease has expired, oldest first."""
    query = _select(connection).where(*_free(_clock(connection))).order_by(t.jobs.c.pk)
    rows = connection.execute(query if kind is None else query.where(t.jobs.c.kind == kind))
    return [Job(**row._mapping) for row in rows]


def claim(connection: Connection, job_id: str) -> Job | None:
    """Take an available job. Its counters restart, because the task will count again."""
    c, moment = t.jobs.c, _clock(connection)
    statement = (
        update(t.jobs)
        .where(c.id == job_id, *_free(moment))
        .values(
            status="running",
            owner=uuid.uuid4().hex,
            lease_until=moment + LEASE,
            crashes=c.crashes + case((c.status == "running", 1), else_=0),
            started_at=now(),
            done=0,
            failed=0,
        )
        .returning(c.pk)
    )
    if (pk := connection.execute(statement).scalar()) is None:
        return None
    connection.execute(delete(t.job_errors).where(t.job_errors.c.job_pk == pk))
    return find(connection, job_id)


def report(
    connection: Connection,
    job: Job,
    errors: Sequence[tuple[str, str]],
    lease: timedelta = LEASE,
    **values: Any,
) -> bool:
    """Record a run's state and renew its lease. False if it was cancelled or taken over."""
    c = t.jobs.c
    mine = update(t.jobs).where(c.pk == job.pk, c.owner == job.owner, c.status == "running")
    if not connection.execute(
        mine.values(lease_until=_clock(connection) + lease, **values)
    ).rowcount:
        return False
    if errors:
        rows = [{"job_pk": job.pk, "item": item, "cause": cause} for item, cause in errors]
        connection.execute(insert(t.job_errors), rows)
    return True


def cancel(connection: Connection, job_id: str) -> None:
    c = t.jobs.c
    statement = update(t.jobs).where(c.id == job_id, c.status.in_(UNFINISHED))
    connection.execute(statement.values(status="cancelled", finished_at=now()))


def cancel_all(connection: Connection, collection_pk: int) -> None:
    c = t.jobs.c
    statement = update(t.jobs).where(c.collection_pk == collection_pk, c.status.in_(UNFINISHED))
    connection.execute(statement.values(status="cancelled", finished_at=now()))


def errors(connection: Connection, job: Job, limit: int | None) -> list[tuple[str, str]]:
    c = t.job_errors.c
    query = select(c.item, c.cause).where(c.job_pk == job.pk).order_by(c.pk).limit(limit)
    return [(item, cause) for item, cause in connection.execute(query)]


def _clock(connection: Connection) -> datetime:
    """Leases follow the database's clock, because those of several hosts disagree."""
    if connection.dialect.name == "sqlite":
        return now()
    moment: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
    return moment


def _free(moment: datetime) -> list[ColumnElement[bool]]:
    return [t.jobs.c.status.in_(UNFINISHED), t.jobs.c.lease_until <= moment]


def _select(connection: Connection) -> Select[*tuple[Any, ...]]:
    view, owner = view_of(connection), t.collections.c
    query = select(t.jobs, owner.name.label("collection")).join(t.collections).where(LIVE)
    if view.collections is not None:
        query = query.where(owner.pk.in_(view.collections))
    # A job's counts, errors and result speak of all pictures, the hidden ones too.
    return query.where(owner.public.is_(None)) if view.restricted else query
