"""What only PostgreSQL needs: its connections, its extension and its advisory locks."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, text

from tagbridge.errors import DatabaseUnavailableError, InvalidInputError

# Keys of advisory locks. An item's lock is the negative of its primary key.
MIGRATION_LOCK = 0x7461_6762
INDEXING_LOCK = MIGRATION_LOCK + 1

_OLDEST_PGVECTOR = (0, 8)

# With these, client and server notice a dead peer within half a minute. With the system's default
# of two hours, a request would hang, or a dead replica keep a collection locked.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}

_AWAITED = text(
    "SELECT EXISTS (SELECT FROM pg_locks"
    " WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid)))"
)


def engine(url: URL, spare: int) -> Engine:
    """`spare` more connections may be opened than requests need."""
    defaults = {"connect_timeout": 5, "client_encoding": "utf8", **_KEEPALIVES}
    try:
        made = create_engine(
            url,
            pool_size=8,
            max_overflow=12 + spare,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={name: value for name, value in defaults.items() if name not in url.query},
        )
    except ImportError as error:
        raise InvalidInputError(
            "PostgreSQL needs the extra `cluster`. Install tagbridge[cluster]."
        ) from error

    @event.listens_for(made, "connect")
    def configure(connection: Any, _: object) -> None:
        for name, value in _KEEPALIVES.items():
            connection.execute(f"SET tcp_{name} = {value}")
        # JIT compilation takes longer than any of our queries.
        connection.execute("SET jit = off")
        connection.commit()

    return made


def begin_migration(connection: Connection) -> None:
    """Wait for any other migration to commit, and check that pgvector is installed."""
    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
    remedy = "Install pgvector 0.8 or later, and run CREATE EXTENSION vector as a superuser."
    try:
        connection.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
    except (exc.NotSupportedError, exc.ProgrammingError) as error:
        cause = str(error.orig).splitlines()[0]
        raise DatabaseUnavailableError(f"pgvector is missing ({cause}). {remedy}") from error
    check_pgvector(connection)


def check_pgvector(connection: Connection) -> None:
    version = connection.scalar(text("SELECT extversion FROM pg_extension WHERE extname='vector'"))
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise DatabaseUnavailableError(
            f"The database has pgvector {version}. "
            "Install 0.8 or later, and run ALTER EXTENSION vector UPDATE."
        )


def is_awaited(connection: Connection) -> bool:
    """Whether another transaction waits for a lock that this one holds."""
    return bool(connection.scalar(_AWAITED))


def reserve(connection: Connection, item_pks: Sequence[int]) -> list[int]:
    """Lock the items that are free, until the transaction ends or the process dies."""
    query = text(
        "SELECT pk FROM unnest(CAST(:pks AS bigint[])) AS pk WHERE pg_try_advisory_xact_lock(-pk)"
    )
    return list(connection.scalars(query, {"pks": list(item_pks)}))
