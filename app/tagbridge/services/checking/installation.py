"""The order of a check. Each part relies on those before it."""

from collections.abc import Callable, Iterator
from contextlib import closing

from tagbridge.db import integrity, tables
from tagbridge.db.database import DATABASE_FILE, RESTORE_IT, Database
from tagbridge.errors import DatabaseUnavailableError, InvalidInputError
from tagbridge.services.checking import models, pictures
from tagbridge.services.checking.findings import Findings, Problem
from tagbridge.services.runtime.context import open_context
from tagbridge.settings import Settings
from tagbridge_models.errors import ModelUnavailableError


def check(settings: Settings, *, repair: bool, progress: Callable[[int, int], None]) -> Findings:
    """Without `repair`, no file is changed. With it, a file gives way only to a sound one."""
    if settings.database_url is None and not (settings.data_dir / DATABASE_FILE).is_file():
        raise InvalidInputError(
            f"{settings.data_dir} has no {DATABASE_FILE}. Set TAGBRIDGE_DATA_DIR."
        )
    findings = Findings()
    findings.problems += models.of_package(settings)
    with closing(Database(settings)) as database:
        damage = list(_of_database(database))
    findings.problems += damage
    if damage:
        findings.notes.append("Stored files were not checked, because the database lists them.")
        return findings
    try:
        with open_context(settings) as context:
            pictures.check(context, findings, repair=repair, progress=progress)
            models.check_stored(context, findings, repair=repair)
            models.check_embedding(context, findings, progress if repair else None)
    except ModelUnavailableError as error:
        if not findings.problems:
            raise
        findings.notes.append(f"Stored files were not checked. {error}")
    return findings


def _of_database(database: Database) -> Iterator[Problem]:
    def problem(fault: str, collection: str | None = None, id: str | None = None) -> Problem:
        return Problem(collection, id, "database", f"{fault.rstrip('.')}. {RESTORE_IT}")

    try:
        database.connect()
        with database.read() as connection:
            faults = integrity.structure_faults(connection)
    except DatabaseUnavailableError as error:
        yield Problem(None, None, "database", str(error))
        return
    yield from map(problem, faults)
    if not faults:  # A migration would write to it.
        database.migrate()
    for table in tables.schema.sorted_tables:
        if fault := integrity.read_fault(database, table):
            said = f"A row of the table {table.name} cannot be read ({fault})"
            owners = integrity.unreadable_items(database, table)
            yield from [problem(said, *names) for names in owners] or [problem(said)]
        elif not faults:
            with database.read() as connection:
                for owner, count in integrity.orphans(connection, table):
                    yield problem(f"Rows of {table.name} have lost theirs in {owner}: {count:,}")
